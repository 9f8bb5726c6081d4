"""Where a function of one variable is 0 or changes sign, found from its values alone."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from fractions import Fraction
from functools import cmp_to_key
from itertools import pairwise
from math import ceil, floor

from dirderive.numeric.exact import Exact, Undecided, Undefined, Value, minus, scaled, total
from dirderive.numeric.functions import as_number, quotient, sign
from dirderive.terms.nodes import Rational, reduced

Function = Callable[[Value], Value]
_MOST_DEGREE = 12
_GRID: tuple[Rational, ...] = (0, Fraction(1, 100), Fraction(1, 2), 1, 2, 3, 5, 10, 30, 100, 1000, 10**4, 10**6)


def crossings(f: Function, integer: bool, marks: Iterable[Rational], reach: Rational) -> list[Value]:
    """All the roots of a polynomial, exactly. Of any other function, those that a scan through the marks finds."""
    with suppress(Undefined, Undecided):
        if (roots := _polynomial_roots(f)) is not None:
            return roots
    near = [x for x in (*_GRID, *marks) if -reach <= x <= reach and (isinstance(x, int) or not integer)]
    grid = sorted({x * side for x in near for side in (1, -1)})
    signs = [(x, found) for x in grid if (found := _sign_at(f, x)) is not None]
    zeros = [x for x, found in signs if found == 0][:4]
    changes = [(a, b) for (a, first), (b, second) in pairwise(signs) if first * second < 0]
    return [*zeros, *(_bisected(f, a, b, integer) for a, b in changes[:6])]


def _polynomial_roots(f: Function) -> list[Value] | None:
    """By Newton's forward differences at 1, 2, 3, …. None if they do not die out."""
    leading: list[Value] = []  # f(1), Δf(1), Δ²f(1), …
    diagonal: list[Value] = []
    for x in range(1, _MOST_DEGREE + 4):
        newest = [f(x)]
        for earlier in diagonal:
            newest.append(minus(newest[-1], earlier))
        diagonal = newest
        leading.append(diagonal[-1])
        if len(leading) > 3 and leading[-2:] == [0, 0]:
            break
        if x > 3 and any(isinstance(difference, Exact) for difference in leading):
            return None
    else:
        return None
    if all(difference == 0 for difference in leading[2:]):
        return [minus(1, quotient(leading[0], leading[1]))] if leading[1] != 0 else None
    from dirderive.numeric.intervals import real_roots

    return real_roots(_coefficients([d for d in leading if not isinstance(d, Exact)]))


def _coefficients(differences: list[Rational]) -> list[Rational]:
    """Σ Δᵏf(1)·C(x − 1, k) in powers of x, by Horner's rule."""
    result: list[Rational] = []
    for k, difference in reversed(list(enumerate(differences))):
        times_x = [difference * (k + 1), *result]
        result = [Fraction(a - (k + 1) * b, k + 1) for a, b in zip(times_x, [*result, 0], strict=True)]
    return result


def _sign_at(f: Function, x: Rational) -> int | None:
    try:
        return sign(f(reduced(x)))
    except (Undefined, Undecided):
        return None


def _bisected(f: Function, low: Rational, high: Rational, integer: bool) -> Rational:
    """A root between two points of opposite sign; exact if it is a simple fraction."""
    at_low = _sign_at(f, low)
    for _ in range(45):
        middle = (low + high) // 2 if integer else Fraction(low + high, 2)
        found = _sign_at(f, middle)
        if not found or middle == low:
            return reduced(middle)
        low, high = (middle, high) if found == at_low else (low, middle)
    return reduced(Fraction(low).limit_denominator(10**5))


def around(roots: Iterable[Value], integer: bool) -> list[Value]:
    """Each root, and a value in each stretch that the roots mark off."""
    ordered = sorted(set(roots), key=cmp_to_key(_compare))
    near = [Fraction(float(as_number(root))) if isinstance(root, Exact) else root for root in ordered]
    if integer:
        return [*sorted({n for x in near for n in (ceil(x) - 1, floor(x), floor(x) + 1)})]
    if not ordered:
        return []
    between = [scaled(total((a, a, b)), Fraction(1, 3)) for a, b in pairwise(map(_simpler, near, ordered))]
    return [reduced(floor(near[0]) - Fraction(2, 7)), *ordered, *between, reduced(ceil(near[-1]) + Fraction(2, 7))]


def _simpler(near: Rational, root: Value) -> Value:
    return Fraction(near).limit_denominator(10**9) if isinstance(root, Exact) else root


def _compare(a: Value, b: Value) -> int:
    return sign(minus(a, b))
