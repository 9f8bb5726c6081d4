"""Coordinate ascent on the bound: the factors of q, their first values, and the order of a sweep."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dirderive.sampling.runtime.arithmetic import Numbers, compiled
from dirderive.sampling.runtime.chain import Model, begin, unmet
from dirderive.sampling.runtime.data import LARGEST, BadData, State, Store, require_memory
from dirderive.sampling.runtime.rows import Rows, by_rows, copy_in, copy_out
from dirderive.sampling.runtime.seeds import clustered

LOG_ZERO = -1e100  # finite, so that 0 times it is 0
HOPELESS = -1e40  # a sum below this has some of LOG_ZERO in it
NEGLIGIBLE = -37.0  # the logarithm of a chance that could not change a sum of chances
FIRST_ROUNDS, MORE_ROUNDS = 10, 10  # few rounds at first find better optima, and more are needed later to settle


@compiled
def log_or_least(x: float) -> float:
    return math.log(x) if x > 0 else LOG_ZERO


@compiled
def log_gamma(x: float) -> float:
    return math.lgamma(x) if x > 0 else math.inf


@compiled
def digamma(x: float) -> float:
    """Eight steps of the recurrence ψ(x) = ψ(x + 1) − 1/x, over one denominator, and then the asymptotic series."""
    if x <= 0:
        return LOG_ZERO
    above, below = 0.0, 1.0
    if x < 8:
        for step in range(8):
            above, below = above * (x + step) + below, below * (x + step)
        x += 8
    y = 1 / (x * x)
    series = y * (1 / 12 - y * (1 / 120 - y * (1 / 252 - y * (1 / 240 - y * (1 / 132 - y * (691 / 32760 - y / 12))))))
    return math.log(x) - 0.5 / x - series - above / below


@compiled
def normalise(logs: Numbers, chances: Numbers, low: int, high: int) -> float:
    """Make the chances proportional to the exponentials of the logs. Returns their entropy."""
    largest, total, weighted = -math.inf, 0.0, 0.0
    for value in range(low, high + 1):
        largest = max(largest, logs[value])
    if largest < HOPELESS:  # every value is impossible, and only a firm choice lets the neighbours adapt
        for value in range(low, high + 1):
            chances[value] = 0.0
        chances[most_probable(logs, low, high)] = 1.0
        return 0.0
    for value in range(low, high + 1):
        gap, chances[value] = logs[value] - largest, 0.0
        if gap > NEGLIGIBLE:
            chances[value] = math.exp(gap)
            total += chances[value]
            weighted += chances[value] * gap
    for value in range(low, high + 1):
        chances[value] /= total
    return math.log(total) - weighted / total


@compiled
def most_probable(chances: Numbers, low: int, high: int) -> int:
    best = low
    for value in range(low, high + 1):
        if chances[value] > chances[best]:
            best = value
    return best


@compiled
def logistic(odds: float) -> float:
    return 1 / (1 + math.exp(-odds)) if odds > NEGLIGIBLE else 0.0


def table_like(name: str, rows: Sequence[int], highs: Sequence[Any] = ()) -> Any:
    """Zeros, with further subscripts that reach these values. With no subscript at all, it has the one entry [0]."""
    shape = (*rows, *(int(high) + 1 for high in highs)) or (1,)
    require_memory(8 * math.prod(shape), f"the table {name}")
    return np.zeros(shape)


@dataclass
class Parameter:
    """`kind` is real, positive, weights (of which a mask may make some 0), definite or degrees (of freedom)."""

    name: str
    attribute: str
    kind: str
    rank: int = 0


@dataclass
class Factor:
    """The factor of a continuous array. It is local if each row belongs to a few labels, as a document's topics do."""

    name: str
    parameters: Sequence[Parameter]
    is_local: bool = False


@dataclass
class Labels:
    """The factor of an array with a few values. `features` are the observed numbers that have a row for each entry.

    `chances` is its table. If there is none, `work_out` makes one, and `decide` finds the most probable values without.
    """

    name: str
    chances: str = ""
    is_binary: bool = False
    features: str = ""
    work_out: Any = None
    decide: Any = None


@dataclass
class Ascent:
    """The generated steps. `refresh` computes expectations from parameters, and `count` statistics from chances."""

    model: Model
    factors: Sequence[Factor]
    labels: Sequence[Labels]
    allocate: Callable[[State], None]
    refresh: Callable[[State], None]
    refresh_local: Callable[[State], None]
    count: Callable[[State], None]
    update_parameters: Callable[[State], None]
    update_labels: Callable[[State, int, bool], None]  # after so many rounds of the labels and the local factors
    bound: Callable[[State], float]
    needs_labels: bool = False  # whether its parameters have a scale, which only first labels can give them
    most_rounds: int = 20

    def store(self, name: str, s: State) -> Store:
        return Store(next(array for array in self.model.arrays if array.name == name), s)

    @property
    def local(self) -> list[str]:
        return [parameter.attribute for factor in self.factors if factor.is_local for parameter in factor.parameters]


