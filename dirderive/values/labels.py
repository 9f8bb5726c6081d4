"""Data that lists something for each label, though the labels are without end. The lists stop somewhere."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

from dirderive.errors import InputError
from dirderive.model.graph import Model
from dirderive.terms.nodes import Term
from dirderive.values.data import Data, is_list, item, number
from dirderive.values.supports import ROUNDING


def with_listed_labels(model: Model, data: Data, size: Term) -> tuple[Data, int] | None:
    """The data with one more label for the global weight that is left, and its number of labels.

    None if the model has no array with an entry for each label.
    """
    listed = {name: line for name, (line, *_) in model.arrays.items() if line.places_of(size)}
    if not listed:
        return None
    labels = (label for name in model.labelled_by(size) for label in _numbers(item(data, name), name))
    largest, weights = int(max(labels, default=1)), model.global_weights.get(size)
    if weights is None or weights.name not in listed:
        name, line = next(iter(listed.items()))
        return data, max(largest, _length(item(data, name), line.places_of(size)[0]))
    shares = _shares(item(data, weights.name), weights.name, largest)
    if (left := 1 - sum(shares)) == 0:
        return {**data, weights.name: shares}, len(shares)
    padded = {
        name: _padded(item(data, name), line.places_of(size)) for name, line in listed.items() if line.is_discrete
    }
    return {**data, **padded, weights.name: [*shares, left]}, len(shares) + 1


def _numbers(value: Any, name: str) -> Iterator[int | Fraction]:
    if is_list(value):
        yield from (x for inner in value for x in _numbers(inner, name))
    elif value is not None:
        yield number(value, name)


def _length(value: Any, depth: int) -> int:
    items = list(value) if is_list(value) else []
    return max((_length(inner, depth - 1) for inner in items), default=0) if depth else len(items)


def _shares(value: Any, name: str, largest: int) -> list[int | Fraction]:
    if not is_list(value):
        raise InputError(f"data: {name} must be a list, with the weights of the labels 1, 2, …")
    shares = [number(share, name) for share in value]
    if sum(shares) > 1 + ROUNDING:
        raise InputError(f"data: the weights {name} add up to {float(sum(shares)):g}, which is more than 1")
    if largest > len(shares):
        raise InputError(
            f"data: the label {largest} is in use, but {name} lists the weights of only {len(shares)} labels"
        )
    return [Fraction(share) / sum(shares) for share in shares] if sum(shares) > 1 else shares


def _padded(value: Any, places: Iterable[int], depth: int = 0) -> Any:
    """Counts with a 0 for the one more label."""
    if not is_list(value):
        return value
    rows = [_padded(inner, places, depth + 1) for inner in value]
    return [*rows, _zeros(rows[0])] if depth in places and rows else rows


def _zeros(value: Any) -> Any:
    return [*map(_zeros, value)] if is_list(value) else 0
