"""Geometric(p): the failures before the first success."""

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric import functions as numbers
from dirderive.numeric.exact import minus, product
from dirderive.terms.build import lt
from dirderive.terms.nodes import ONE, ZERO

FAMILY = Family(
    "Geometric",
    (Parameter("p", domains.PROBABILITY),),
    domains.COUNTS,
    kernel=lambda x, p: p * (1 - p) ** x,
    needs=lambda p: [lt(0, p)],
    certain=lambda p: ZERO if p == ONE else None,
    draw="rng.geometric({0}) - 1",
    textbook=Textbook(lambda x, p: product((numbers.power(minus(1, p), x), p))),
)
