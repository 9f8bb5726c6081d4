"""The integral of a smooth function over an interval, from its values alone.

The interval is stretched over the whole line, where a power at an end becomes an exponential tail. The trapezoidal rule
is then laid around the peak, and its step is halved until the sum settles.
"""

from collections.abc import Callable
from itertools import count

from flint import arb

from dirderive.numeric.exact import Undecided, Undefined, Value
from dirderive.numeric.intervals import Ball, ball_of, with_error, working_at

Function = Callable[[Ball], Ball]
_PRECISION = 160
_SETTLED, _NEGLIGIBLE, _CLAIMED = 56, 85, 68  # in bits
_FAR = 600.0  # out on the stretched line, where the tails have their final form
_FARTHEST = 30_000.0
_MOST_HALVINGS = 7
_UNSETTLED = "an integral could not be computed accurately enough"


def quadrature(f: Function, low: Value | None, high: Value | None) -> Value:
    """An end of None is infinite."""
    with working_at(_PRECISION):
        g = _stretched(f, low, high)
        _require_tails(g)
        centre = _peak(g)
        return _trapezoids(g, centre, _width(g, centre))


def _stretched(f: Function, low: Value | None, high: Value | None) -> Function:
    def g(u: Ball) -> Ball:
        if low is None and high is None:
            return f(u)
        if abs(u) > _FARTHEST:
            raise Undecided(_UNSETTLED)
        # Close to an end, its distance from x must survive a subtraction.
        with working_at(_PRECISION + 64 * int(abs(float(u)) / 40)):
            gap = u.exp()
            if high is None:
                return f(ball_of(low or 0) + gap) * gap
            if low is None:
                return f(ball_of(high) - gap) * gap
            length = ball_of(high) - ball_of(low)
            return f(ball_of(low) + length * gap / (1 + gap)) * length * gap / (1 + gap) ** 2

    def finite(u: Ball) -> Ball:
        if not (value := g(u)).is_finite():
            raise Undefined("an integrand has no value somewhere, or grows without bound")
        return value

    return finite if low is not None or high is not None else _with_long_tails(finite)


def _with_long_tails(f: Function) -> Function:
    """On the whole line, x = sinh u makes a power into an exponential tail too."""
    return lambda u: f(u.sinh()) * u.cosh()


def _height(g: Function, u: float) -> Ball:
    return g(arb(u)).abs_upper()


def _require_tails(g: Function) -> None:
    for far in (_FAR, -_FAR):
        nearer, farther = _height(g, far), _height(g, 1.5 * far)
        if farther > 0 and not farther < nearer * 0.99:
            raise Undefined("an integral diverges, or converges too slowly to tell")


def _peak(g: Function) -> float:
    """Where |g| is greatest. The search stops once the function is flat across the bracket."""
    grid = [-_FAR, -60, -14, -6, -2.7, -1.1, 0.1, 1.2, 2.9, 6, 14, 60, _FAR]
    heights = [_height(g, u) for u in grid]
    place = max(range(1, len(grid) - 1), key=lambda n: heights[n])
    left, centre, right = zip(grid[place - 1 : place + 2], heights[place - 1 : place + 2], strict=True)
    for _ in range(80):
        if min(left[1], right[1]) >= centre[1] / 2:
            break
        is_right = right[0] - centre[0] > centre[0] - left[0]
        u = centre[0] + 0.38 * ((right if is_right else left)[0] - centre[0])
        probe = u, _height(g, u)
        if probe[1] > centre[1]:
            left, centre, right = (centre, probe, right) if is_right else (left, probe, centre)
        else:
            left, right = (left, probe) if is_right else (probe, right)
    return float(centre[0])


def _width(g: Function, centre: float) -> float:
    top, width = _height(g, centre), 1.0
    while width > 1e-12 and min(_height(g, centre - width), _height(g, centre + width)) < top / 50:
        width /= 3
    return width


def _trapezoids(g: Function, centre: float, width: float) -> Value:
    def at(t: float) -> Ball:
        return g(centre + width * arb(t).sinh()) * arb(t).cosh() * width

    step = 0.25
    values = [at(0)]
    ends = [_walk_out(at, side * step, values) for side in (-1, 1)]
    total, size = sum(values, arb(0)) * step, sum(map(abs, values), arb(0)) * step
    change = size
    for _ in range(_MOST_HALVINGS):
        middles = [ends[0] + (place + 0.5) * step for place in range(round((ends[1] - ends[0]) / step))]
        step /= 2
        before, total = total, total / 2 + sum(map(at, middles), arb(0)) * step
        earlier, change = change, abs(total - before).abs_upper()
        # For a smooth function each halving doubles the digits. At a kink it adds only a few.
        bits = _SETTLED if change < earlier / 2**20 else _CLAIMED
        if not change > (size / 2**bits).abs_upper():
            return with_error(total, size / 2**_CLAIMED)
    raise Undecided(_UNSETTLED)


def _walk_out(at: Callable[[float], Ball], step: float, values: list[Ball]) -> float:
    """Add the values at each step until two in a row are negligible. Returns where that is."""
    largest = max(value.abs_upper() for value in values)
    for place in count(1):
        values.append(at(place * step))
        largest = max(largest, values[-1].abs_upper())
        if place > 4 and all(value.abs_upper() <= largest / 2**_NEGLIGIBLE for value in values[-2:]):
            break
        if place > 200:
            raise Undecided(_UNSETTLED)
    return place * step
