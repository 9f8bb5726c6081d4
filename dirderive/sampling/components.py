"""Vectors and matrices, entry by entry. After this, a formula has only numbers in it."""

from itertools import count

from dirderive.errors import Unsupported
from dirderive.families.distribution import Distribution
from dirderive.terms.build import eq, transform, ungroup, with_body
from dirderive.terms.matrices import number_and_array, rank, row_of, sizes_in, tidied
from dirderive.terms.nodes import MINUS_ONE, ONE, ZERO, Add, Big, Call, Loop, Mul, Term, Var, add, powers


class Components:
    def __init__(self) -> None:
        self._numbers = count(1)

    def loop(self, array: Term) -> Loop:
        """A new index over the entries of a vector, or the rows of a matrix."""
        return Loop(Var(f"#a{next(self._numbers)}"), ONE, sizes_in(array)[0])

    def entries(self, array: Term, size: Term, of_rank: int) -> Term:
        """The array as one term: the sum of its entries, which is never taken but binds their indices."""
        loops = [Loop(Var(f"#a{next(self._numbers)}"), ONE, size) for _ in range(of_rank)]
        term = self.entry(array, *(loop.index for loop in loops)) if rank(array) else self.number(array)
        for loop in reversed(loops):
            term = Big("sum", term, loop)
        return term

    def _matrix(self, matrix: Term) -> Term:
        return self.entries(matrix, sizes_in(matrix)[0], 2)

    @staticmethod
    def with_densities(term: Term) -> Term:
        """Each named law written out."""

        def density(node: Term) -> Term:
            return (
                ungroup(tidied(Distribution.of(node.parts[0]).density(node.parts[1]))) if node.head == "law" else node
            )

        return transform(term, density)

    def number(self, term: Term) -> Term:
        if term.heads.isdisjoint(("range", "law", "average")):
            return term
        match term.head, term.parts:
            case "law", _:
                return self.number(self.with_densities(term))
            case "average", (total, weight):
                return _quotient_or_zero(self.number(total), self.number(weight))
            case "det", (matrix,):
                return Call("determinant", self._matrix(matrix))
            case "quadratic", (u, matrix):
                return self._quadratic(u, matrix)
            case "trace", (first, second):
                rows, columns = self.loop(first), self.loop(first)
                product = self.entry(first, rows.index, columns.index) * self.entry(second, columns.index, rows.index)
                return Big("sum", Big("sum", product, columns), rows)
        return term.rebuilt([self.number(part) for part in term.parts])

    def _quadratic(self, u: Term, matrix: Term) -> Term:
        if isinstance(matrix, Mul) and list(matrix.factors.values()) == [MINUS_ONE]:
            return Call("norm", self._matrix(1 / matrix), self.entries(u, sizes_in(u)[0], 1))
        rows = self.loop(u)
        return Big("sum", self.entry(u, rows.index) * self._applied(matrix, u, rows.index), rows)

    def _applied(self, matrix: Term, u: Term, row: Term) -> Term:
        columns = self.loop(u)
        return Big("sum", self.entry(matrix, row, columns.index) * self.entry(u, columns.index), columns)

    def entry(self, array: Term, *place: Term) -> Term:
        if array == ZERO:
            return ZERO
        if isinstance(array, Var):
            return Var(array.name, (*row_of(array).index, *place))
        if isinstance(array, Add):
            return add(*(self.entry(part, *place) * scale for part, scale in array.terms.items()))
        if isinstance(array, Big):
            return with_body(array, self.entry(array.body, *place))
        if isinstance(array, Mul):
            scale, rest = number_and_array(array)
            ((base, exponent),) = powers(rest)[1].items()
            return self.number(scale) * (self.entry(base, *place) if exponent == ONE else self._inverse(base, *place))
        return self._entry_of_product(array, *place)

    def _inverse(self, matrix: Term, row: Term, column: Term) -> Term:
        inner, entries = self.loop(matrix), self._matrix(matrix)
        return Big(
            "sum", Call("whitened", entries, inner.index, row) * Call("whitened", entries, inner.index, column), inner
        )

    def _entry_of_product(self, array: Term, *place: Term) -> Term:
        match array.head, array.parts:
            case "group", (inner,):
                return self.entry(inner, *place)
            case "outer", (u,):
                return self.entry(u, place[0]) * self.entry(u, place[1])
            case "applied", (matrix, u):
                return self._applied(matrix, u, place[0])
            case "average", (total, weight) if rank(weight):
                is_empty = eq(self.entry(weight, ONE, ONE), 0)
                return Call("cases", ZERO, is_empty, self._applied(1 / weight, total, place[0]), ONE)
            case "average", (total, weight):
                return _quotient_or_zero(self.entry(total, *place), self.number(weight))
        raise Unsupported(f"there is no code for {array}")


def _quotient_or_zero(total: Term, weight: Term) -> Term:
    """A total weight that is kept by adding and subtracting may be left a little off 0."""
    return Call("cases", total / weight, Call("lt", ONE / 10**11, weight), ZERO, ONE)
