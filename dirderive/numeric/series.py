"""The sum of an infinite series, from its terms' values alone."""

from collections.abc import Callable
from functools import cache
from math import comb, inf

from flint import arb

from dirderive.numeric.exact import Undecided, Undefined, Value
from dirderive.numeric.intervals import Ball, ball_of, with_error, working_at

_PRECISION = 512  # Levin's transform cancels many digits
_ACCURACY = 80  # in bits
_FAR = 2**30
_GEOMETRIC, _QUICKLY = 10**5, _FAR  # beyond the second power, each term is under half the one before
_MOST_TERMS = 2500
_ORDERS = (36, 48)
_Terms = Callable[[int], Ball]


def series_sum(term: Callable[[int], Value], spend: Callable[[int], None]) -> Value:
    """term(0) + term(1) + …"""

    @cache
    def at(place: int) -> Ball:
        spend(1 + place // 20 if place < _MOST_TERMS else 1)  # later terms are exact fractions with more digits
        if not (ball := ball_of(term(place))).is_finite():
            raise Undecided("a term of a series cannot be evaluated")
        return ball

    with working_at(_PRECISION):
        power = _power_far_out(at)
        found = _accelerated(at) if power < _QUICKLY else None
        if found is None and power > _GEOMETRIC:
            found = _term_by_term(at)
    if found is None:
        raise Undecided("a series converges too slowly to be summed")
    return found


def _power_far_out(at: _Terms) -> float:
    """The p for which the terms are like k⁻ᵖ far out. It says whether there is a sum."""
    far, farther = abs(at(_FAR)), abs(at(2 * _FAR))
    if farther.contains(0):
        return inf
    power = float((far / farther).log() / arb(2).log())
    alternates = at(_FAR) * at(_FAR + 1) < 0
    if not power > (0 if alternates else 1) + 1e-4:
        raise Undefined("a sum diverges, or converges too slowly to tell")
    return power


def _term_by_term(at: _Terms) -> Value | None:
    partial, size = arb(0), arb(0)
    next_look = 16
    for place in range(_MOST_TERMS):
        partial, size = partial + at(place), size + abs(at(place))
        negligible = size / 2**_ACCURACY
        if place >= next_look and not abs(at(place)) * place > negligible:
            next_look = _next_to_matter(at, place, negligible)
            if not next_look:
                return with_error(partial, negligible * 256)
    return None


def _next_to_matter(at: _Terms, place: int, negligible: Ball) -> int:
    """A later place whose term is not negligible, or 0. Terms may be 0 for a long while, or rise again."""
    later = place + 1
    while later < max(4 * place, 600):
        if abs(at(later)) * later > negligible:
            return later
        later += 1 + later // 6
    return _next_rise(at, later)


def _next_rise(at: _Terms, place: int) -> int:
    """A place, far or near, whose term is greater than one before it; or 0."""
    while place < _FAR:
        if max(abs(at(2 * place)), abs(at(2 * place + 1))) > max(abs(at(place)), abs(at(place + 1))):
            return 2 * place
        place *= 2 if place < 10**4 else 32
    return 0


def _accelerated(at: _Terms) -> Value | None:
    """The first terms are added up as they are, as they may not yet follow the pattern of the tail."""
    for start in (10, 200):
        if _next_rise(at, start):
            continue
        head = sum(map(at, range(start)), arb(0))
        rough, fine = (head + _levin(at, start, order) for order in _ORDERS)
        size = abs(fine) + abs(at(0))
        if abs(rough - fine) < size / 2**_ACCURACY:
            return with_error(fine, size / 2 ** (_ACCURACY - 10))
    return None


def _levin(at: _Terms, start: int, order: int) -> Ball:
    """The sum from `start` on, by Levin's u-transform: the remainder is taken to be k·term(k) times a series in 1/k."""
    above, below, partial = arb(0), arb(0), arb(0)
    for step in range(order + 1):
        place = start + step
        partial += at(place)
        weight = (-1) ** step * comb(order, step) * arb(place + 1) ** (order - 2) / at(place)
        above, below = above + weight * partial, below + weight
    return above / below
