"""Enclosures of exact values, at a precision that is passed in and never global."""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any

from mpmath import libmp, mp
from mpmath.libmp import libmpi

from dirderive.checking.exact import Atom, Exact, Undecided, Undefined, Value, plainly_positive
from dirderive.terms.nodes import Rational, bits

Interval = Any  # a pair of raw mpmath floats
MOST_PRECISION = 6000
ESTIMATE_BITS = 150  # the relative accuracy of an "estimate" atom


def _number(x: Rational, precision: int) -> Interval:
    p, q = x.numerator, x.denominator
    return libmp.from_rational(p, q, precision, "f"), libmp.from_rational(p, q, precision, "c")


def enclose(value: Value, precision: int) -> Interval:
    """An interval that contains the value."""
    if not isinstance(value, Exact):
        return _number(value, precision)
    result = _number(0, precision)
    for monomial, scale in value.terms.items():
        term = _number(scale, precision)
        for base, exponent in monomial:
            term = libmpi.mpi_mul(term, _raised(_function(base, precision), exponent, precision), precision)
        result = libmpi.mpi_add(result, term, precision)
    return result


def _raised(x: Interval, exponent: Rational, precision: int) -> Interval:
    if exponent == 1:
        return x
    if isinstance(exponent, int) and abs(exponent) < 1000:
        return libmpi.mpi_pow_int(x, exponent, precision)
    negative = side(x) < 0 and isinstance(exponent, int)
    logarithm = _log(libmpi.mpi_neg(x) if negative else x, precision)
    size = _exp(libmpi.mpi_mul(_number(exponent, precision), logarithm, precision), precision)
    return libmpi.mpi_neg(size) if negative and exponent % 2 else size


@lru_cache(maxsize=4096)
def _function(base: Atom, precision: int) -> Interval:
    if base.kind == "pi":
        return libmpi.mpi_pi(precision)
    if base.symbolic or not isinstance(base.argument, Value):
        raise Undecided("an integral is not of a kind that the checker can evaluate")
    x = enclose(base.argument, precision)
    return (
        _polygamma(int(base.kind[3:]), x, precision) if base.kind[:3] == "psi" else _FUNCTIONS[base.kind](x, precision)
    )


class _Blurred(Exception):
    """An interval is too wide to go on with."""


def side(x: Interval) -> int:
    """The sign of every point of the interval, or 0 if it contains 0."""
    return 1 if libmp.mpf_sign(x[0]) > 0 else -1 if libmp.mpf_sign(x[1]) < 0 else 0


def _magnitude(x: Any) -> float:
    """About log₂|x|."""
    if x in (libmp.finf, libmp.fninf, libmp.fnan):
        raise _Blurred
    return int(x[2] + x[3]) if x[1] else float("-inf")


def _size(x: Interval) -> float:
    return max(_magnitude(x[0]), _magnitude(x[1]))


def _width(x: Interval) -> float:
    return _magnitude(libmp.mpf_sub(x[1], x[0], 30))


def _bounded(x: Interval) -> Interval:
    if _size(x) > 2 * MOST_PRECISION // 3:
        raise Undecided("a number is too large to evaluate")
    if _width(x) > -8:
        raise _Blurred
    return x


def _exp(x: Interval, precision: int) -> Interval:
    return libmpi.mpi_exp(_bounded(x), precision)


def _log(x: Interval, precision: int) -> Interval:
    if side(x) < 0:
        raise Undefined("the logarithm of a negative number")
    if not side(x):
        raise _Blurred
    return libmpi.mpi_log(x, precision)


def _gamma(x: Interval, precision: int) -> Interval:
    if side(_bounded(x)) <= 0 and _size(x) > 7:
        raise Undecided("a gamma argument is too far below zero")
    return libmpi.mpi_gamma(x, precision)


def _widened(x: Interval, accuracy: int, precision: int) -> Interval:
    size = libmp.mpf_add(libmpi.mpi_abs(x)[1], libmp.fone, 30, "c")
    error = libmp.mpf_shift(size, -accuracy)
    return libmpi.mpi_add(x, (libmp.mpf_neg(error), error), precision)


def _polygamma(order: int, x: Interval, precision: int) -> Interval:
    if side(x) <= 0 or order > 50:
        raise Undecided("a polygamma value is out of the checker's reach")
    # Each polygamma function is monotonic on the positive axis.
    ends = [libmp.mpf_psi(order, end, precision + 30) for end in x]
    return _widened((ends[order % 2], ends[1 - order % 2]), precision, precision)


_FUNCTIONS: dict[str, Any] = {
    "base": lambda x, precision: x,
    "estimate": lambda x, precision: _widened(x, ESTIMATE_BITS, precision),
    "exp": _exp,
    "log": _log,
    "gamma": _gamma,
    "sin": lambda x, precision: libmpi.mpi_sin(_bounded(x), precision),
}


def _enclosures(value: Value, precision: int) -> Iterator[tuple[Interval, int]]:
    """Ever tighter enclosures, up to the limit of precision."""
    while precision <= MOST_PRECISION:
        try:
            interval = enclose(value, precision)
            _size(interval)
            yield interval, precision
        except _Blurred:
            pass
        precision *= 2


def _sums(value: Value) -> Iterator[Exact]:
    """The value, and each value inside its atoms."""
    if isinstance(value, Exact):
        yield value
        for base in {base for monomial in value.terms for base, _ in monomial}:
            if isinstance(base.argument, Exact):
                yield from _sums(base.argument)


def _precision_to_tell(value: Exact) -> int:
    """Enough bits that the smallest term of each sum, and the last digit of each number, shows."""
    spread, length = 0.0, 0
    for part in _sums(value):
        sizes = []
        for monomial, scale in part.terms.items():
            term = next(_enclosures(Exact({monomial: scale}), 64), None) if len(part.terms) > 1 else None
            sizes += [_size(term[0])] if term and side(term[0]) else []
            numbers = [scale, *(x for a, e in monomial for x in (e, a.argument) if isinstance(x, int | Fraction))]
            length = max(length, *map(bits, numbers))
        spread = max(spread, max(sizes, default=0) - min(sizes, default=0))
    wanted = 128 + int(min(spread, MOST_PRECISION)) + min(length + 32, 700)
    return wanted + -wanted % 64  # a round number, so that enclosures are shared


def sign(value: Value) -> int:
    """The sign. It is 0 if the value can't be told from 0 at a precision that shows all its terms."""
    if not isinstance(value, Exact):
        return (value > 0) - (value < 0)
    if plainly_positive(value):
        return 1
    rough = next(_enclosures(value, 64), None)
    if rough and side(rough[0]):
        return side(rough[0])
    for interval, _ in _enclosures(value, _precision_to_tell(value)):
        return side(interval)
    raise Undecided("two values are too close to tell apart")


def approximate(value: Value, accuracy: int = 70, precision: int = 128) -> Any:
    """An mpmath number with `accuracy` correct bits; or 0, if the value is 0 to four times that."""
    for interval, used in _enclosures(value, precision):
        if side(interval) and _width(interval) < _size(interval) - accuracy:
            return mp.make_mpf(libmpi.mpi_mid(interval, used))
        if not side(interval) and used >= 2 * precision and (_width(interval) < -4 * accuracy or not sign(value)):
            return mp.make_mpf(libmp.fzero)
    raise Undecided("a value could not be computed accurately enough")