def begin_ascent(steps: Ascent, s: State, rng: Any, start: Mapping[str, Any]) -> None:
    """The parameters start near flat. If some labels have first values, the parameters then follow those."""
    ranges = [demand for demand in steps.model.demands if demand.is_a_range]
    if broken := unmet(Model({}, (), steps.model.arrays, ranges), s):
        raise BadData(f"needs {broken}")
    steps.allocate(s)
    for parameter in (parameter for factor in steps.factors for parameter in factor.parameters):
        _first_parameter(steps, parameter, s, rng)
    given = [factor for factor in steps.factors if factor.name in start]
    seeded = [_first_chances(steps, labels, s, rng, start, bool(given)) for labels in steps.labels if labels.chances]
    for is_final in (False, True) if any(seeded) else (True,):
        for factor in given:
            _set_parameters(steps.store(factor.name, s), factor, start[factor.name])
        steps.refresh(s)
        if not is_final:
            steps.count(s)
            steps.update_parameters(s)
    s.rounds = FIRST_ROUNDS
    s.restarts = bool(steps.local) and not any(seeded) and not any(factor.is_local for factor in given)
    steps.update_labels(s, s.rounds if s.restarts else 0, s.restarts)
    s.bound = _bound(steps, s)
    if s.bound == -math.inf:
        _start_from_a_possible_state(steps, s, rng)


def _start_from_a_possible_state(steps: Ascent, s: State, rng: Any) -> None:
    """Where the model rules some values out, no single update may lead from the first chances to a finite bound."""
    _decide(steps, s)
    begin(steps.model, s, rng)
    for labels in (labels for labels in steps.labels if labels.chances):
        _first_chances(steps, labels, s, rng, {labels.name: None}, True)
    steps.update_labels(s, 0, False)
    s.bound = _bound(steps, s)


def _first_parameter(steps: Ascent, parameter: Parameter, s: State, rng: Any) -> None:
    values = getattr(s, parameter.attribute)
    if parameter.kind == "definite":
        values[...] = np.eye(values.shape[-1])
    elif parameter.kind == "degrees":
        factor = next(factor for factor in steps.factors if parameter in factor.parameters)
        values[...] = getattr(s, factor.parameters[-1].attribute).shape[-1] + 1
    else:
        values[...] = (
            rng.standard_normal(values.shape) if parameter.kind == "real" else rng.gamma(100, 0.01, values.shape)
        )


def _first_chances(
    steps: Ascent, labels: Labels, s: State, rng: Any, start: Mapping[str, Any], has_parameters: bool
) -> bool:
    """Returns whether they favour any values."""
    store, table = steps.store(labels.name, s), getattr(s, labels.chances)
    rows = np.zeros((*store.values.shape, 2)) if labels.is_binary else table.reshape(*store.values.shape, -1)
    values, is_allowed = np.arange(rows.shape[-1]), _allowed(store, rows.shape[-1])
    is_seeded = labels.name in start or (not has_parameters and (bool(labels.features) or steps.needs_labels))
    if isinstance(start.get(labels.name), Rows):
        _copy_rows(store, rows, is_allowed, start[labels.name].rows)
    elif is_seeded:
        if labels.features and labels.name not in start:
            clustered(store, getattr(s, labels.features), is_allowed, rng)
        rows[...] = (store.values[..., None] == values) & is_allowed
    else:
        rows[...] = is_allowed / np.maximum(is_allowed.sum(axis=-1, keepdims=True), 1)
    if store.array.latent == "some":
        is_known = ~store.latent()
        rows[is_known] = store.values[is_known][:, None] == values
    if labels.is_binary:
        table[...] = rows[..., 1]
    return is_seeded


def _allowed(store: Store, width: int) -> Any:
    """Which values each entry can have."""
    values, is_allowed = np.arange(width), np.zeros((*store.values.shape, width), bool)
    for block, view, place in store.entries():
        low, high = (np.asarray(end(view))[..., None] for end in block.values)
        is_allowed[place] = (low <= values) & (values <= high)
    return is_allowed


def _least_value(store: Store) -> int:
    lows = (np.min(block.values[0](view), initial=2**31) for block, view, _ in store.entries())
    return int(min(lows, default=1 if store.array.kind == "labels" else 0))


