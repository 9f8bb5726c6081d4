"""Exponential(rate), or Exponential(scale=1/rate)."""

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric import functions as numbers
from dirderive.numeric.exact import Value, product, scaled
from dirderive.terms.build import exp


def textbook_density(x: Value, rate: Value) -> Value:
    return product((rate, numbers.exp(scaled(product((rate, x)), -1))))


FAMILY = Family(
    "Exponential",
    (Parameter("rate", domains.POSITIVE),),
    domains.NONNEGATIVE,
    kernel=lambda x, rate: rate * exp(-rate * x),
    spellings={"scale": lambda scale: 1 / scale},
    symbol="Exp",
    draw="positive(rng.standard_exponential() / {0})",
    textbook=Textbook(textbook_density, spellings={"scale": lambda scale: numbers.power(scale, -1)}),
)
