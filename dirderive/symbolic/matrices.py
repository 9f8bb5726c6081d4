"""Vectors and matrices as SymPy's matrix expressions."""

from collections.abc import Callable
from typing import Any

import sympy

from dirderive.terms.build import addends
from dirderive.terms.matrices import number_and_array, rank, row_of
from dirderive.terms.nodes import ONE, Add, Mul, Term, Var, powers

# The operators * and + would call `doit`, which writes out a small matrix.
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "quadratic": lambda u, matrix: sympy.Trace(sympy.MatMul(sympy.Transpose(u), matrix, u)),
    "trace": lambda left, right: sympy.Trace(sympy.MatMul(left, right)),
    "det": sympy.Determinant,
    "outer": lambda u: sympy.MatMul(u, sympy.Transpose(u)),
    "applied": sympy.MatMul,
}
MATRIX_HEADS = frozenset(_OPERATIONS)
_LARGEST_WRITTEN_OUT = 3  # SymPy calls `doit` even to print, and takes minutes to invert a larger matrix of symbols


class Slice(sympy.MatrixExpr):
    """The column x[i, 1..D], or a square matrix of the same kind, given by its first entry, its size and its rank.

    Once the size is a small number, `doit` writes it in the array's own entries.
    """

    @property
    def shape(self) -> tuple[Any, Any]:
        _, size, ranges = self.args
        return size, size if ranges == 2 else sympy.S.One

    @property
    def _row(self) -> tuple[Any, ...]:
        first, _, ranges = self.args
        return tuple(first.indices[: -int(ranges)])

    def _entry(self, i: Any, j: Any, **hints: Any) -> Any:
        first, _, ranges = self.args
        return first.func(first.base, *self._row, *(i + 1, j + 1)[: int(ranges)])

    def doit(self, **hints: Any) -> Any:
        size = self.shape[0]
        return self.as_explicit() if size.is_Integer and size <= _LARGEST_WRITTEN_OUT else self

    def _sympystr(self, printer: Any) -> str:
        first, _, ranges = self.args
        return f"{first.base}[{', '.join([*map(printer.doprint, self._row), *[':'] * int(ranges)])}]"

    def _latex(self, printer: Any) -> str:
        first = self.args[0]
        return rf"\boldsymbol{{{printer._print(first.func(first.base, *self._row) if self._row else first.base)}}}"


class MatrixSum(sympy.MatrixExpr):
    """A sum of matrices over (index, low, high). SymPy's own `Sum` cannot stand in a sum or a product of matrices."""

    @property
    def shape(self) -> Any:
        return self.args[0].shape

    @property
    def free_symbols(self) -> Any:
        body, (index, low, high) = self.args
        return body.free_symbols - {index} | low.free_symbols | high.free_symbols

    def _entry(self, i: Any, j: Any, **hints: Any) -> Any:
        return sympy.Sum(self.args[0][i, j], self.args[1])

    def doit(self, **hints: Any) -> Any:
        body, (index, low, high) = self.args
        if not (high - low).is_Integer:
            return self
        terms = (body.subs(index, low + step).doit(**hints) for step in range(high - low + 1))
        return sum(terms, sympy.ZeroMatrix(*self.shape))

    def _latex(self, printer: Any) -> str:
        body, (index, low, high) = printer._print(self.args[0]), map(printer._print, self.args[1])
        return rf"\left(\sum_{{{index}={low}}}^{{{high}}} {body}\right)"


def as_matrix_expression(node: Term, export: Callable[[Term], Any]) -> Any:
    """`export` converts any other term."""
    if isinstance(node, Var):
        size = export(node.index[-1].parts[1])
        first = export(Var(node.name, (*row_of(node).index, *[ONE] * rank(node))))
        return Slice(first, size, sympy.Integer(rank(node)))
    if isinstance(node, Add):
        return sympy.MatAdd(*map(export, addends(node)))
    if isinstance(node, Mul):
        number, array = number_and_array(node)
        ((base, exponent),) = powers(array)[1].items()
        matrix = export(base) if exponent == ONE else sympy.Inverse(export(base))
        return matrix if number == ONE else sympy.MatMul(export(number), matrix)
    return _OPERATIONS[node.head](*map(export, node.parts))
