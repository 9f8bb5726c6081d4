"""Small slips. If one small change mends a failing step, the step was meant as an identity."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile

from dirderive.algebra.rules.cost import cost
from dirderive.checking.effort import allowance
from dirderive.checking.points import Points
from dirderive.checking.search import random_points
from dirderive.errors import Error
from dirderive.kernel.chain import EQUAL
from dirderive.numeric.evaluate import Budget, World
from dirderive.numeric.exact import Undecided, Undefined, Value
from dirderive.numeric.functions import agree
from dirderive.proofreading.changes import Changes, times
from dirderive.proofreading.domain import open_sizes, shared_sizes
from dirderive.proofreading.givens import Given, spelled_out
from dirderive.proofreading.steps import TypedStep, holds
from dirderive.proofreading.trying import problem_of, saves, try_step
from dirderive.terms.build import variables
from dirderive.terms.nodes import ONE, ZERO, Term, Var, powers, substitute

_MOST_CHANGES, _MOST_TRIALS = 1500, 25
_BY_A_SMALL_NUMBER = Changes((times((ONE * 3, ONE * 4, ONE / 3, ONE / 4)),))
_MOST_COST_FOR_RARE_CHANGES = 40
_COST_OF_A_VALUE = 8  # a term of this cost takes about as long to spell out as a sample value does to draw
_TURNS, _TURNS_IN_ALL = 3000, 40_000  # of loops


def _changes_of(term: Term, changes: Changes) -> Iterator[Term]:
    seen = {term}
    for changed in islice(changes.of(term), _MOST_CHANGES):
        if changed not in seen:
            seen.add(changed)
            yield changed


class _Sieve:
    """A few points, at which most changes fail at a fraction of the cost of a trial."""

    def __init__(self, step: TypedStep, givens: Sequence[Given]) -> None:
        self._worlds: list[World] = []
        self._known: dict[tuple[int, Term], Value] = {}
        self._spelled: dict[tuple[object, ...], Term] = {}
        self._turns: float = _TURNS_IN_ALL
        if step.relation == EQUAL and "limit" not in step.left.heads | step.right.heads:
            with suppress(Error, ZeroDivisionError):
                problem = problem_of(step, givens)
                points = Points(problem.terms, problem.conditions, problem.definitions, tame=True)
                worlds = (point.world for point in random_points(points, seeds=40))
                self._worlds = list(islice((one for one in worlds if self._has_value(one, problem.terms[0])), 3))
                if not self._worlds:  # no random point meets the conditions, so each trial would be slow
                    self._turns = 0

    @property
    def has_turns(self) -> bool:
        return self._turns > 0

    def passes(self, step: TypedStep, givens: Sequence[Given]) -> bool:
        self._turns -= cost(step.right) / 20
        try:
            sides = [self._spelled_out(side, givens) for side in step.sides]
            sizes = shared_sizes(sides, step.earlier) if open_sizes(sides) else {}
            left, right = (substitute(side, sizes) for side in sides) if sizes else sides
            return all(agree(self._value(world, left), self._value(world, right)) for world in self._worlds)
        except (Undefined, Undecided, KeyError, ZeroDivisionError):
            return False

    def _spelled_out(self, term: Term, givens: Sequence[Given]) -> Term:
        key = (term, *givens)
        if key not in self._spelled:
            self._spelled[key] = spelled_out(term, givens)
            allowance().spend(cost(self._spelled[key]) * len(givens) // _COST_OF_A_VALUE)
        return self._spelled[key]

    def _has_value(self, world: World, term: Term) -> bool:
        try:
            self._value(world, term)
        except (Undefined, Undecided, KeyError):
            return False
        return True

    def _value(self, world: World, term: Term) -> Value:
        if (id(world), term) not in self._known:
            world.budget = Budget(_TURNS)
            try:
                self._known[id(world), term] = world(term)
            finally:
                self._turns -= _TURNS - world.budget.turns
            allowance().spend(int(_TURNS - world.budget.turns) // 3)
        return self._known[id(world), term]


def _is_telling(changed: TypedStep, step: TypedStep) -> bool:
    """Whether it would be evidence of a slip if the changed step held.

    It would not if the change makes a side 0, or just makes the sides of a lone equation such as p = q·x the same.
    """
    if step.left.free and (ZERO in changed.sides or not changed.left.free | changed.right.free):
        return False
    is_absurd = not (step.left - step.right).free or powers(step.left)[1] == powers(step.right)[1]
    is_monomial = all(isinstance(base, Var) for base in powers(step.left)[1])
    if is_absurd or step.collects:
        return True
    return not ((step.alone or (step.opening and is_monomial)) and changed.left == changed.right)


def _is_mended(step: TypedStep, givens: Sequence[Given]) -> bool:
    return saves(step, givens) and holds(try_step(step, givens))


def _changed_steps(step: TypedStep, changes: Changes, on_the_left: bool) -> Iterator[TypedStep]:
    yield from (replace(step, right=changed) for changed in _changes_of(step.right, changes))
    if on_the_left:
        yield from (replace(step, left=changed) for changed in _changes_of(step.left, changes))
    if cost(step.right) < _MOST_COST_FOR_RARE_CHANGES:
        yield from (replace(step, right=changed) for changed in _changes_of(step.right, _BY_A_SMALL_NUMBER))


def mended_step(step: TypedStep, givens: Sequence[Given], only_typos: bool, on_the_left: bool) -> TypedStep | None:
    """The step after one small change of a side that makes it hold."""
    sieve, changes = _Sieve(step, givens), Changes.among(step.sides, only_typos)
    telling = (other for other in _changed_steps(step, changes, on_the_left) if _is_telling(other, step))
    sifted = (other for other in takewhile(lambda _: sieve.has_turns, telling) if sieve.passes(other, givens))
    return next((other for other in islice(sifted, _MOST_TRIALS) if _is_mended(other, givens)), None)


def _names(term: Term) -> set[object]:
    """N₁ and N₂ are two names, but the xᵢ and xⱼ of a wrong subscript are one."""
    return {name if name.index and not any(i.free for i in name.index) else name.key for name in variables(term)}


def mended_definition(step: TypedStep, givens: Sequence[Given], definition: Given) -> Term | None:
    """The definition's right side after one small change that makes the step hold."""
    others, sieve = [given for given in givens if given is not definition], _Sieve(step, givens)
    near = Changes.among((*step.sides, definition.body), only_typos=False)
    names = _names(definition.body)
    changes = (body for body in _changes_of(definition.body, near) if _names(body) >= names)
    candidates = ([*others, definition._replace(body=body)] for body in changes)
    sifted = (changed for changed in takewhile(lambda _: sieve.has_turns, candidates) if sieve.passes(step, changed))
    return next((changed[-1].body for changed in islice(sifted, _MOST_TRIALS) if _is_mended(step, changed)), None)
