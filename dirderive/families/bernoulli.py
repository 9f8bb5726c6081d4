"""Bernoulli(p): 1 with probability p, and else 0."""

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric import functions as numbers
from dirderive.numeric.exact import Value, minus, total
from dirderive.terms.nodes import ONE, ZERO


def polya_urn(prior: list[Value], x: int) -> Value:
    """The first parameter counts the balls that stand for a 1."""
    colour = 1 - x
    chance = numbers.quotient(prior[colour], total(prior))
    prior[colour] = total((prior[colour], 1))
    return chance


FAMILY = Family(
    "Bernoulli",
    (Parameter("p", domains.PROBABILITY),),
    domains.BINARY,
    kernel=lambda x, p: p**x * (1 - p) ** (1 - x),
    certain=lambda p: p if p in (ZERO, ONE) else None,
    draw="rng.random() < {0}",
    textbook=Textbook(lambda x, p: p if x else minus(1, p), one_step={"Beta": polya_urn}),
)
