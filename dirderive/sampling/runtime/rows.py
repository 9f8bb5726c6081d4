"""Tables that are stored like an array of the model, and the same as users see them, with subscripts from 0."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dirderive.sampling.runtime.arithmetic import Numbers
from dirderive.sampling.runtime.data import BadData, Store


@dataclass
class Rows:
    """A row of probabilities for each entry of an array, as its first values."""

    rows: Any


def _depth(store: Store) -> int:
    """The number of subscripts that pick a row."""
    return store.rank - store.array.vector_rank


def by_rows(store: Store, table: Numbers, rank: int) -> Any:
    """A view of a table that has a number, a vector or a matrix for each row. A lone row has the subscript 0."""
    if _depth(store) and store.ragged == _depth(store):
        return table
    view = table[(..., *[slice(1, None)] * rank)]
    return view[None] if rank and not _depth(store) else view


def _part(store: Store, table: Numbers, row: tuple[int, ...]) -> Any:
    """The view below a row that is one block of storage."""
    if not _depth(store):
        return table[0, ...]
    last = max(_depth(store), len(row) + 1 if len(row) == store.ragged else 0)
    return store.below(table, row)[(*(slice(low, None) for low in store.lows[len(row) : last]), ...)]


def _below(store: Store, row: tuple[int, ...]) -> list[tuple[int, ...]]:
    return [(*row, index) for index in range(store.lows[len(row)], store.last(row) + 1)]


def copy_out(store: Store, table: Numbers) -> Any:
    """A number, an array, or lists of arrays if the rows differ in length. A row that the model lacks is NaN."""
    if store.array.is_padded and store.ragged != _depth(store):
        table = table.copy()
        table[~store.defined().any(axis=tuple(range(-store.array.vector_rank, 0)))] = np.nan

    def copied(row: tuple[int, ...]) -> Any:
        if not store.is_flat(row):
            return [copied(inner) for inner in _below(store, row)]
        part = _part(store, table, row)
        return part.copy() if part.ndim else float(part)

    return copied(())


def copy_in(store: Store, table: Numbers, given: Any, what: str, row: tuple[int, ...] = ()) -> None:
    """The other way. NaN leaves the table's number as it is."""
    problem = BadData(f"{what} must be numbers, in the shape that fit.q has")
    if not store.is_flat(row):
        items = list(given) if np.iterable(given) else None
        if items is None or len(items) != len(_below(store, row)):
            raise problem
        for inner, item in zip(_below(store, row), items, strict=True):
            copy_in(store, table, item, what, inner)
        return
    part = _part(store, table, row)
    try:
        numbers = np.asarray(given, float)
    except (TypeError, ValueError):
        raise problem from None
    if numbers.shape != part.shape and (numbers.size or part.size):
        raise problem
    np.copyto(part, numbers.reshape(part.shape), where=~np.isnan(numbers).reshape(part.shape))
