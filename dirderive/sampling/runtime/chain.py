"""A Markov chain: its state, the labels of its processes, and slice sampling."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dirderive.sampling.runtime.data import (
    LARGEST,
    Array,
    BadData,
    Cells,
    Formula,
    NotKnown,
    Reader,
    State,
    Store,
    check,
    each,
    first_values,
    selected,
)

FIRST_CLUSTERS = 12
SPARE_LABELS = 4


@dataclass
class Process:
    """Labels without end. There is room for `size` of them, and the last one stands for all those not in use."""

    size: str
    labels: Sequence[str]
    weights: str | None = None
    may_renumber: bool = True

    def in_use(self, s: State) -> Any:
        seen = np.zeros(getattr(s, self.size) + 1, bool)
        for name in self.labels:
            seen[getattr(s, name)] = True
        return np.flatnonzero(seen[1:]) + 1

    def tidy(self, s: State) -> None:
        """Give up labels that have fallen out of use, as each costs time."""
        if self.may_renumber and getattr(s, self.size) > 1.5 * len(self.in_use(s)) + 2 * SPARE_LABELS:
            self.make_room(s)

    def make_room(self, s: State, spare: int | None = None) -> None:
        """Number the labels in use from 1, and leave some free after them."""
        used = self.in_use(s)
        spare = SPARE_LABELS + len(used) // 4 if spare is None else spare
        places = np.arange(1, len(used) + 1) if self.may_renumber else used
        if (places != used).any():
            renamed = np.zeros(getattr(s, self.size) + 1, np.int32)
            renamed[used] = places
            for name in self.labels:
                setattr(s, name, renamed[getattr(s, name)])
        setattr(s, self.size, int(places.max(initial=0)) + spare + 1)
        s.is_counted = False
        if self.weights:
            old, new = getattr(s, self.weights), np.zeros(getattr(s, self.size) + 1)
            new[places], new[-1] = old[used], np.delete(old, used).sum()
            setattr(s, self.weights, new)


@dataclass
class Demand:
    """At each cell the test must hold. If it does not, these entries may be drawn anew: (array, subscripts, ends)."""

    cells: Cells
    test: Formula
    text: str
    movable: Sequence[tuple[str, Sequence[Formula], tuple[Formula, Formula]]] = ()
    is_a_range: bool = False  # of an argument; the others say that a draw has a chance


@dataclass
class Model:
    scalars: Mapping[str, tuple[str, type]]  # each name in the data, with its attribute and its type
    conditions: Sequence[tuple[Formula, str]]
    arrays: Sequence[Array]
    demands: Sequence[Demand] = ()
    processes: Sequence[Process] = ()


def scalars_of(model: Model, data: Mapping[str, Any]) -> State:
    s, endless = State(is_counted=False), {process.size for process in model.processes}
    for name, (attribute, kind) in model.scalars.items():
        if attribute in endless:
            continue
        if name not in data:
            raise BadData(f"'{name}' is missing; it has {', '.join(data) or 'no names'}")
        try:
            value = math.nan if isinstance(data[name], str) or np.ndim(data[name]) else float(data[name])
        except (TypeError, ValueError, OverflowError):
            value = math.nan
        if not abs(value) < LARGEST or (kind is int and (value != int(value) or abs(value) >= 2**31)):
            wanted = "a whole number below 2³¹" if kind is int else "a number of a usual size"
            raise BadData(f"{name} must be {wanted}, not {data[name]!r:.40}")
        setattr(s, attribute, kind(value))
    return s


def _largest(value: Any) -> int:
    if np.iterable(value) and not isinstance(value, str):
        return max(map(_largest, value), default=0)
    return int(value) if isinstance(value, int | float | np.number) and 0 < value < 2**24 else 0


def load(
    model: Model,
    data: Mapping[str, Any],
    rng: Any,
    start: Mapping[str, Any],
    first_label: int,
    room: int,
    unset: Sequence[str] = (),
) -> State:
    """The state that the data gives. Latent entries come from `start`, or else get first values, unless `unset`."""
    s, values = scalars_of(model, data), {**data, **start}
    for process in model.processes:
        given = (_largest(values.get(array.name)) for array in model.arrays if array.attribute in process.labels)
        setattr(s, process.size, max(room, max(given, default=0) + 1 - first_label))
    for test, text in model.conditions:
        if not test(s):
            raise BadData(f"needs {text}")
    weights = {process.weights for process in model.processes}
    for array in model.arrays:
        store, shift = Store(array, s), array.shift(first_label)
        store.allocate()
        unknown = _read(store, data, shift) if array.latent != "all" else None
        if array.latent == "some":
            setattr(s, array.attribute + "_latent", unknown)
        if array.latent != "none" and array.name not in unset:
            first_values(store, unknown, rng)
        if array.name in start and array.attribute not in weights:
            fixed = store.values.copy()
            _read(store, start, shift)
            store.values[...] = store.values if unknown is None else np.where(unknown, store.values, fixed)
        if array.latent != "all" or array.name in start:
            check(store, shift, None if array.name in start else unknown)
    return s


def _read(store: Store, data: Mapping[str, Any], shift: int) -> Any:
    if store.array.name not in data:
        raise BadData(f"'{store.array.name}' is missing; it has {', '.join(data) or 'no names'}")
    reader = Reader(store, shift)
    reader.read(data[store.array.name])
    unknown = reader.unknown()
    if store.array.latent == "none" and unknown.any():
        raise NotKnown(f"{store.array.name} has an entry None, but it must be known")
    return unknown


def unmet(model: Model, s: State, rng: Any = None, reach: int | None = None) -> str | None:
    """What makes the state impossible, if anything. With `rng`, latent entries are first drawn anew to mend that.

    Only the first `reach` of a demand's entries are moved. Its own entry is the very first.
    """
    stores = {array.attribute: array for array in model.arrays}
    found = None
    for demand in model.demands:
        movable = (
            [(Store(stores[name], s), subscripts, ends) for name, subscripts, ends in demand.movable[:reach]]
            if rng
            else []
        )
        for view in demand.cells.chunks(s):
            indices = view._indices
            for _ in range(20 * max(int(np.max(ends[1](view), initial=1)) for _, _, ends in movable) if movable else 1):
                is_broken = ~each(demand.test, State(**vars(s), **indices)).astype(bool)
                indices = selected(indices, is_broken)
                if not is_broken.any():
                    break
                for store, subscripts, ends in movable:
                    _redraw(store, subscripts, ends, State(**vars(s), **indices), rng)
            else:
                at = ", ".join(f"{name} = {values[0]}" for name, values in indices.items() if name != "_cell")
                found = found or f"{demand.text}{' at ' if at else ''}{at}"
    return found


def _redraw(store: Store, subscripts: Sequence[Formula], ends: Sequence[Formula], view: State, rng: Any) -> None:
    place = store.place([each(subscript, view) for subscript in subscripts])
    low, high = (each(end, view) for end in ends)
    is_latent = getattr(store.s, store.array.attribute + "_latent")[place] if store.array.latent == "some" else True
    drawn = np.where(is_latent, rng.integers(low, high + 1), store.values[place])
    store.values[place] = drawn if subscripts else drawn[0]


def as_data(model: Model, s: State, first_label: int) -> dict[str, Any]:
    """The state, shaped and numbered as the data is."""
    s = State(**vars(s))
    for process in model.processes:
        process.make_room(s, spare=0)
    endless = {process.size for process in model.processes}
    data = {name: getattr(s, attribute) for name, (attribute, _) in model.scalars.items() if attribute not in endless}
    for array in model.arrays:
        data[array.name] = Store(array, s).as_lists(array.shift(first_label))
        if any(array.attribute == process.weights for process in model.processes):
            data[array.name].pop()
    return data


def centre_of(values: Any, by_column: bool) -> Any:
    """A typical value. Squares are summed around it, so that data far from 0 loses no digits."""
    table = values.reshape(-1, values.shape[-1] if by_column else 1)
    return np.median(table[:: max(len(table) // 1000, 1)], axis=0)


def slice_step(log_density: Callable[[float], float], x: float, rng: Any) -> float:
    """Neal's slice sampler, with doubling, so that it finds the scale of the density in a few steps."""
    level = log_density(x) + math.log(1 - rng.random())
    if not level > -math.inf:
        return x + rng.standard_normal()
    left = x - rng.random()
    right = left + 1
    for _ in range(60):
        if not (log_density(left) > level or log_density(right) > level):
            break
        left, right = (2 * left - right, right) if rng.random() < 0.5 else (left, 2 * right - left)
    low, high = left, right
    while True:
        new = low + rng.random() * (high - low)
        if new == x or (log_density(new) > level and _could_double_to(log_density, level, x, new, left, right)):
            return float(new)
        low, high = (new, high) if new < x else (low, new)


