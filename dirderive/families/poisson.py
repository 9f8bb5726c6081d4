"""Poisson(rate)."""

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric import functions as numbers
from dirderive.numeric.exact import Value, product, scaled, total
from dirderive.terms.build import distributed, exp
from dirderive.terms.nodes import ZERO, Call


def textbook_density(x: Value, rate: Value) -> Value:
    return product((numbers.power(rate, x), numbers.exp(scaled(rate, -1)), numbers.reciprocal_gamma(total((x, 1)))))


def negative_binomial(prior: list[Value], x: Value) -> Value:
    shape, rate = prior
    prior[:] = total((shape, x)), total((rate, 1))
    ways = numbers.quotient(numbers.rising(shape, x), numbers.rising(1, x))
    return product(
        (ways, numbers.power(numbers.quotient(rate, prior[1]), shape), numbers.power(prior[1], scaled(x, -1)))
    )


FAMILY = Family(
    "Poisson",
    (Parameter("rate", domains.NONNEGATIVE),),
    domains.COUNTS,
    kernel=lambda x, rate: distributed(rate, x) * exp(-rate) / Call("factorial", x),
    certain=lambda rate: ZERO if rate == ZERO else None,
    draw="rng.poisson({0})",
    textbook=Textbook(textbook_density, one_step={"Gamma": negative_binomial}),
)
