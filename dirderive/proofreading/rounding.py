"""Whether the decimals in a failing step account for the difference."""

from collections.abc import Callable
from fractions import Fraction

from dirderive.checking.evaluate import World
from dirderive.checking.exact import Undecided, Undefined
from dirderive.checking.functions import as_number
from dirderive.reading.latex.cursor import Opaque, Reading
from dirderive.reading.latex.tokens import Unread
from dirderive.terms.nodes import Num, Term

_LEAST_ROUNDED_INTEGER = 10


def may_be_rounded(parse: Callable[[Reading], list[Term]], reading: Reading) -> bool:
    """Each decimal may be off by one in its last place. One that is typed twice is the same number both times."""
    left, right = parse(Reading(reading.choices))
    texts = list(reading.decimals.values())
    single = [token for token, text in reading.decimals.items() if texts.count(text) == 1]
    if left.free | right.free or "limit" in left.heads | right.heads:
        return any(Fraction(reading.decimals[token]).denominator not in (1, 2, 4) for token in single)
    try:
        gap = _gap([left, right])
        slack = sum(abs(_gap(parse(Reading(reading.choices, nudged=token))) - gap) for token in single)
    except (Undefined, Undecided, Unread, Opaque, OverflowError):
        return bool(texts)
    is_whole = isinstance(right, Num) and isinstance(right.value, int) and abs(right.value) >= _LEAST_ROUNDED_INTEGER
    if is_whole and (texts or not isinstance(left, Num)):
        slack += 0.999
    return abs(gap) <= slack


def _gap(sides: list[Term]) -> float:
    return float(as_number(World()(sides[0] - sides[1])))
