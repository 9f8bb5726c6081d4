"""A model's arrays: which entries they have, and reading, checking and writing them with NumPy."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

State = SimpleNamespace  # every size, array and table, by its name in this module
Formula = Callable[[State], Any]
CHUNK = 1 << 16  # entries that are looked at together
LARGEST = 1e100  # the square of a number much larger would overflow
ABSENT, KNOWN, UNKNOWN = 0, 1, 2


class BadData(ValueError):
    """The data does not fit the model."""


class NotKnown(BadData):
    """An entry is None, but the module is for data that has it."""


def require_memory(size: float, what: str) -> None:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 2**36
    if size > memory / 2:
        raise BadData(f"{what} would take {size / 2**30:,.1f} GiB, and this machine has {memory / 2**30:,.0f}")


def zeros(name: str, highs: Sequence[Any], dtype: Any = np.float64) -> Any:
    """An array whose subscripts reach these values. With none, it has the one entry [0]."""
    shape = [max(int(high), 0) + 1 for high in highs] or [1]
    require_memory(math.prod(shape) * np.dtype(dtype).itemsize, f"the table {name}")
    return np.zeros(shape, dtype)


@dataclass
class Cells:
    """Nested loops, each a name and its two ends; and the conditions on them."""

    loops: Sequence[tuple[str, Formula, Formula]] = ()
    where: Sequence[Formula] = ()

    def chunks(self, s: State) -> Iterator[State]:
        """The state, with each index as an array of its values."""
        for indices in _nested(s, {"_cell": np.zeros(1)}, self.loops):
            for condition in self.where:
                indices = selected(indices, each(condition, State(**vars(s), **indices)).astype(bool))
            yield State(**vars(s), **indices, _indices=indices)


def each(formula: Formula, view: State) -> Any:
    """The formula's value at each cell."""
    with np.errstate(all="ignore"):
        values = formula(view)
    if getattr(values, "shape", None) == view._cell.shape:
        return values
    return np.full(view._cell.shape, values)


def selected(indices: dict[str, Any], which: Any) -> dict[str, Any]:
    return {name: values[which] for name, values in indices.items()}


def _nested(
    s: State, indices: dict[str, Any], loops: Sequence[tuple[str, Formula, Formula]]
) -> Iterator[dict[str, Any]]:
    if not loops:
        yield indices
        return
    name, *ends = loops[0]
    low, high = (each(end, State(**vars(s), **indices)).astype(np.int64) for end in ends)
    if len(low) == 1 and 0 <= high[0] - low[0] < CHUNK:  # one short row, as most small arrays have
        values = np.arange(low[0], high[0] + 1)
        yield from _nested(s, {**selected(indices, values * 0), name: values}, loops[1:])
        return
    counts = np.maximum(high - low + 1, 0)
    totals = np.cumsum(counts)
    for first in range(0, int(totals[-1]) if len(totals) else 0, CHUNK):
        places = np.arange(first, min(first + CHUNK, totals[-1]))
        rows = np.searchsorted(totals, places, side="right")
        yield from _nested(s, {**selected(indices, rows), name: (low - totals + counts)[rows] + places}, loops[1:])


@dataclass
class Block:
    """Some entries of an array. Each subscript needs so many of the loops. `values` are the ends of a label's range."""

    cells: Cells
    subscripts: Sequence[Formula]
    depths: Sequence[int]
    tests: Sequence[tuple[Formula, str]] = ()
    values: Sequence[Formula] = ()


@dataclass
class Array:
    """The array `name` of the data is `attribute` in the state, where its subscripts are those of the model.

    Along the `by_row` subscripts, the rows differ in length. The last of these is stored end to end: the row d starts
    at the place `attribute`_start[d]. If some entries are latent and others not, `attribute`_latent says which.
    """

    name: str
    attribute: str
    dtype: Any
    blocks: Sequence[Block]
    by_row: Sequence[int] = ()
    latent: str = "none"  # or some, or all
    kind: str = ""  # labels, which may be counted from 0; simplex; definite; or counts
    vector_rank: int = 0
    is_padded: bool = False  # whether the data may hold entries that the model lacks
    guess: float = 0  # where a latent number starts

    def shift(self, first_label: int) -> int:
        """What is added to a user's value to store it, as stored labels count from 1."""
        return 1 - first_label if self.kind == "labels" else 0


