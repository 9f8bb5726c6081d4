"""A term at many values of one index at once. On long data this is far quicker than a value at a time."""

import operator
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, repeat
from typing import Any

from dirderive.numeric.evaluate import World, compiled
from dirderive.numeric.exact import Value
from dirderive.terms.build import variables
from dirderive.terms.matrices import rank
from dirderive.terms.nodes import Big, Term, Var, substitute

LONG = 16  # a shorter loop goes a value at a time
_COMPARISONS = {"eq": operator.eq, "ne": operator.ne}


def column(term: Term, world: World, index: Var, values: Sequence[int]) -> Sequence[Any]:
    if index.name not in term.free:
        return [world(term)] * len(values) if values else []
    if isinstance(term, Var) and not rank(term):
        if not term.index:
            return values
        if term.index[-1] == index and (row := _whole_row(term, world, index, values)) is not None:
            return row
        subscripts = zip(*(column(part, world, index, values) for part in term.index), strict=True)
        return list(map(world.arrays[term.name].__getitem__, subscripts))
    if term.head in _COMPARISONS:
        sides = [column(part, world, index, values) for part in term.parts]
        if all(set(map(type, side)) <= {int} for side in sides):
            return list(map(int, map(_COMPARISONS[term.head], *sides)))
    if term.head == "differ" and any(_differ_anyway(term, world, index)):
        return [1] * len(values)
    code, inside = compiled(term), world.but({})
    found = []
    for value in values:
        inside.scalars[index.name] = value
        found.append(code(inside))
    return found


def _whole_row(entry: Var, world: World, index: Var, values: Sequence[int]) -> Sequence[Value] | None:
    if any(index.name in part.free for part in entry.index[:-1]) or not values:
        return None
    known, row = world.arrays[entry.name].rows.get(tuple(map(world, entry.index[:-1])), ((), ()))
    return row if known == values else None


def _differ_anyway(term: Term, world: World, index: Var) -> Iterator[bool]:
    for a, b in zip(term.parts[::2], term.parts[1::2], strict=True):
        yield index.name not in a.free | b.free and world(a) != world(b)


def satisfying(conditions: Sequence[Term], world: World, index: Var, values: Sequence[int]) -> Sequence[int]:
    for condition in conditions:
        holds = column(condition, world, index, values)
        values = values if all(holds) else list(compress(values, holds))
    return values


def rows(terms: Sequence[Term], world: World, index: Var, values: Sequence[int]) -> Iterator[tuple[Value, ...]]:
    """The terms at each value."""
    return (
        zip(*(column(term, world, index, values) for term in terms), strict=True) if terms else repeat((), len(values))
    )


def distinct_values(node: Big, world: World) -> dict[int, int]:
    """Values of the index that stand for all, each with how many it stands for: those read the same entries."""
    index, low, high = node.loop
    values = satisfying(node.where, world, index, world.span(world(low), world(high)))
    reads = [
        read for read in variables(node.body) if index in read.index and read.free <= node.body.free and not rank(read)
    ]
    if (
        len(values) <= LONG
        or node.body.heads & {"sum", "prod"}
        or index.name in substitute(node.body, dict.fromkeys(reads, Var("#"))).free
    ):
        return dict.fromkeys(values, 1)
    columns = [column(read, world, index, values) for read in reads]
    # Hashing a fraction is slow. Equal numbers that are different objects are merely not grouped.
    entries = list(zip(*(map(id, one) for one in columns), strict=True)) if reads else [()] * len(values)
    counts = Counter(entries)
    return {value: counts[entry] for entry, value in dict(zip(entries, values, strict=True)).items()}
