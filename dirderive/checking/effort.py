"""A bound on the sample points that a whole task may draw, however many trials it makes."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf

_points_left: ContextVar[float] = ContextVar("points_left", default=inf)


class Exhausted(Exception):
    """The task has drawn all its points. Unlike `Undecided`, this ends the task and not just one trial."""


@contextmanager
def at_most(points: int) -> Iterator[None]:
    token = _points_left.set(points)
    try:
        yield
    finally:
        _points_left.reset(token)


def count_point() -> None:
    if _points_left.get() <= 0:
        raise Exhausted
    _points_left.set(_points_left.get() - 1)
