"""The sets in which a variable or a parameter takes its values."""

from dataclasses import dataclass
from typing import Any

from dirderive.terms.build import le, lt, whole
from dirderive.terms.nodes import ONE, ZERO, Term


@dataclass(frozen=True)
class Domain:
    """`low` and `high` bound each entry. `name` is the domain of an integral over the set."""

    name: str
    low: Term | None = None
    high: Term | None = None
    is_open: bool = False
    is_whole: bool = False
    rank: int = 0  # 1 for a vector, 2 for a matrix
    is_listed: bool = False  # a vector whose entries are taken one by one, and never multiplied by a matrix

    def conditions(self, x: Term, bounds: tuple[Term | None, Term | None] | None = None) -> list[Term]:
        """What is true of one entry, within these bounds or else the domain's own."""
        low, high = bounds or (self.low, self.high)
        below = lt if self.is_open else le
        found = [whole(x)] if self.is_whole else []
        if low is not None:
            found.append(below(low, x))
        if high is not None:
            found.append(below(x, high))
        return found

    def __reduce__(self) -> str | tuple[Any, ...]:
        """The domains below are compared by identity, so they are pickled by their names."""
        named = (name for name, domain in globals().items() if domain is self)
        return next(named, None) or (Domain, tuple(vars(self).values()))


REAL = Domain("real")
POSITIVE = Domain("positive", ZERO, is_open=True)
NONNEGATIVE = Domain("positive", ZERO)
UNIT = Domain("unit", ZERO, ONE, is_open=True)
PROBABILITY = Domain("unit", ZERO, ONE)

BINARY = Domain("binary", ZERO, ONE, is_whole=True)
LABELS = Domain("labels", ONE, is_whole=True)
COUNTS = Domain("counts", ZERO, is_whole=True)
RANGE = Domain("range", is_whole=True)  # the parameters are its ends
CONSTRAINT = Domain("constraint", is_whole=True)  # the density is 0 or 1, and another branch says what the values are

WEIGHTS = Domain("weights", ZERO, is_open=True, rank=1, is_listed=True)
SIMPLEX = Domain("simplex", ZERO, rank=1, is_listed=True)
FRACTIONS = Domain("unit", ZERO, ONE, is_open=True, rank=1, is_listed=True)
COUNT_VECTORS = Domain("counts", ZERO, is_whole=True, rank=1, is_listed=True)
VECTORS = Domain("real", rank=1)
DEFINITE = Domain("definite", rank=2)
