"""A value that is worked out when it is first needed."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")


class Later(Generic[Result]):
    """Calling it gives `function(*arguments)`. Unlike a closure, it can be pickled."""

    def __init__(self, function: Callable[..., Result], *arguments: Any) -> None:
        self._function, self._arguments = function, arguments

    @cached_property
    def _result(self) -> Result:
        return self._function(*self._arguments)

    def __call__(self) -> Result:
        return self._result

    def __reduce__(self) -> tuple[Any, ...]:
        return Later, (self._function, *self._arguments)
