"""Claims about formulas, tested at sample points."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import islice

from dirderive.checking.evaluate import Budget, World
from dirderive.checking.exact import Undecided, Undefined, Value
from dirderive.checking.functions import as_number
from dirderive.checking.lines import Claim, Judge, Mismatch
from dirderive.checking.points import Cell, Point, Points
from dirderive.checking.verdict import Counterexample, Verdict
from dirderive.kernel.chain import PROPORTIONAL, TENDS
from dirderive.kernel.script import Definition
from dirderive.terms.build import variables
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import Rational, Term, Var

_SIMPLE: tuple[Rational, ...] = (0, 1, 2, 3, Fraction(1, 2), -1, 4, 5, -2, 6, 7, 8)
_SUBSCRIPTS = (1, 2, 3, 0)


def try_claim(
    claim: Claim,
    facts: Facts,
    definitions: Sequence[Definition] = (),
    wanted: int = 48,
    oracle: Callable[[Term, World], Value] | None = None,
) -> Verdict:
    """ "checked" if the claim holds at `wanted` points where both sides are defined."""
    terms = [claim.left, claim.right, *([claim.approach.point] if claim.approach else [])]
    points = Points([*terms, *(claim.varying or ())], facts, definitions)
    wanted = min(wanted, 8) if claim.relation == TENDS else wanted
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
    for point in islice(points, 6 * wanted + 100):
        try:
            if found := mismatch(point):
                return Verdict("refuted", counterexample=_smallest(point, found, mismatch, terms), points=passed + 1)
            passed += 1
        except Undefined as error:
            obstacle = f"the sides have no value at any point that was tried ({error})"
        except Undecided as error:
            doubts, doubt = doubts + 1, str(error)
        if passed >= wanted or doubts > max(3, passed // 2):
            break
    constant = not (points.scalars or points.arrays)
    if doubts > passed // 2 or passed < (1 if constant else min(wanted, 6)):
        few = f"both sides have a value at only {passed} of the points that were tried"
        return Verdict("unknown", doubt or (few if passed else obstacle), points=passed)
    return Verdict("checked", f"the numbers agree at {passed} point{'s' * (passed > 1)}", points=passed)


def _smallest(
    point: Point, found: Mismatch, mismatch: Callable[[Point], Mismatch | None], terms: Sequence[Term]
) -> Counterexample:
    """Replace values by simpler ones for as long as the claim still fails: equal ones together, then each alone."""
    tries = 200 if not found.at else 12
    subscripts = {i.key for term in terms for v in variables(term) for i in v.index if isinstance(i, Var)}

    def simplify(*cells: Cell) -> None:
        nonlocal point, found, tries
        for value in _SUBSCRIPTS if any(name in subscripts for name, _ in cells) else _SIMPLE:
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
