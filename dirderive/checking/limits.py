"""A claimed limit, against the values at 10^10, 10^20, 10^40, … or as near a finite point."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import Any

from dirderive.checking.evaluate import World, chosen_case
from dirderive.checking.exact import Undecided, Value, minus, scaled, total
from dirderive.checking.functions import sign
from dirderive.checking.intervals import approximate
from dirderive.kernel.chain import Approach
from dirderive.terms.build import subterms
from dirderive.terms.nodes import INFINITY, ONE, Term, bits, substitute, summands

_MOST_DIGITS = 700


def infinite_sign(term: Term, world: World) -> int:
    """±1 if the term is ±∞ in this world, else 0."""
    term = chosen_case(term, world)
    return sign(world(substitute(term, {INFINITY: ONE}))) if "oo" in term.heads else 0


def limit_gap(term: Term, claim: Term, approach: Approach, world: World, integer: bool) -> tuple[Value, Value] | None:
    """None if the term tends to the claim; if it clearly does not, a point far out and the value there."""
    infinite = infinite_sign(claim, world)
    target = 0 if infinite else world(chosen_case(claim, world))
    for side in approach.sides:
        errors: list[Any] = []
        moves: list[Any] = []
        previous: Value = 0
        for digits, point in _points(term, approach, side, world, integer):
            value = world.but({approach.variable.name: point})(term)
            precision = 7 * digits + 100
            errors.append(approximate(minus(value, target), 20, precision))
            if len(errors) > 1:
                move = errors[-1] - errors[-2]
                # Once the values settle, their difference needs more digits than each has alone.
                settled = abs(move) < abs(errors[-1]) / 1000
                moves.append(approximate(minus(value, previous), 20, precision) if settled else move)
            previous = value
            if len(errors) >= 3 and (holds := _judge(errors, moves, infinite)) is not None:
                if not holds:
                    return point, value
                break
        else:
            raise Undecided("the values converge too slowly to confirm or refute the limit")
    return None


def _points(term: Term, approach: Approach, side: int, world: World, integer: bool) -> Iterator[tuple[int, Value]]:
    """Ever nearer points, starting well beyond every number in the term."""
    numbers = [c for node in subterms(term) for c in summands(node).values()]
    numbers += [value for name in term.free if isinstance(value := world.scalars.get(name), int | Fraction)]
    digits = 10 + max(map(bits, numbers), default=0) // 2
    direction = infinite_sign(approach.point, world)
    for turn in range(8):
        if digits > _MOST_DIGITS:
            return
        # Off the round numbers, and of both parities, so that an oscillation shows.
        far = 10**digits + (turn if integer else Fraction(2 * turn + 1, 17))
        yield (digits, scaled(far, direction) if direction else total((world(approach.point), side / Fraction(far))))
        digits *= 2


def _judge(errors: list[Any], moves: list[Any], infinite: int) -> bool | None:
    """True or False once the values leave no doubt."""
    sizes = [abs(error) for error in errors]
    settled = abs(moves[-1]) <= abs(moves[-2]) / 10**6
    steady = moves[-1] * moves[-2] > 0 and abs(moves[-1]) >= abs(moves[-2]) * 0.999
    diverging = steady and errors[-1] * moves[-1] > 0
    exploding = diverging and sizes[-1] > 1000 * sizes[-2]
    # A logarithm doubles from each point to the next; a small power starts out looking like one.
    creeping = diverging and len(errors) >= 6 and all(b >= 1.5 * a for a, b in pairwise(sizes[-3:]))
    if infinite:
        if diverging and moves[-1] * infinite > 0 and (exploding or len(errors) >= 4):
            return True
        return False if settled or exploding or creeping else None
    if sizes[-1] <= abs(moves[-1]) / 10**9 and sizes[-1] <= sizes[-2] <= sizes[-3]:
        return True
    swinging = sizes[-1] > 1000 * sizes[-2] > 10**6 * sizes[-3] > 10**6
    if swinging or (settled and sizes[-1] > 10**6 * abs(moves[-1])) or exploding or creeping:
        return False
    if len(errors) >= 6 and sizes[-1] < sizes[-2] < sizes[-3] and abs(moves[-1]) < abs(moves[-2]):
        # Aitken's extrapolation is exact for an error like 1/log c, which halves at each point.
        extrapolated = errors[-1] - moves[-1] ** 2 / (moves[-1] - moves[-2])
        if 20 * min(abs(extrapolated), sizes[-1]) <= abs(moves[-1]):
            return True
    return None
