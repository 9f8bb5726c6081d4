"""A sum over the data as passes. Each adds a weight to one cell of a table, for each value of its loops."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from dirderive.terms.build import addends, eq, in_range, nest, scope_of, solve_unit
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import CONDITIONS, ONE, ZERO, Big, Loop, Term, fresh, mul, powers, substitute


class Pass(NamedTuple):
    loops: tuple[Loop, ...]
    where: tuple[Term, ...]
    cell: tuple[Term, ...]
    weight: Term

    @property
    def indices(self) -> set[str]:
        return {loop.index.name for loop in self.loops}

    @property
    def terms(self) -> list[Term]:
        return [*(end for loop in self.loops for end in loop[1:]), *self.where, *self.cell, self.weight]

    @property
    def free(self) -> set[str]:
        return {key for term in self.terms for key in term.free} - self.indices

    def setting(self, values: dict[Term, Term]) -> "Pass":
        """A loop whose index is set goes away."""
        loops = (lp for lp in self.loops if lp.index not in values)
        return Pass(
            tuple(Loop(index, substitute(low, values), substitute(high, values)) for index, low, high in loops),
            tuple(substitute(condition, values) for condition in self.where),
            tuple(substitute(part, values) for part in self.cell),
            substitute(self.weight, values),
        )

    def avoiding(self, names: Iterable[str]) -> "Pass":
        taken, loops, renamed = {*names}, [], dict[Term, Term]()
        for index, low, high in self.loops:
            new = fresh(index.name, taken | self.indices | self.free) if index.name in taken else index
            loops.append(Loop(new, substitute(low, renamed), substitute(high, renamed)))
            taken.add(new.name)
            renamed[index] = new
        return self._replace(loops=()).setting(renamed)._replace(loops=tuple(loops))

    def at(self, cell: Sequence[Term], facts: Facts) -> Term:
        """What the pass adds to one cell."""
        own = self.avoiding(key for part in cell for key in part.free)
        found = solved(own._replace(where=(*own.where, *map(eq, own.cell, cell)), cell=()), facts)
        return ZERO if found is None else nest("sum", found.weight, found.loops, found.where)


def flattened(term: Term, taken: frozenset[str]) -> Iterator[Pass]:
    """Each summand under its sums and indicators. No index is among the names that are taken."""
    for part in addends(term):
        factors = powers(part)[1]
        tests = tuple(base for base, n in factors.items() if base.head in CONDITIONS and n == ONE)
        inner = next((b for b, n in factors.items() if isinstance(b, Big) and b.head == "sum" and n == ONE), None)
        rest = part / mul(*tests)
        if not isinstance(inner, Big):
            yield Pass((), tests, (), rest)
            continue
        index = fresh(inner.loop.index.name, taken | part.free)
        body, *where = (substitute(piece, {inner.loop.index: index}) for piece in (inner.body, *inner.where))
        below = flattened(_distributed(rest / inner, body), taken | {index.name})
        for one in [Pass((), (), (), rest / inner * body)] if _is_plain_sum(body) else below:
            yield Pass((inner.loop._replace(index=index), *one.loops), (*tests, *where, *one.where), (), one.weight)


def _distributed(factor: Term, term: Term) -> Term:
    return sum((factor * part for part in addends(term)), ZERO)


def _is_plain_sum(term: Term) -> bool:
    """A weight such as 1 − y stays one weight."""
    return term.head == "add" and term.heads.isdisjoint(CONDITIONS | {"sum"})


def solved(one: Pass, facts: Facts) -> Pass | None:
    """The pass without the loops that an equation settles, or conditions that are sure. None if it never adds."""
    for (place, condition), loop in product(enumerate(one.where), one.loops):
        value = solve_unit(condition.parts[1] - condition.parts[0], loop.index) if condition.head == "eq" else None
        bounds_others = any(loop.index.name in end.free for other in one.loops for end in other[1:])
        if value is not None and not (bounds_others and value.free & one.indices):
            is_read = any(key.endswith("[]") for key in value.free)
            return solved(_settled(one, place, loop, value, is_read), facts)
    where = tuple(dict.fromkeys(condition for condition in one.where if condition != ONE))
    inside = facts.given(*scope_of(one.loops))
    if ZERO in where or one.weight == ZERO or not inside.possible(*(c for c in where if c.head != "differ")):
        return None
    return one._replace(where=tuple(condition for condition in where if not inside.holds(condition)))


def _settled(one: Pass, place: int, loop: Loop, value: Term, is_read: bool) -> Pass:
    """That the value is in range is tested before anything is read at it, but after all that lets it be read."""
    before, after, bounds = one.where[:place], one.where[place + 1 :], in_range(loop.index, loop)
    if not is_read:
        return one._replace(where=(*bounds, *before, *after)).setting({loop.index: value})
    others = (*before, *after)
    free, dependent = ([c for c in others if (loop.index.name in c.free) == uses] for uses in (False, True))
    return one._replace(where=(*free, *bounds, *dependent)).setting({loop.index: value})
