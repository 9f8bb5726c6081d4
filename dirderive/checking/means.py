"""The mean of a formula in one number, by quadrature or by summing."""

from fractions import Fraction
from functools import lru_cache

from dirderive.checking.laws import LOG_OF_ZERO, parameters_in
from dirderive.checking.seating import seating_oracle
from dirderive.families.distribution import Distribution
from dirderive.numeric.evaluate import Scalars, World
from dirderive.numeric.exact import Undecided, Value, total
from dirderive.numeric.functions import agree
from dirderive.terms.build import log, subterms, transform, ungroup
from dirderive.terms.nodes import LOG_ZERO, ONE, E, Num, Term, Var, add, powers


def formula_oracle(node: Term, world: World) -> Value:
    """The statements that need no model."""
    if node.head == "named":
        return world(node.parts[1])
    if node == LOG_ZERO:
        return LOG_OF_ZERO
    if node.head != "mean-under":
        return seating_oracle(node, world)
    body, x, law = node.parts
    assert isinstance(x, Var)
    for named in (law, *(part.parts[0] for part in subterms(body) if part.head == "law")):
        _require_textbook_density(Distribution.of(named), x, world)
    average = _average(node)
    if any(key.endswith("[]") for key in average.free):
        return world(average)
    return _value(average, tuple((name, world.scalars[name]) for name in sorted(average.free)))


@lru_cache(maxsize=256)
def _value(average: Term, names: tuple[tuple[str, Value], ...]) -> Value:
    """The same mean stands in several lines."""
    return World(Scalars(names))(average)


@lru_cache(maxsize=64)
def _average(node: Term) -> Term:
    def written_out(part: Term) -> Term:
        is_log_density = part.head == "log" and part.parts[0].head == "law"
        return _log_density(Distribution.of(part.parts[0].parts[0]), part.parts[0].parts[1]) if is_log_density else part

    body, x, law = node.parts
    assert isinstance(x, Var)
    return Distribution.of(law).average(transform(body, written_out), x)


def _log_density(law: Distribution, x: Term) -> Term:
    """Factor by factor, as a density far out in its tail is too small to take the logarithm of."""
    scale, factors = powers(ungroup(law.density(x)))
    return add(log(Num(scale)), *(n * (ONE if base == E else log(base)) for base, n in factors.items()))


def _require_textbook_density(law: Distribution, x: Var, world: World) -> None:
    """Quadrature needs the density as a formula, so that formula is first held against the textbook's numbers."""
    low, high = law.bounds
    start = 0 if low is None else world(low)
    if law.family.support.is_whole:
        points = [start, total((start, 3)) if high is None else world(high)]
    else:
        points = [total((start, Fraction(2, 7))), total((start, Fraction(3, 5)))]
    for point in points:
        expected = law.family.textbook.density(point, *parameters_in(law.term, world))
        if not agree(world.but({x.name: point})(law.density(x)), expected):
            raise Undecided(f"the formula for the density of a {law.family.name} is not the textbook's")
