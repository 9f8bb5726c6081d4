"""Where a formula changes its behaviour: random points almost never fall on x = 0, or beyond x = −20."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

from dirderive.terms.algebra import TooLarge, factor_content
from dirderive.terms.build import GAMMA_FAMILY, eq, integer, linear_in, lt, ne, negation, nest, variables
from dirderive.terms.nodes import ONE, Big, E, Loop, Mul, Num, Term, Var, mul, powers, substitute

COMPARISONS = frozenset(("eq", "ne", "lt", "le"))
_MOST_GAPS = 40


class Branch(NamedTuple):
    """One way for a switch to go: the conditions hold together, for some values of the loops."""

    conditions: tuple[Term, ...]
    loops: tuple[Loop, ...]

    @property
    def times_taken(self) -> Term:
        return nest("sum", mul(*self.conditions), self.loops)


def _scoped(term: Term, loops: tuple[Loop, ...] = ()) -> Iterator[tuple[Term, tuple[Loop, ...]]]:
    """Each node that has a name in it, with the loops around it."""
    if term.free and term.head not in ("integral", "slope"):  # their variables have no values outside them
        yield term, loops
        for place, part in enumerate(term.parts):
            yield from _scoped(part, (*loops, term.loop) if isinstance(term, Big) and place > 1 else loops)


def branches(terms: Iterable[Term]) -> list[Branch]:
    """The ways of each delta, absolute value and case, and of several that must hold at once."""
    found: list[Branch] = []
    for node, loops in (pair for term in terms for pair in _scoped(term)):
        if node.head in COMPARISONS:
            found += [Branch((node,), loops), Branch((negation(node),), loops)]
        elif node.head == "abs":
            found += [Branch((lt(0, node.parts[0]),), loops), Branch((lt(node.parts[0], 0),), loops)]
        elif isinstance(node, Mul) and len(tests := [b for b in node.factors if b.head in COMPARISONS]) > 1:
            found.append(Branch(tuple(tests), loops))
        elif _needs_many_switches(node):
            found.append(Branch((ne(node, 0),), loops))
    return [branch for branch in dict.fromkeys(found) if branch.times_taken.free]


def _needs_many_switches(node: Term) -> bool:
    """Whether a product may be 0 until many switches are set at once, which a search along one name does not find."""
    if node.head == "prod":
        return _has_switch(node.parts[2])
    return isinstance(node, Mul) and len(node.free) > 2 and sum(map(_has_switch, node.factors)) > 2


def _has_switch(term: Term) -> bool:
    return "abs" in term.heads or not COMPARISONS.isdisjoint(term.heads)


def sign_tests(term: Term) -> list[Term]:
    return [lt(term, 0), eq(term, 0), lt(0, term)]


def _is_algebraic(term: Term) -> bool:
    if not term.free or isinstance(term, Var):
        return True
    if isinstance(term, Mul):
        return all(_is_algebraic(base) and not exponent.free for base, exponent in term.factors.items())
    return term.head in ("add", "sum", "prod", "abs", *COMPARISONS) and all(map(_is_algebraic, term.parts))


def has_unknown_roots(condition: Term) -> bool:
    """Whether it is an equation like sin x = 0, which is neither algebraic nor solved for one of its names."""
    if condition.head != "eq" or _is_algebraic(gap := condition.parts[1] - condition.parts[0]):
        return False
    lines = (linear_in(gap, name) for name in variables(gap))
    return not any(line and _is_algebraic(line[0]) for line in lines)


def _sharp_gaps(node: Term) -> list[Term]:
    """Terms at whose zeros the node jumps or has a corner."""
    if node.head in COMPARISONS:
        return [node.parts[1] - node.parts[0]]
    if node.head == "abs":
        return [node.parts[0]]
    if isinstance(node, Mul):
        # √(x²) has a corner; the root of a base that is linear merely ends.
        roots = [base for base in _under_roots(node) if "mul" in base.heads and isinstance(node.factors[base], Num)]
        return [*roots, *(exponent for base, exponent in node.factors.items() if base == Num(0))]
    return []


def _under_roots(node: Mul) -> list[Term]:
    return [base for base, exponent in node.factors.items() if integer(exponent) is None and base != E]


def _thresholds(node: Term) -> list[Term]:
    """Terms at whose zeros a range becomes empty, a run of factors meets 0, or a function's domain ends."""
    if isinstance(node, Big):
        return [node.loop.high - node.loop.low]
    if isinstance(node, Mul):
        below = (base for base, exponent in node.factors.items() if powers(exponent)[0] < 0)
        return [*_under_roots(node), *(base.parts[0] for base in below if base.head in ("gamma", "factorial"))]
    match node.head, node.parts:
        case "binomial" | "ff", (x, n):
            return [n, x - n]
        case "rf", (x, n):
            return [x, x + n]
        case "log", (x,):
            return [x]
    return []


def is_costly(gap: Term) -> bool:
    """Whether its exact value far out is a very long number."""
    return not gap.heads.isdisjoint((*GAMMA_FAMILY, "prod", "harmonic", "polygamma", "loggamma"))


def gaps(terms: Iterable[Term], thresholds: bool) -> list[Term]:
    """Terms whose signs say which way the switches go. One inside a loop is taken at both ends of the range."""
    sharp: list[Term] = []
    soft: list[Term] = []
    for node, loops in (pair for term in terms for pair in _scoped(term)):
        sharp += [end for gap in _sharp_gaps(node) for end in _at_ends(gap, loops)]
        if thresholds:
            soft += [end for gap in _thresholds(node) if not is_costly(gap) for end in _at_ends(gap, loops)]
    return list(dict.fromkeys(piece for gap in (*sharp, *soft) for piece in _pieces(gap)))[:_MOST_GAPS]


def _at_ends(gap: Term, loops: tuple[Loop, ...]) -> list[Term]:
    found = [gap]
    for index, low, high in reversed(loops):
        ends = []
        for term, end in ((term, end) for term in found[:8] for end in (low, high)):
            with suppress(ZeroDivisionError):
                ends.append(substitute(term, {index: end}))
        found = list(dict.fromkeys(ends))
    return found


def _pieces(gap: Term) -> list[Term]:
    """The factors above and below the line, which are more often polynomials than the whole is."""
    with suppress(TooLarge, ZeroDivisionError):
        gap = factor_content(gap)
    pieces = []
    for base in powers(gap)[1]:
        pieces += _pieces(base) if isinstance(base, Mul) and base != gap else [base]
    return [piece for piece in pieces if piece.free]


def eliminations(found: list[Term]) -> list[Term]:
    """Where two gaps in the same names vanish together: one solved for a name, and put into the other."""
    results = []
    for first, second in combinations([gap for gap in found if len(gap.free) > 1][:8], 2):
        for name in variables(first) if len(first.free & second.free) > 1 else ():
            line = linear_in(first, name)
            if line and isinstance(line[0], Num) and line[0].value and name.key in second.free:
                with suppress(ZeroDivisionError):
                    results += _pieces(substitute(second, {name: line[1] * (-ONE / line[0])}))
                break
    return results
