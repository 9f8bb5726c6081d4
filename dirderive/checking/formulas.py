"""Claims about formulas, tested at sample points."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from math import floor

from dirderive.checking.evaluate import Budget, World
from dirderive.checking.exact import Undecided, Undefined, Value
from dirderive.checking.functions import as_number
from dirderive.checking.lines import Claim, Judge, Mismatch
from dirderive.checking.points import Cell, Point, Points
from dirderive.checking.verdict import Counterexample, Verdict
from dirderive.kernel.chain import PROPORTIONAL, TENDS
from dirderive.kernel.script import Definition
from dirderive.terms.build import subterms, variables
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import CONDITIONS, Rational, Term, Var

_SIMPLE: tuple[Rational, ...] = (0, 1, 2, 3, Fraction(1, 2), -1, 4, 5, -2, 6, 7, 8)
_SWITCHES = frozenset(("eq", "lt", "le", "binomial", "ff", "rf"))
_RARE_TRIES = 600
_SUBSCRIPTS = (1, 2, 3, 4, 5, 0)


def try_claim(
    claim: Claim,
    facts: Facts,
    definitions: Sequence[Definition] = (),
    wanted: int = 48,
    oracle: Callable[[Term, World], Value] | None = None,
    unproved: bool = False,
) -> Verdict:
    """ "checked" if the claim holds at `wanted` points where both sides are defined.

    An `unproved` claim rests on the numbers alone, so rare cases are sought out, and a limit may leave no doubt.
    """
    terms = [claim.left, claim.right, *([claim.approach.point] if claim.approach else [])]
    points = Points([*terms, *(claim.varying or ())], facts, definitions)
    wanted = min(wanted, 16 if unproved else 8) if claim.relation == TENDS else wanted
    budget = Budget()

    def mismatch(point: Point) -> Mismatch | None:
        world = point.world
        world.oracle = oracle or world.oracle
        world.budget.turns = allowed = min(budget.turns, 30_000)
        try:
            return Judge(world, claim.varying if claim.relation == PROPORTIONAL else None).mismatch(claim)
        finally:
            budget.turns -= allowed - max(world.budget.turns, 0)

    passed, doubts, doubt, obstacle = 0, 0, "", "no point meets all the assumptions"

    def candidates() -> Iterator[Point]:
        for point in islice(points, 6 * wanted + 100):
            yield point
            if passed >= wanted:
                break
        yield from _rare(points, claim) if unproved and claim.relation != TENDS else ()

    for point in candidates():
        try:
            if found := mismatch(point):
                return Verdict("refuted", counterexample=_smallest(point, found, mismatch, terms), points=passed + 1)
            passed += 1
        except Undefined as error:
            obstacle = f"the sides have no value at any point that was tried ({error})"
        except Undecided as error:
            doubts, doubt = doubts + 1, str(error)
        if doubts > max(3, passed // 2):
            break
    constant = not (points.scalars or points.arrays)
    tolerated = 0 if unproved and claim.relation == TENDS else passed // 2
    if doubts > tolerated or passed < (1 if constant else min(wanted, 6)):
        few = f"both sides have a value at only {passed} of the points that were tried"
        return Verdict("unknown", doubt or (few if passed else obstacle), points=passed)
    return Verdict("checked", f"the numbers agree at {passed} point{'s' * (passed > 1)}", points=passed)


def _rare(points: Points, claim: Claim) -> Iterator[Point]:
    """Points, from a wider range, at which an indicator or a factor that is mostly 0 is not."""
    free = claim.left.free | claim.right.free
    nodes = (node for side in (claim.left, claim.right) for node in subterms(side) if node.free and node.free <= free)
    switches = {node for node in nodes if node.head in _SWITCHES or (node.head == "mul" and node.heads & _SWITCHES)}
    plain = (node for node in switches if not node.heads & {"sum", "prod"})
    unseen = {(node, zero) for node in plain for zero in {False, node.head in CONDITIONS}}
    for seed in range(0, 4 * _RARE_TRIES, 4):
        if not unseen:
            return
        with suppress(Undefined, Undecided):
            point = points.at(seed, reach=(3, 8, 15, 30)[seed // 4 % 4])
            if point and (seen := {(node, zero) for node, zero in unseen if (point.world(node) == 0) == zero}):
                unseen -= seen
                yield point


def _smallest(
    point: Point, found: Mismatch, mismatch: Callable[[Point], Mismatch | None], terms: Sequence[Term]
) -> Counterexample:
    """Replace values by simpler ones for as long as the claim still fails: equal ones together, then each alone."""
    tries = 200 if not found.at else 12
    subscripts = {i.key for term in terms for v in variables(term) for i in v.index if isinstance(i, Var)}

    def simplify(*cells: Cell) -> None:
        nonlocal point, found, tries
        larger = range(9, min(floor(point.chosen[cells[0]]), 40))
        for value in (*(_SUBSCRIPTS if any(name in subscripts for name, _ in cells) else _SIMPLE), *larger):
            if point.chosen[cells[0]] == value or (tries := tries - 1) < 0:
                return
            with suppress(Undefined, Undecided):
                other = point.points.at(point.seed, point.chosen | dict.fromkeys(cells, value), point.reach)
                if other and (again := mismatch(other)):
                    point, found = other, again
                    return

    for shared in dict.fromkeys(point.chosen.values()):
        if len(cells := [cell for cell, value in point.chosen.items() if value == shared and not cell[1]]) > 1:
            simplify(*cells)
    done: set[Cell] = set()
    while cell := next((cell for cell in point.chosen if cell not in done), None):
        done.add(cell)
        simplify(cell)
    definitions = point.points.definitions
    ties = (fact for fact in point.points.facts.all if len(fact.free) > 1)
    relevant = {key for part in (*terms, *ties, *(d.body for d in definitions)) for key in part.free}
    values = {_label(cell): value for cell, value in sorted(point.chosen.items()) if cell[1] or cell[0] in relevant}
    values |= {d.name.name: as_number(point.world(d.name)) for d in definitions if not d.name.index}
    values |= {name: as_number(value) for name, value in found.at.items()}
    return Counterexample(values, found.left, found.right)


def _label(cell: Cell) -> str:
    name, index = cell
    return f"{name}[{', '.join(map(str, index))}]" if index else name
