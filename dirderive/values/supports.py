"""Whether the vectors and matrices in a user's data are what the model says that they are."""

from fractions import Fraction
from math import isqrt

from dirderive.checking.defined import iterate
from dirderive.errors import InputError
from dirderive.families import domains
from dirderive.model.variable import Variable
from dirderive.numeric.evaluate import Entries, Index, World
from dirderive.numeric.exact import Exact, Value, scaled, total
from dirderive.numeric.functions import as_number
from dirderive.terms.nodes import absolute

ROUNDING = 1e-6  # how far, in proportion, floats may leave a total from 1 or a matrix from symmetric


def label_of(name: str, index: Index) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def check_support(domain: domains.Domain, entries: Entries) -> None:
    if domain is domains.SIMPLEX:
        for row, mass in entries.row_sums().items():
            if not isinstance(mass, Exact) and absolute(mass - 1) > ROUNDING:
                raise InputError(f"data: the probabilities {label_of(entries.name, row)} sum to {float(mass):g}, not 1")
    elif domain is domains.DEFINITE:
        matrices: dict[Index, list[Index]] = {}
        for index in entries:
            matrices.setdefault(index[:-2], []).append(index)
        for row, cells in matrices.items():
            _make_symmetric(entries, cells)
            if not entries.block(row, isqrt(len(cells)), 2).is_definite:
                raise InputError(f"data: the matrix {label_of(entries.name, row)} is not positive definite")


def _make_symmetric(entries: Entries, cells: list[Index]) -> None:
    """A matrix that was inverted in floats is symmetric only to rounding."""
    halves: dict[Index, Value] = {}
    for *row, i, j in cells:
        own, mirrored = (*row, i, j), (*row, j, i)
        gap = as_number(entries[own]) - as_number(entries[mirrored])
        if gap**2 > Fraction(ROUNDING) ** 2 * abs(as_number(entries[(*row, i, i)]) * as_number(entries[(*row, j, j)])):
            both = f"{label_of(entries.name, own)} and {label_of(entries.name, mirrored)} differ"
            raise InputError(f"data: the matrix {label_of(entries.name, tuple(row))} is not symmetric: {both}")
        halves[own] = scaled(total((entries[own], entries[mirrored])), Fraction(1, 2))
    entries.update(halves)


def check_totals(line: Variable, world: World) -> None:
    """A vector of counts adds up to its number of trials."""
    trials = line.distribution.total
    if trials is None or not line.is_discrete:
        return
    sums, inside = world.arrays[line.name].row_sums(), world.but({})
    for _ in iterate(inside, line.loops):
        row = tuple(map(inside, line.entry.index))
        if sums[row] != inside(trials):
            raise InputError(
                f"data: {label_of(line.name, row)} adds up to {sums[row]}, but {trials} is {inside(trials)}"
            )
