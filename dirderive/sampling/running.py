"""What a run of generated code needs around it: a generator, messages, a progress bar, and care at Ctrl-C."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from time import monotonic
from types import ModuleType
from typing import Any

import numpy as np

from dirderive.errors import InputError

_SECONDS_BEFORE_A_BAR = 2


def whole_number(value: Any, name: str) -> int:
    if not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{name} must be a whole number, 0 or more, not {value!r:.40}")
    return int(value)


def generator(seed: Any) -> Any:
    return np.random.default_rng(whole_number(seed, "seed"))


@contextmanager
def reporting(module: ModuleType) -> Iterator[None]:
    """A generated module has an error class of its own."""
    try:
        yield
    except getattr(module, "BadData", ()) as error:
        raise InputError(f"data: {error}") from None


def _goes_to_a_file() -> bool:
    return not (os.isatty(2) or "ipykernel" in sys.modules)


@contextmanager
def rounds(count: int, unit: str) -> Iterator[Iterator[int]]:
    """The numbers below `count`. Ctrl-C takes effect only between two of them, and a long run shows its progress."""
    interrupts: list[int] = []

    def numbers() -> Iterator[int]:
        began, bar = 0.0, None
        try:
            for number in range(count):
                yield number
                began = began or monotonic()  # the first round also compiles
                if interrupts:
                    raise KeyboardInterrupt
                if bar is not None:
                    bar.update()
                elif number + 1 < count and monotonic() - began > _SECONDS_BEFORE_A_BAR:
                    from tqdm import tqdm

                    bar = tqdm(
                        total=count,
                        initial=number + 1,
                        unit=unit,
                        leave=False,
                        mininterval=0.5,
                        disable=_goes_to_a_file(),
                    )
        finally:
            if bar is not None:
                bar.close()

    may_defer = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if may_defer:
        signal.signal(signal.SIGINT, lambda number, frame: interrupts.append(number))
    try:
        yield numbers()
    finally:
        if may_defer:
            signal.signal(signal.SIGINT, signal.default_int_handler)
