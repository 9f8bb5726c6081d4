"""A counterexample with values as simple as can be found."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from math import floor

from dirderive.checking.lines import Mismatch
from dirderive.checking.points import Cell, Point
from dirderive.checking.verdict import Counterexample
from dirderive.numeric.exact import Exact, Undecided, Undefined
from dirderive.numeric.functions import as_number
from dirderive.terms.build import variables
from dirderive.terms.nodes import Rational, Term, Var

_SIMPLE: tuple[Rational, ...] = (0, 1, 2, 3, Fraction(1, 2), -1, 4, 5, -2, 6, 7, 8)
_SUBSCRIPTS = (1, 2, 3, 4, 5, 0)


def smallest(
    point: Point, found: Mismatch, mismatch: Callable[[Point], Mismatch | None], terms: Sequence[Term]
) -> Counterexample:
    """Replace values by simpler ones for as long as the claim still fails: equal ones together, then each alone."""
    tries = 200 if not found.at else 12
    subscripts = {i.key for term in terms for v in variables(term) for i in v.index if isinstance(i, Var)}

    def simplify(*cells: Cell) -> None:
        nonlocal point, found, tries
        now = point.chosen[cells[0]]
        larger = range(9, 9 if isinstance(now, Exact) else min(floor(now), 40))
        for value in (*(_SUBSCRIPTS if any(name in subscripts for name, _ in cells) else _SIMPLE), *larger):
            if point.chosen[cells[0]] == value or (tries := tries - 1) < 0:
                return
            with suppress(Undefined, Undecided):
                other = point.moved(dict.fromkeys(cells, value))
                if other and not other.broken and (again := mismatch(other)):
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
    ties = (fact for fact in point.points.facts if len(fact.free) > 1)
    relevant = {key for part in (*terms, *ties, *(d.body for d in definitions)) for key in part.free}
    shown = {cell: point.chosen[cell] for cell in sorted(point.chosen) if cell[1] or cell[0] in relevant}
    values = {_label(cell): as_number(value) if isinstance(value, Exact) else value for cell, value in shown.items()}
    values |= {d.name.name: as_number(point.world(d.name)) for d in definitions if not d.name.index}
    values |= {name: as_number(value) for name, value in found.at.items()}
    return Counterexample(values, found.left, found.right)


def _label(cell: Cell) -> str:
    name, index = cell
    return f"{name}[{', '.join(map(str, index))}]" if index else name
