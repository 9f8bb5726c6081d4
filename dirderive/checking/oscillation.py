"""The parts of a formula that never settle. No number of sample points can confirm a limit that has one."""

from fractions import Fraction

from dirderive.kernel.chain import Approach
from dirderive.numeric.evaluate import World
from dirderive.numeric.exact import Undecided, Undefined, minus, scaled, total
from dirderive.numeric.functions import sign
from dirderive.numeric.intervals import approximate
from dirderive.terms.build import le, linear_in, lt, subterms
from dirderive.terms.nodes import Term, powers


def oscillating(term: Term, approach: Approach, nearby: World, integer: bool) -> Term | None:
    """A part that goes on swinging near the limit. It may take any value between the points that were tried."""
    name = approach.variable.name

    def tends_to_infinity(x: Term, signs: tuple[int, ...]) -> bool:
        return name in x.free and sign(nearby(x)) in signs and not _settles(x, approach, nearby)

    def alternates_plainly(exponent: Term) -> bool:
        line = linear_in(exponent, approach.variable)
        return integer and line is not None  # the points are of both parities

    for node in subterms(term):
        try:
            if node.head in ("sin", "cos"):
                swings = name in node.free and not _settles(node.parts[0], approach, nearby)
            elif node.head in ("gamma", "factorial", "polygamma", "harmonic", "beta"):
                swings = any(tends_to_infinity(x, (-1,)) for x in node.parts)
            elif node.head in ("binomial", "rf", "ff"):
                swings = tends_to_infinity(node.parts[1], (1, -1)) and not nearby(_gammas_positive(node))
            else:
                moving = ((b, e) for b, e in powers(node)[1].items() if name in e.free)
                swings = any(sign(nearby(b)) < 0 and not alternates_plainly(e) for b, e in moving)
        except (Undefined, Undecided):  # it stands inside a loop
            swings = node.head in ("sin", "cos")
        if swings:
            return node
    return None


def _settles(term: Term, approach: Approach, nearby: World) -> bool:
    """Whether the term hardly moves when the variable goes 10⁶ times further."""
    name = approach.variable.name
    now = nearby.scalars[name]
    if "oo" in approach.point.heads:
        further = scaled(now, 10**6)
    else:
        point = nearby(approach.point)
        further = total((point, scaled(minus(now, point), Fraction(1, 10**6))))
    move = minus(nearby.but({name: further})(term), nearby(term))
    return bool(abs(approximate(move, 20)) < 1e-6)


def _gammas_positive(run: Term) -> Term:
    x, n = run.parts
    return lt(0, x) * lt(0, x + n) if run.head == "rf" else le(0, x) * le(n, x)
