"""Assertions for a test suite. They are deterministic, and an undecided one fails."""

import math
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from fractions import Fraction
from itertools import islice
from typing import Any

from dirderive.api import ModelSource, load_model, pose_question, verify, verify_limit
from dirderive.checking.verdict import Verdict, shown
from dirderive.checking.worlds import Worlds
from dirderive.derivation import Derivation
from dirderive.errors import Unsupported
from dirderive.reading.problem import Assumptions, Formula
from dirderive.strategies.questions import answer
from dirderive.terms.model import Model
from dirderive.terms.nodes import ONE

__all__ = ["assert_conditional", "assert_identity", "assert_limit"]
__tracebackhide__ = __unittest = True  # a failure is reported in the caller's own frame

_STATES, _POSITIONS = 60, 4
_TOLERANCE = 1e-6  # relative; single precision passes


def _require(decide: Callable[[], Verdict], claim: str) -> None:
    try:
        verdict = decide()
    except Unsupported as error:
        verdict = Verdict("unknown", str(error))
    if verdict.status in ("refuted", "unknown"):
        raise AssertionError(f"{claim}\n{verdict}")


def assert_identity(left: Formula, right: Formula, assume: Assumptions = ()) -> None:
    """Fail unless the formulas are equal wherever both are defined and the assumptions hold."""
    _require(
        lambda: verify(left, right, assume=assume), f"{left} = {right}" if isinstance(left, str) else "the two sides"
    )


def assert_limit(formula: Formula, var: Any, expected: Formula, to: Formula = "oo", assume: Assumptions = ()) -> None:
    """Fail unless the formula tends to `expected` as `var` tends to `to`."""
    _require(
        lambda: verify_limit(formula, var, expected, to, assume=assume), f"{formula} -> {expected} as {var} -> {to}"
    )


def assert_conditional(
    weights: Callable[[dict[str, Any], tuple[int, ...]], Any],
    model: ModelSource,
    target: str,
    log: bool = False,
    zero_based: bool = False,
) -> None:
    """Fail unless `weights(data, at)` is proportional to the conditional of `target` at `at`.

    `data` is a whole state, with some value still at `at`. The weights are a list, an array or a dict.
    With `zero_based`, labels and positions count from 0.
    """
    loaded = load_model(model)
    question = pose_question(loaded, target, "conditional", None)
    derivation = Derivation(answer(loaded, question))
    name, shift = question.target or "", int(zero_based)
    for data, at in _states(loaded, name, question.limit):
        exact = derivation.probabilities(data, at)
        moved = loaded.arrays[name][0].low == ONE
        expected = {key - shift * moved if key != "new" else key: float(p) for key, p in exact.items()}
        state = {key: _converted(value, shift * _is_label(loaded, key)) for key, value in data.items()}
        place = tuple(subscript - shift for subscript in at)
        returned = weights(deepcopy(state), place)
        found = _normalised(returned, list(expected), log)
        if isinstance(found, str) or not all(
            math.isclose(found[k], p, rel_tol=_TOLERANCE, abs_tol=1e-14) for k, p in expected.items()
        ):
            raise AssertionError(
                f"the weights are not the conditional of {name} at {place}, in this smallest failing state:\n"
                + "".join(f"  {key} = {shown(value)}\n" for key, value in state.items())
                + f"expected: {shown(expected)}\nfound:    {shown(found)}"
            )


def _states(model: Model, name: str, limit: str | None) -> Iterator[tuple[dict[str, Any], tuple[Any, ...]]]:
    """Small states, the smallest first, each with both ends of the array and some positions between."""
    worlds = Worlds(model)
    sampled = list(islice(worlds, _STATES))
    sampled.sort(
        key=lambda pair: (
            sum(map(len, pair[0].arrays.values())) + sum(v for v in pair[0].scalars.values() if isinstance(v, int))
        )
    )
    for world, point in sampled:
        entries = sorted(world.arrays[name]) if model.arrays[name][0].entry.index else [()]
        chosen = (
            entries
            if len(entries) <= _POSITIONS + 2
            else [entries[0], entries[-1], *point.random.sample(entries[1:-1], _POSITIONS)]
        )
        data = {key: value for key, value in worlds.data(world).items() if key != limit}
        yield from ((data, at) for at in chosen)


def _is_label(model: Model, name: str) -> bool:
    return name in model.arrays and model.arrays[name][0].low == ONE


def _converted(value: Any, shift: int) -> Any:
    """Floats for fractions, which NumPy would keep as objects."""
    if isinstance(value, list):
        return [_converted(item, shift) for item in value]
    return float(value) if isinstance(value, Fraction) else value - shift if isinstance(value, int) else value


def _normalised(returned: Any, keys: list[Any], log: bool) -> dict[Any, float] | str:
    """The weights as probabilities, or what is wrong with them."""
    try:
        given = dict(returned) if isinstance(returned, Mapping) else dict(zip(keys, returned, strict=True))
        values = {key: float(weight) for key, weight in given.items()}
    except (TypeError, ValueError):
        return f"{returned!r}, which is not one number for each of {keys}"
    if not values or not values.keys() <= set(keys):
        return f"weights for {list(values)}, not for {keys}"
    if log:
        top = max(values.values())
        values = {key: math.exp(weight - top) for key, weight in values.items()}
    whole = sum(values.values())
    if not 0 < whole < math.inf or min(values.values()) < 0:
        return f"{returned!r}, which cannot be normalised"
    return {key: values.get(key, 0) / whole for key in keys}