class Store:
    """One array in a state."""

    def __init__(self, array: Array, s: State) -> None:
        self.array, self.s, self.rank = array, s, len(array.blocks[0].subscripts)
        self.ragged = array.by_row[-1] if array.by_row else None
        self.lows, self.highs = [1] * self.rank, [0] * self.rank
        self.lasts: dict[int, Any] = {}  # for each subscript that goes by row, the last value in each row
        for axis in range(self.rank):
            self._measure(axis)

    def _measure(self, axis: int) -> None:
        if axis in self.array.by_row:
            self.lasts[axis] = zeros(self.array.name, self.highs[:axis], np.int64)
        for block in self.array.blocks:
            loops = block.cells.loops[: block.depths[axis]]
            # The extremes are at the ends of the last loop, unless each of its values is a row of its own.
            is_own = bool(loops) and not (axis in self.lasts and len(loops) in block.depths[:axis])
            for view in Cells(loops[:-1] if is_own else loops).chunks(self.s):
                for end in loops[-1][1:] if is_own else [None]:
                    vars(view).update({loops[-1][0]: each(end, view)} if end else {})
                    is_filled = each(lambda v: loops[-1][1](v) <= loops[-1][2](v) if loops else True, view)  # noqa: B023
                    reached = each(block.subscripts[axis], view)[is_filled]
                    self.lows[axis] = int(reached.min(initial=self.lows[axis]))
                    self.highs[axis] = int(reached.max(initial=self.highs[axis]))
                    if axis in self.lasts:
                        row = tuple(each(subscript, view)[is_filled] for subscript in block.subscripts[:axis])
                        np.maximum.at(self.lasts[axis], row, reached)
            require_memory(self.highs[axis], f"the array {self.array.name}")
        if self.lows[axis] < 0:
            raise BadData(f"{self.array.name} has a negative subscript, which a sampler cannot store")

    def allocate(self) -> None:
        highs = self.highs
        if self.ragged is not None:
            lengths = self.lasts[self.ragged] + 1 - self.lows[self.ragged]
            starts = (np.cumsum(lengths) - lengths.ravel()).reshape(lengths.shape)
            setattr(self.s, self.array.attribute + "_start", starts)
            highs = [lengths.sum(), *highs[self.ragged + 1 :]]
        setattr(self.s, self.array.attribute, zeros(self.array.name, highs, self.array.dtype))

    @property
    def values(self) -> Any:
        return getattr(self.s, self.array.attribute)

    def place(self, subscripts: Sequence[Any]) -> tuple[Any, ...]:
        if self.ragged is None:
            return tuple(subscripts) if self.rank else (0,)
        start = getattr(self.s, self.array.attribute + "_start")[tuple(subscripts[: self.ragged])]
        return (start + subscripts[self.ragged], *subscripts[self.ragged + 1 :])

    def entries(self) -> Iterator[tuple[Block, State, tuple[Any, ...]]]:
        """The entries that the model has, a chunk at a time, with their places in storage."""
        for block in self.array.blocks:
            for view in block.cells.chunks(self.s):
                place = self.place([each(subscript, view) for subscript in block.subscripts])
                yield block, view, place if self.rank else (np.zeros(view._cell.shape, np.int64),)

    def defined(self) -> Any:
        mask = np.zeros(self.values.shape, bool)
        for _, _, place in self.entries():
            mask[place] = True
        return mask

    def latent(self) -> Any:
        """Which entries are drawn, in an array that is not all known."""
        return getattr(self.s, self.array.attribute + "_latent") if self.array.latent == "some" else self.defined()

    def last(self, row: tuple[int, ...]) -> int:
        return int(self.lasts[len(row)][row]) if len(row) in self.lasts else self.highs[len(row)]

    def is_flat(self, row: tuple[int, ...]) -> bool:
        """Whether all that is below the row is one block of storage."""
        return self.ragged is None or len(row) >= self.ragged

    def below(self, stored: Any, row: tuple[int, ...]) -> Any:
        """That block, with the model's subscripts."""
        if len(row) != self.ragged:
            return stored[(*self.place(row), ...)]
        start = self.place((*row, 0))[0]
        return stored[start : start + self.last(row) + 1]

    def label(self, row: Sequence[Any]) -> str:
        return f"{self.array.name}[{', '.join(map(str, row))}]" if len(row) else self.array.name

    def label_at(self, block: Block, view: State, cell: Any) -> str:
        return self.label([each(subscript, view)[cell] for subscript in block.subscripts])

    def as_lists(self, shift: int = 0, unknown: Any = None) -> Any:
        """As the data has it, with None where the model has no entry, and where an entry is `unknown`."""
        defined = self.defined() if self.array.is_padded else None
        if unknown is not None:
            defined = self.defined() & ~unknown

        def listed(row: tuple[int, ...]) -> Any:
            if not self.is_flat(row):
                return [listed((*row, index)) for index in range(self.lows[len(row)], self.last(row) + 1)]
            inside = tuple(slice(low, None) for low in self.lows[len(row) :])
            block = (self.below(self.values, row) - shift)[inside]
            if defined is not None:
                block = block.astype(object)
                block[~self.below(defined, row)[inside]] = None
            return block.tolist()

        return listed(())