def _could_double_to(
    log_density: Callable[[float], float], level: float, x: float, new: float, left: float, right: float
) -> bool:
    """Whether doubling from the new point might have given the same interval."""
    are_apart = False
    while right - left > 1.1:
        middle = (left + right) / 2
        are_apart = are_apart or (x < middle) != (new < middle)
        left, right = (left, middle) if new < middle else (middle, right)
        if are_apart and not (log_density(left) > level or log_density(right) > level):
            return False
    return True


def slice_entry(values: Any, place: tuple[int, ...], log_density: Callable[[], float], support: str, rng: Any) -> None:
    """Update one number in place. A positive one moves by its logarithm, and a whole one as the floor of a real one."""

    def at(x: float) -> float:
        if not {"positive": abs(x) < 690, "unit": 0 < x < 1, "whole": 0 <= x < 2**53}.get(support, True):
            return -math.inf
        values[place] = math.exp(x) if support == "positive" else math.floor(x) if support == "whole" else x
        return log_density() + (x if support == "positive" else 0)

    old = values[place]
    start = math.log(old) if support == "positive" else old + rng.random() if support == "whole" else old
    if not at(slice_step(at, start, rng)) > -math.inf:
        values[place] = old


def slice_array(model: Model, s: State, name: str, log_density: Callable[[], float], support: str, rng: Any) -> None:
    """Update each latent number of an array in turn."""
    store = Store(next(array for array in model.arrays if array.name == name), s)
    for place in np.argwhere(store.latent()):
        slice_entry(store.values, tuple(place), log_density, support, rng)


