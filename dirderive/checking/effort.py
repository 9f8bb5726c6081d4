"""A bound on the sample values that a whole task may draw, however many trials it makes."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf

_values_left: ContextVar[float] = ContextVar("values_left", default=inf)


class Exhausted(Exception):
    """The task has drawn all its values. Unlike `Undecided`, this ends the task and not just one trial."""


@contextmanager
def at_most(values: int) -> Iterator[None]:
    token = _values_left.set(values)
    try:
        yield
    finally:
        _values_left.reset(token)


def count_value() -> None:
    if _values_left.get() <= 0:
        raise Exhausted
    _values_left.set(_values_left.get() - 1)