class Reader:
    """Copies a user's nested lists or arrays into a store."""

    def __init__(self, store: Store, shift: int) -> None:
        self.store, self.shift, self.defined = store, shift, store.defined()
        self.status = np.full(store.values.shape, ABSENT, np.int8)

    def read(self, value: Any, row: tuple[int, ...] = ()) -> None:
        store = self.store
        if value is None and len(row) > store.rank - store.array.vector_rank:
            raise BadData(f"{store.label(row)} is None, but a vector or a matrix can only be unknown as a whole")
        if value is None and store.is_flat(row):
            inside = tuple(slice(low, None) for low in store.lows[len(row) :])
            store.below(self.status, row)[(*inside, ...)] = UNKNOWN
        elif value is None:
            for index in range(store.lows[len(row)], store.last(row) + 1):
                self.read(None, (*row, index))
        elif not store.is_flat(row) or not self._read_block(value, row):
            self._read_items(value, row)

    def _read_block(self, value: Any, row: tuple[int, ...]) -> bool:
        """Plain numbers of the right rank are copied at once."""
        store, is_entry = self.store, len(row) == self.store.rank
        try:
            block = np.asarray(float(value) if is_entry and not isinstance(value, str | int) else value)
        except (TypeError, ValueError):
            block = np.asarray(None)
        if block.dtype.kind not in "biuf" or block.ndim != store.rank - len(row):
            if is_entry:
                raise BadData(f"{store.label(row)} must be a number, not {value!r:.40}")
            return False
        spans = [self._subscripts(row, axis, length) for axis, length in enumerate(block.shape, len(row))]
        block = block[np.ix_(*(range(len(span)) for span in spans))] if store.array.is_padded and spans else block
        target = np.ix_(*spans) if block.ndim > 1 else (*spans, ...)
        is_bad = (
            ~(np.abs(block.astype(np.float64)) < LARGEST) if store.values.dtype.kind == "f" else ~self._is_whole(block)
        )
        if (is_bad := is_bad & store.below(self.defined, row)[target]).any():
            first = tuple(np.argwhere(is_bad)[0])
            wanted = f"a {'' if store.values.dtype.kind == 'f' else 'whole '}number of a usual size"
            entry = store.label((*row, *(span[place] for span, place in zip(spans, first, strict=True))))
            raise BadData(f"{entry} is {block[first]}, but must be {wanted}; write None for an unknown entry")
        with np.errstate(invalid="ignore"):
            store.below(store.values, row)[target] = block.astype(store.values.dtype) + self.shift
        store.below(self.status, row)[target] = KNOWN
        return True

    def _is_whole(self, block: Any) -> Any:
        is_small = np.abs(block.astype(np.float64)) < np.iinfo(self.store.values.dtype).max / 2
        return is_small & (block == np.floor(block)) if block.dtype.kind == "f" else is_small

    def _read_items(self, value: Any, row: tuple[int, ...]) -> None:
        if isinstance(value, str | dict | set) or not np.iterable(value):
            raise BadData(f"{self.store.label(row)} must be a list, not {value!r:.40}")
        items = list(value)
        for index, item in zip(self._subscripts(row, len(row), len(items)), items, strict=False):
            if len(row) + 1 < self.store.rank or self.store.below(self.defined, row)[index]:
                self.read(item, (*row, int(index)))

    def _subscripts(self, row: tuple[int, ...], axis: int, length: int) -> Any:
        """Those that the items of a list stand for."""
        store = self.store
        low, last = store.lows[axis], store.last(row) if axis == len(row) else store.highs[axis]
        if length == last - low + 1 or (store.array.is_padded and length > last):
            return np.arange(low, last + 1)
        if store.is_flat(row):  # the list may leave out the entries that the model lacks
            inside = np.moveaxis(store.below(self.defined, row), axis - len(row), 0)
            own = np.flatnonzero(inside.reshape(len(inside), -1).any(axis=1))
            if len(own := own[own >= low]) == length:
                return own
            if store.array.is_padded and own.max(initial=0) <= length:
                return np.arange(low, low + length)
        raise BadData(
            f"{store.label(row)} has {length} entries along subscript {axis + 1}; the model has {last - low + 1}"
        )

    def unknown(self) -> Any:
        """Which entries are None. Every other that the model has must have been read."""
        if (self.defined & (self.status == ABSENT)).any():
            for block, view, place in self.store.entries():
                for cell in np.flatnonzero(self.status[place] == ABSENT):
                    raise BadData(f"{self.store.label_at(block, view, cell)} is missing")
        self.store.values[~self.defined] = 0
        return self.defined & (self.status == UNKNOWN)


