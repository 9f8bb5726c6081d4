"""Derivatives, roots, integrals and series of functions on floats."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from mpmath import fp

from dirderive.numeric.exact import Undefined

MOST_TERMS = 160  # of a series; beyond 170, a factorial is no float
_LAST_TERMS = 6
_NEGLIGIBLE = 1e-12
_FAR, _HEAVY_TAIL = 1e12, 0.1
_STEP = 1e-3  # of a difference quotient
_NEWTON_STEPS, _NUDGE, _SETTLED = 12, 1e-6, 1e-9
_SMALLEST_ROOT, _LARGEST_ROOT = 1e-4, 1e4  # by size; at 0 or far out, too many equations hold


def difference_quotient(at: Callable[[float], Any]) -> Any:
    """The derivative at 0, to the fourth order in the step."""
    return (8 * (at(_STEP) - at(-_STEP)) - (at(2 * _STEP) - at(-2 * _STEP))) / (12 * _STEP)


@np.errstate(all="raise", under="ignore")
def root(function: Callable[[Any], Any], start: Any) -> Any:
    """A number or an array at which the function is 0, by Newton's method."""

    def shaped(entries: Any) -> Any:
        return float(entries[0]) if isinstance(start, float) else entries.reshape(start.shape)

    def residual(entries: Any) -> Any:
        return np.ravel(function(shaped(entries)))

    x = np.ravel(start)
    for turn in range(_NEWTON_STEPS):
        value = residual(x)
        if turn == 0 and np.abs(value).max() < _SETTLED:
            raise Undefined("the equation is an identity, and so fixes nothing")
        slopes = np.transpose([(residual(x + _NUDGE * unit) - value) / _NUDGE for unit in np.eye(x.size)])
        step = np.linalg.solve(slopes, value)  # raises a ValueError unless the equations fix every unknown
        x = x - step
        if np.abs(x).max() > _LARGEST_ROOT:
            break
        if np.abs(step).max() < _SETTLED and np.abs(x).max() > _SMALLEST_ROOT:
            return shaped(x)
    raise Undefined("no root was found")


def integral(integrand: Callable[[float], float], low: float, high: float) -> float:
    def guarded(x: float) -> float:
        try:
            return integrand(x)
        except (ArithmeticError, ValueError):
            # The rule asks for points so near an end that a float fails. A divergence still shows in the error.
            if abs(x) > 50 or min(abs(x - low), abs(x - high)) < 1e-9:
                return 0.0
            raise

    far_out = (math.copysign(_FAR, end) for end in (low, high) if math.isinf(end))
    if any(abs(x * guarded(x)) > _HEAVY_TAIL for x in far_out):  # the rule would take long to find this out
        raise Undefined("an integral diverges")
    # Each half of the whole line must settle by itself, or the mean of a Cauchy variable would be 0.
    pieces = [(low, 0.0), (0.0, high)] if low < 0 < high else [(low, high)]
    return math.fsum(_settled(*fp.quad(guarded, piece, error=True)) for piece in pieces)


def _settled(value: float, error: float) -> float:
    if not (error <= 1e-8 * abs(value) + _NEGLIGIBLE and abs(value) < 1 / _NEGLIGIBLE):
        raise Undefined("an integral does not settle")
    return float(value)


def series(terms: Iterable[float]) -> float:
    """The sum, as soon as several terms in a row are negligible."""
    parts: list[float] = []
    largest = 0.0
    for term in terms:
        parts.append(term)
        largest = max(largest, abs(term))
        if len(parts) > 2 * _LAST_TERMS and all(abs(part) < _NEGLIGIBLE * largest for part in parts[-_LAST_TERMS:]):
            return math.fsum(parts)
    raise Undefined("a series does not settle")
