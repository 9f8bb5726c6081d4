"""Small slips. If one small change mends a failing step, the step was meant as an identity."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile

from dirderive.checking.evaluate import Budget, World
from dirderive.checking.exact import Undecided, Undefined, Value
from dirderive.checking.functions import agree
from dirderive.checking.points import Points
from dirderive.checking.search import random_points
from dirderive.errors import Error
from dirderive.kernel.chain import EQUAL
from dirderive.proofreading.domain import open_sizes, shared_sizes
from dirderive.proofreading.givens import Given, spelled_out
from dirderive.proofreading.steps import TypedStep, holds
from dirderive.proofreading.trying import problem_of, saves, try_step
from dirderive.rules.cost import cost
from dirderive.terms.build import addends, subterms, variables
from dirderive.terms.nodes import ZERO, Big, Mul, Num, Term, Var, from_powers, powers, substitute

_SUBSCRIPT_LETTERS = ("i", "j", "k", "l")
_MOST_CHANGES, _MOST_TRIALS = 1500, 25
_TURNS, _TURNS_IN_ALL = 3000, 40_000  # of loops


def _at_the_top(term: Term, names: Sequence[Term]) -> Iterator[Term]:
    """±1, a sign, a factor more or less, and a term less."""
    yield from (term + 1, term - 1, -term, term * 2, term / 2)
    for part in addends(term) if term.head == "add" else ():
        yield from (term - part, term - 2 * part)
    scale, factors = powers(term)
    yield from (from_powers(((b, e) for b, e in factors.items() if b != base), scale) for base in factors)
    yield from_powers(factors.items())
    yield from (term * name for name in names)


def small_changes(term: Term, names: Sequence[Term], subscripts: Sequence[Term]) -> Iterator[Term]:
    """The term with one thing changed. `names` may come in as further factors, and `subscripts` in the place of others."""
    yield from _at_the_top(term, names)
    yield from _inside(term, names, subscripts)


def _inside(term: Term, names: Sequence[Term], subscripts: Sequence[Term]) -> Iterator[Term]:
    for part, rebuilt in _places(term):
        if isinstance(term, Var):
            # α₀ is a name of its own, and a subscript such as z_i may well equal k.
            is_plain = part != ZERO and not (isinstance(part, Var) and part.index)
            changes = iter([*subscripts, part + 1, part - 1] if is_plain else ())
        else:
            changes = small_changes(part, names, subscripts)
        for changed in changes:
            with suppress(ZeroDivisionError):
                yield rebuilt(changed)


def _places(term: Term) -> Iterator[tuple[Term, Callable[[Term], Term]]]:
    """Each part that an author types, with the way to put another in its place."""
    if term.head == "add":
        for part in addends(term):
            yield part, lambda new, part=part: term - part + new  # type: ignore[misc]
    elif isinstance(term, Mul):
        for base, exponent in term.factors.items():
            rest = from_powers(((b, e) for b, e in term.factors.items() if b != base), term.coefficient)
            yield base, lambda new, rest=rest, n=exponent: rest * new**n  # type: ignore[misc]
            yield exponent, lambda new, rest=rest, x=base: rest * x**new  # type: ignore[misc]
    else:
        for place, part in enumerate(term.parts[:3] if isinstance(term, Big) else term.parts):
            if term.head not in ("limit", "integral") or place == 0:
                yield part, lambda new, n=place: term.rebuilt([*term.parts[:n], new, *term.parts[n + 1 :]])  # type: ignore[misc]


def _lost_denominators(term: Term, step: TypedStep) -> list[Term]:
    """One over each denominator of the step that the term lacks, whole and factor by factor."""
    found: dict[Term, None] = {}
    for node in (node for side in step.sides if side is not term for node in subterms(side)):
        below = [(base, n) for base, n in powers(node)[1].items() if powers(n)[0] < 0 and isinstance(node, Mul)]
        found |= dict.fromkeys([from_powers(below), *(base**n for base, n in below)] if below else [])
    return list(found)


def _changes_of(term: Term, step: TypedStep) -> Iterator[Term]:
    entries = [v for side in step.sides for v in variables(side)]
    subscripts = {i: None for v in entries for i in v.index if i != ZERO and not i.parts}
    subscripts |= {node.loop.index: None for node in subterms(term) if isinstance(node, Big)}
    names = [v for v in dict.fromkeys(entries) if v not in subscripts and v.name[0] != "|"]
    factors = [*names[:8], *(1 / name for name in names[:8]), *_lost_denominators(term, step)[:6]]
    seen = {term}
    for changed in islice(small_changes(term, factors, list(subscripts)), _MOST_CHANGES):
        if changed not in seen:
            seen.add(changed)
            yield changed


class _Sieve:
    """A few points, at which most changes fail at a fraction of the cost of a trial."""

    def __init__(self, step: TypedStep, givens: Sequence[Given]) -> None:
        self._worlds: list[World] = []
        self._known: dict[tuple[int, Term], Value] = {}
        self._turns: float = _TURNS_IN_ALL
        if step.relation == EQUAL and "limit" not in step.left.heads | step.right.heads:
            with suppress(Error, ZeroDivisionError):
                problem = problem_of(step, givens)
                points = Points(problem.terms, problem.conditions, problem.definitions, tame=True)
                self._worlds = [point.world for point in islice(random_points(points, seeds=40), 3)]

    @property
    def has_turns(self) -> bool:
        return self._turns > 0

    def passes(self, step: TypedStep, givens: Sequence[Given]) -> bool:
        self._turns -= cost(step.right) / 20
        try:
            sides = [spelled_out(side, givens) for side in step.sides]
            sizes = shared_sizes(sides, step.earlier) if open_sizes(sides) else {}
            left, right = (substitute(side, sizes) for side in sides) if sizes else sides
            return all(agree(self._value(world, left), self._value(world, right)) for world in self._worlds)
        except (Undefined, Undecided, KeyError, ZeroDivisionError):
            return False

    def _value(self, world: World, term: Term) -> Value:
        if (id(world), term) not in self._known:
            world.budget = Budget(_TURNS)
            try:
                self._known[id(world), term] = world(term)
            finally:
                self._turns -= _TURNS - world.budget.turns
        return self._known[id(world), term]


def _is_telling(changed: TypedStep, step: TypedStep, keep_names: bool) -> bool:
    """In a lone equation such as p = q·x, making both sides the same shows nothing."""
    if (step.alone and changed.left == changed.right) or (
        step.left.free and not changed.left.free | changed.right.free
    ):
        return False
    lost = {key for key in step.one_sided - changed.one_sided if key not in _SUBSCRIPT_LETTERS}
    return not (keep_names and lost)


def _is_mended(step: TypedStep, givens: Sequence[Given]) -> bool:
    return saves(step, givens) and holds(try_step(step, givens))


def mended_step(step: TypedStep, givens: Sequence[Given], keep_names: bool = False) -> TypedStep | None:
    """The step after one small change of a side that makes it hold."""
    sieve = _Sieve(step, givens)
    candidates = (
        replace(step, right=changed) if is_right else replace(step, left=changed)
        for is_right, side in ((True, step.right), (False, step.left))
        for changed in _changes_of(side, step)
    )
    telling = (other for other in candidates if _is_telling(other, step, keep_names))
    sifted = (other for other in takewhile(lambda _: sieve.has_turns, telling) if sieve.passes(other, givens))
    return next((other for other in islice(sifted, _MOST_TRIALS) if _is_mended(other, givens)), None)


def mended_definition(step: TypedStep, givens: Sequence[Given], definition: Given) -> Term | None:
    """The definition's right side after one small change that makes the step hold."""
    others, sieve = [given for given in givens if given is not definition], _Sieve(step, givens)
    changes = (body for body in _changes_of(definition.body, step) if not isinstance(body, Num))
    candidates = ([*others, definition._replace(body=body)] for body in changes)
    sifted = (changed for changed in takewhile(lambda _: sieve.has_turns, candidates) if sieve.passes(step, changed))
    return next((changed[-1].body for changed in islice(sifted, _MOST_TRIALS) if _is_mended(step, changed)), None)
