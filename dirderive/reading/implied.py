"""What a formula says of its names just by being well defined."""

from collections.abc import Collection, Iterator, Sequence
from functools import reduce

from dirderive.errors import Unsupported
from dirderive.terms.build import (
    STIRLING_NUMBERS,
    in_range,
    integer,
    is_indicator,
    le,
    lt,
    ne,
    nonpole,
    subterms,
    variables,
    whole,
)
from dirderive.terms.conditions import Each, Fact
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import ENDLESS, MINUS_ONE, ONE, Big, Loop, Mul, Num, Term, Var, summands
from dirderive.terms.typed import collected, operands


def implied_facts(terms: Sequence[Term], facts: Facts, sized: Collection[str] = ()) -> Facts:
    """Bounds and subscripts are integers, subscripts lie in range, and each function has a value.

    The `sized` arrays have a known range, so a sum over them may cover only a part.
    """
    nodes = [found for term in terms for found in _scoped(term, ())]
    counted: list[Fact] = []
    for node, loops in nodes:
        for term in node.loop[1:] if isinstance(node, Big) else node.index if isinstance(node, Var) else ():
            for name, scale in summands(term).items():
                if isinstance(name, Var) and isinstance(scale, int) and not _bound(name, loops):
                    counted.append(whole(name))
                elif isinstance(name, Var) and name.index and all(i in {lp.index for lp in loops} for i in name.index):
                    counted.append(Each(name, whole(name)))
    declared, facts = facts, facts.given(*counted, *(fact for term in terms for fact in _in_stirling_numbers(term)))
    for node, loops in nodes:
        if isinstance(node, Big) and not any(_bound(end, loops) or end == ENDLESS for end in node.loop[1:]):
            length = node.loop.high - node.loop.low + 1
            if any(_unbounded(name, declared) for name in variables(length)):
                facts = _adding(facts, le(0, length))
    for subscript, loop in _subscript_ranges([pair for pair in nodes if _is_unsized(pair[0], sized)], facts):
        facts = _adding(facts, *in_range(subscript, loop))
    defined = (condition for term in terms for condition in _defined(term))
    return facts.given(*(condition for condition in defined if condition.free))


def _in_stirling_numbers(term: Term) -> Iterator[Fact]:
    if term.heads.isdisjoint(STIRLING_NUMBERS):
        return
    for node in (node for node in subterms(term) if node.head in STIRLING_NUMBERS):
        for name in (name for argument in node.parts for name in summands(argument)):
            if isinstance(name, Var) and name.key in term.free:
                yield whole(name) if name.free <= term.free else Each(name, whole(name))


def require_forward(terms: Sequence[Term], from_sympy: Collection[Loop], facts: Facts, declared: Facts) -> None:
    """Refuse a SymPy sum whose range can run backwards. SymPy gives it a value, where ours would be empty."""
    for node, loops in (found for term in terms for found in _scoped(term, ())):
        if isinstance(node, Big) and node.loop in from_sympy:
            inside = reduce(Facts.inside, loops, facts)
            length = node.loop.high - node.loop.low + 1
            indices = {loop.index for loop in loops}
            by_convention = any(_unbounded(name, declared) for name in variables(length) if name not in indices)
            if not by_convention and not inside.holds(le(0, length)):
                raise Unsupported(
                    f"the range of {node} can be reversed, which SymPy reads as an inverse, not as empty; "
                    f"assume {node.loop.low} <= {node.loop.high + 1}, or give the formula as text"
                )


def _scoped(term: Term, loops: tuple[Loop, ...]) -> Iterator[tuple[Term, tuple[Loop, ...]]]:
    """Each sum, product and entry, with the loops around it."""
    if isinstance(term, Big) or (isinstance(term, Var) and term.index):
        yield term, loops
    elif not ("sum" in term.heads or "prod" in term.heads or any(key[-1] == "]" for key in term.free)):
        return
    for place, part in enumerate(term.parts):
        yield from _scoped(part, (*loops, term.loop) if isinstance(term, Big) and place > 1 else loops)


