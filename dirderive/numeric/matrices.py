"""Vectors and matrices of rational numbers. The number 0 stands for a zero vector or matrix of any size."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

from dirderive.numeric.exact import Exact, Undecided, Undefined, Value, scaled, total
from dirderive.terms.nodes import Rational, reduced

Array = Any  # a `Matrix`, or 0; and where a function serves numbers too, a `Value`


def _to_flint(x: Value) -> Any:
    from flint import fmpq  # FLINT is loaded only for a model that has matrices

    if isinstance(x, Exact):
        raise Undecided("the entries of a vector or a matrix must be rational")
    return fmpq(x.numerator, x.denominator)


def _from_flint(x: Any) -> Rational:
    return reduced(Fraction(int(x.p), int(x.q)))


class Matrix:
    """A vector is one column."""

    def __init__(self, entries: Any, is_vector: bool = False) -> None:
        self.entries, self.is_vector = entries, is_vector

    @staticmethod
    def of(rows: Sequence[Sequence[Value]], is_vector: bool = False) -> Matrix:
        from flint import fmpq_mat

        return Matrix(fmpq_mat([[_to_flint(x) for x in row] for row in rows]), is_vector)

    @staticmethod
    def vector(entries: Iterable[Value]) -> Matrix:
        return Matrix.of([[x] for x in entries], is_vector=True)

    @property
    def size(self) -> int:
        return int(self.entries.nrows())

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Matrix):
            return bool(self.entries == other.entries)
        return other == 0 and not any(self.entries.entries())

    def __hash__(self) -> int:
        return hash(str(self.entries))

    def __matmul__(self, other: Array) -> Array:
        return Matrix(self.entries * other.entries, other.is_vector) if isinstance(other, Matrix) else 0

    def as_lists(self) -> list[Any]:
        rows = [[Fraction(_from_flint(x)) for x in row] for row in self.entries.tolist()]
        return [row[0] for row in rows] if self.is_vector else rows

    @cached_property
    def determinant(self) -> Rational:
        return _from_flint(self.entries.det())

    @cached_property
    def inverse(self) -> Matrix:
        if not self.determinant:
            raise Undefined("a matrix has no inverse")
        return Matrix(self.entries.inv())

    @property
    def is_definite(self) -> bool:
        """Whether it is symmetric, and its eigenvalues are positive: the signs of its polynomial then alternate."""
        coefficients = self.entries.charpoly().coeffs()[::-1]
        alternates = all(c * (-1) ** place > 0 for place, c in enumerate(coefficients))
        return alternates and bool(self.entries == self.entries.transpose())


def added(values: Iterable[Array]) -> Array:
    """A sum of numbers, or of vectors or matrices."""
    items = list(values)
    arrays = [item for item in items if isinstance(item, Matrix)]
    if not arrays:
        return total(items)
    if any(item != 0 for item in items if not isinstance(item, Matrix)):
        raise Undefined("a number is added to a vector or a matrix")
    return Matrix(sum((array.entries for array in arrays[1:]), arrays[0].entries), arrays[0].is_vector)


def multiple(array: Array, scale: Any) -> Array:
    if not isinstance(array, Matrix):
        return scaled(array, scale) if array != 0 else 0
    return array if scale == 1 else Matrix(array.entries * _to_flint(scale), array.is_vector)


def difference(a: Array, b: Array) -> Array:
    return added((a, multiple(b, -1)))


def inverse(matrix: Array) -> Matrix:
    if not isinstance(matrix, Matrix):
        raise Undefined("a matrix has no inverse")
    return matrix.inverse


def determinant(matrix: Array) -> Rational:
    return matrix.determinant if isinstance(matrix, Matrix) else 0


def applied(matrix: Array, vector: Array) -> Array:
    return matrix @ vector if isinstance(matrix, Matrix) else 0


def quadratic(vector: Array, matrix: Array) -> Rational:
    if not (isinstance(vector, Matrix) and isinstance(matrix, Matrix)):
        return 0
    return _from_flint((vector.entries.transpose() * matrix.entries * vector.entries)[0, 0])


def outer(vector: Array) -> Array:
    return Matrix(vector.entries * vector.entries.transpose()) if isinstance(vector, Matrix) else 0


def trace(left: Array, right: Array) -> Rational:
    """Of the product."""
    if not (isinstance(left, Matrix) and isinstance(right, Matrix)):
        return 0
    both = left.entries * right.entries
    return _from_flint(sum(both[place, place] for place in range(left.size)))


MATRIX_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "det": determinant,
    "applied": applied,
    "quadratic": quadratic,
    "outer": outer,
    "trace": trace,
}