def check(store: Store, shift: int, guessed: Any = None) -> None:
    """Refuse values out of range. The compiled code relies on this, as it does not check its subscripts.

    The entries that are only `guessed` so far are passed over.
    """
    for block, view, place in store.entries():
        for test, text in block.tests:
            for cell in np.flatnonzero(~(each(test, view).astype(bool) | (guessed is not None and guessed[place]))):
                value = store.values[place][cell] - shift
                hint = (
                    "; for labels from 0, ask for first_label=0" if store.array.kind == "labels" and value == 0 else ""
                )
                raise BadData(f"{store.label_at(block, view, cell)} = {value} is out of range: it needs {text}{hint}")
    rows = store.values[..., 1:]
    if store.array.kind == "simplex":
        totals = rows.sum(axis=-1)[store.defined().any(axis=-1)]
        for total in totals[np.abs(totals - 1) > 1e-6]:
            raise BadData(f"a row of {store.array.name} adds up to {total:g}, not to 1")
    if store.array.kind == "definite":
        matrices = rows[..., 1:, :][store.defined().any(axis=(-1, -2))]
        is_symmetric = np.allclose(
            matrices, matrices.swapaxes(-1, -2), rtol=1e-6, atol=1e-9 * np.abs(matrices).max(initial=0)
        )
        if not is_symmetric or (np.linalg.eigvalsh(matrices) <= 0).any():
            raise BadData(f"{store.array.name} is not symmetric and positive definite")


def first_values(store: Store, unknown: Any, rng: Any) -> None:
    """Labels start at random, and other latent entries at a plain value within their range."""
    array, values = store.array, store.values
    known = values[store.defined() & ~unknown] if array.latent == "some" else np.zeros(0)
    for block, view, place in store.entries():
        if len(block.values) == 1:
            guess = each(block.values[0], view) + 1
        elif block.values:
            low, high = (each(end, view) for end in block.values)
            guess = rng.integers(low, np.maximum(high, low) + 1)
        elif array.kind == "simplex":
            guess = 1 / store.highs[-1]
        elif array.kind == "definite":
            guess = place[-1] == place[-2]
        else:
            guess = np.median(known) if len(known) and array.kind != "counts" else array.guess
        values[place] = guess if unknown is None else np.where(unknown[place], guess, values[place])