def _is_unsized(node: Term, sized: Collection[str]) -> bool:
    return isinstance(node, Var) and node.key not in sized


def _bound(term: Term, loops: tuple[Loop, ...]) -> bool:
    return any(loop.index.name in term.free for loop in loops)


def _unbounded(name: Var, facts: Facts) -> bool:
    return all(fact.head == "integer" for fact in facts.about(name))


def _adding(facts: Facts, *conditions: Term) -> Facts:
    return facts.given(*conditions) if facts.possible(*conditions) else facts


def _subscript_ranges(nodes: list[tuple[Term, tuple[Loop, ...]]], facts: Facts) -> Iterator[tuple[Term, Loop]]:
    """Each free subscript, with the widest range that a sum or product gives to its array."""
    ranges: dict[tuple[str, int], list[Loop]] = {}
    free: dict[tuple[str, int, Term], None] = {}
    for node, loops in nodes:
        for place, subscript in enumerate(node.index if isinstance(node, Var) else ()):
            assert isinstance(node, Var)
            own = [loop for loop in loops if loop.index == subscript]
            if own and not any(_bound(end, loops) for end in own[-1][1:]):
                ranges.setdefault((node.name, place), []).append(own[-1])
            elif isinstance(subscript, Var | Num) and not _bound(subscript, loops):
                free[node.name, place, subscript] = None
    for name, place, subscript in free:
        others = [lp for lp in ranges.get((name, place), ()) if not subscript.free & (lp.low.free | lp.high.free)]
        for loop in others:
            if all(facts.holds(le(loop.low, o.low)) and facts.holds(le(o.high, loop.high)) for o in others):
                # A range that starts late, as in a[i]·∏ from 2, says nothing of where the array starts.
                yield subscript, loop._replace(low=Num(1)) if (integer(loop.low) or 0) > 1 else loop
                break


def _defined(term: Term) -> Iterator[Term]:
    """Conditions without which the term has no value. 1/Γ has one everywhere."""
    if isinstance(term, Big):  # α/K is undefined at K = 0, even in a sum that is then empty
        yield from (c for c in _defined(term.body) if term.loop.index.name not in c.free)
        return
    if term.head in ("cases", "integral", "limit"):
        return
    if isinstance(term, Mul):
        if any(map(is_indicator, term.factors)):
            return
        for base, exponent in term.factors.items():
            reciprocal = isinstance(exponent, Num) and exponent.value < 0
            if reciprocal and base.head in ("gamma", "factorial"):
                yield from _defined(base.parts[0])
                continue
            if reciprocal:
                yield ne(base, 0)
            if isinstance(exponent, Num) and integer(exponent) is None:
                yield le(0, base)
            yield from _defined(base)
            yield from _defined(exponent)
        return
    if term.head in ("gamma", "factorial", "beta"):
        yield from (nonpole(x + 1 if term.head == "factorial" else x) for x in term.parts)
    if term.head in STIRLING_NUMBERS:
        yield le(0, term.parts[0])
    if term.head in ("log", "loggamma"):
        yield lt(0, term.parts[0])
    for part in term.parts:
        yield from _defined(part)


def real_domain(literal: Term, facts: Facts) -> list[Term]:
    """The inequalities without which a logarithm or a root in the formula is not a real number.

    `facts` are what the user declared, and which names are integers. What follows from them is left out.
    """
    if literal.head in ("cases", "integral"):
        return []
    if isinstance(literal, Big):
        index, low, high = literal.loop
        return real_domain(literal.body, facts.inside(Loop(index, collected(low), collected(high))))
    conditions = [condition for part in literal.parts for condition in real_domain(part, facts)]
    if literal.head in ("log", "loggamma"):
        conditions.append(lt(0, collected(literal.parts[0])))
    if literal.head == "times":
        raised = [(collected(base), collected(n)) for base, n in operands(literal) if n not in (ONE, MINUS_ONE)]
        conditions += [le(0, base) for base, exponent in raised if not facts.integer(exponent)]
    return [condition for condition in dict.fromkeys(conditions) if condition.free and not facts.holds(condition)]