def _copy_rows(store: Store, rows: Numbers, is_allowed: Numbers, given: Any) -> None:
    copy_in(store, rows[..., _least_value(store) :], given, f"the rows of {store.array.name}")
    rows[~is_allowed] = 0
    totals = rows.sum(axis=-1)[is_allowed.any(axis=-1)]
    if not ((rows >= 0).all() and np.allclose(totals, 1, rtol=0, atol=1e-5)):
        raise BadData(f"each row of {store.array.name} must have probabilities that add up to 1")


def _set_parameters(store: Store, factor: Factor, given: Any) -> None:
    names = [parameter.name for parameter in factor.parameters]
    if not hasattr(given, "keys") or set(given.keys()) != set(names):
        raise BadData(f"{factor.name} starts from its factor's parameters, as a dict with the keys {', '.join(names)}")
    for parameter in factor.parameters:
        what = f"the {parameter.name} of {factor.name}"
        values = by_rows(store, getattr(store.s, parameter.attribute), parameter.rank)
        copy_in(store, values, given[parameter.name], what)
        if not _is_valid(values, parameter.kind, store.values.shape[-1] - 1):
            raise BadData(f"{what} is out of range")


def _is_valid(values: Numbers, kind: str, dimension: int) -> bool:
    if not (np.abs(values) < LARGEST).all():
        return False
    if kind == "definite":
        return bool(np.allclose(values, values.swapaxes(-1, -2)) and (np.linalg.eigvalsh(values) > 0).all())
    least = {"weights": -1e-300, "positive": 0, "degrees": dimension - 1}.get(kind, -LARGEST)
    return bool((values > least).all())


def ascend(steps: Ascent, s: State) -> float:
    """One sweep. Returns the bound.

    Local factors that go on from their old values soon lock onto a poor optimum. So they start afresh in each sweep,
    for as long as that raises the bound.
    """
    before = s.bound
    steps.update_parameters(s)
    if s.restarts:
        names = [*steps.local, *(labels.chances for labels in steps.labels if labels.chances)]
        saved = {name: getattr(s, name).copy() for name in names}
        for name in steps.local:
            getattr(s, name)[...] = 1
        steps.refresh_local(s)
        s.rounds = min(s.rounds + MORE_ROUNDS, steps.most_rounds)
        steps.update_labels(s, s.rounds, True)
        s.bound = _bound(steps, s)
        s.restarts = s.bound > before + 1e-5 * abs(before)
        if s.bound > before:
            return float(s.bound)
        vars(s).update(saved)
        steps.refresh_local(s)
    steps.update_labels(s, 1 if steps.local else 0, False)
    s.bound = _bound(steps, s)
    return float(s.bound)


def _bound(steps: Ascent, s: State) -> float:
    bound = steps.bound(s)
    if math.isnan(bound):
        raise BadData("the bound is not a number, as the data's scale is too far from the prior's")
    return bound if bound > HOPELESS else -math.inf


def _rows_of(labels: Labels, store: Store) -> Any:
    """A row of chances for each place in the array's storage."""
    table = getattr(store.s, labels.chances) if labels.chances else labels.work_out(store.s)
    return np.stack([1 - table, table], axis=-1) if labels.is_binary else table.reshape(*store.values.shape, -1)


def describe_factor(steps: Ascent, s: State, name: str) -> Any:
    store = steps.store(name, s)
    for labels in (labels for labels in steps.labels if labels.name == name):
        return copy_out(store, _rows_of(labels, store)[..., _least_value(store) :])
    parameters = next(factor.parameters for factor in steps.factors if factor.name == name)
    return {one.name: copy_out(store, by_rows(store, getattr(s, one.attribute), one.rank)) for one in parameters}


def _decide(steps: Ascent, s: State) -> None:
    """Set each label to its most probable value."""
    for labels in steps.labels:
        store = steps.store(labels.name, s)
        if labels.chances:
            store.values[...] = _rows_of(labels, store).argmax(axis=-1)
        else:
            labels.decide(s)


def with_best_labels(steps: Ascent, s: State, first_label: int) -> dict[str, Any]:
    """An observed entry that was None stays so."""
    _decide(steps, s)
    data = {name: getattr(s, attribute) for name, (attribute, _) in steps.model.scalars.items()}
    continuous, guessed = {factor.name for factor in steps.factors}, {labels.name for labels in steps.labels}
    for array in (array for array in steps.model.arrays if array.name not in continuous):
        store = Store(array, s)
        has_gaps = array.latent == "some" and array.name not in guessed
        data[array.name] = store.as_lists(array.shift(first_label), store.latent() if has_gaps else None)
    return data
