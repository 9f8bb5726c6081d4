"""All that a generated module depends on, besides the model."""

from typing import NamedTuple

KERNELS = ("plain", "cached", "listed", "batched")


class Request(NamedTuple):
    known: tuple[tuple[str, str], ...]  # each variable in the data, and whether "all" or "some" of its entries are
    endless: tuple[str, ...] = ()  # the numbers of labels that go to infinity
    constants: tuple[tuple[str, int], ...] = ()  # small dimensions, over which loops are unrolled
    kernel: str = ""  # the one to use wherever it applies; or else a rule chooses