def with_truth(model: Model, s: State, name: str, values: Any, first_label: int) -> State:
    """The state with these values beside an array. Only the latent entries that they have count as latent in it."""
    array = next(array for array in model.arrays if array.name == name)
    store, shift = Store(array, State(**vars(s))), array.shift(first_label)
    store.allocate()
    is_held_out = getattr(s, array.attribute + "_latent") & ~_read(store, {name: values}, shift)
    store.values[~is_held_out] = getattr(s, array.attribute)[~is_held_out]
    check(store, shift, ~is_held_out)
    return State(**{**vars(s), array.attribute + "_latent": is_held_out, array.attribute + "_truth": store.values})


def resize(model: Model, s: State, size: str, count: int, names: Sequence[str]) -> None:
    """Set a number of labels, and make room in the arrays that have an entry for each."""
    setattr(s, size, max(count, 1))
    for array in (array for array in model.arrays if array.name in names):
        store = Store(array, s)
        store.allocate()
        setattr(s, array.attribute + "_latent", store.defined())


def begin(model: Model, s: State, rng: Any) -> None:
    """Move the latent entries until the state has a positive probability."""
    if not any(_attempts(model, s, rng)):
        is_fixed = not any(demand.movable for demand in model.demands)
        cause = (
            "the model gives this data no chance"
            if is_fixed
            else "no possible state was found; if there is one, pass it as start"
        )
        raise BadData(f"{cause}: it needs {unmet(model, s)}")
    for process in model.processes:
        process.make_room(s)
    s.is_counted = False


def _attempts(model: Model, s: State, rng: Any) -> Iterator[bool]:
    """Change the state in one way after another, and say each time whether it is now possible."""
    yield unmet(model, s) is None
    moved = {name for demand in model.demands for name, _, _ in demand.movable}
    stores = [Store(array, s) for array in model.arrays if array.attribute in moved]
    for _ in range(8 if stores else 0):
        yield unmet(model, s, rng) is None and unmet(model, s) is None
    for end in (1, 0) if stores else ():  # a chain often allows all its entries to be alike
        for store in stores:
            is_latent = store.latent()
            for block, view, place in store.entries():
                store.values[place] = np.where(is_latent[place], each(block.values[end], view), store.values[place])
        yield unmet(model, s) is None
        yield unmet(model, s, rng) is None and unmet(model, s) is None
    for reach in (1, None):  # mending an entry may break the next, so this goes along a chain
        for _ in range(min(4 * max((store.values.size for store in stores), default=0), 1500)):
            yield unmet(model, s, rng, reach) is None and unmet(model, s) is None
