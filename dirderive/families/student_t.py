"""Student's t with ν degrees of freedom, a location, and a squared scale."""

from fractions import Fraction

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.families.squares import student_shape
from dirderive.numeric import functions as numbers
from dirderive.numeric.exact import Value, minus, product, scaled, total
from dirderive.terms.build import gamma, lt
from dirderive.terms.matrices import rank
from dirderive.terms.nodes import HALF, ONE, PI, Term


def textbook_density(x: Value, nu: Value, location: Value, scale: Value) -> Value:
    deviation, half = minus(x, location), scaled(nu, Fraction(1, 2))
    spread = product((nu, scale))
    base = total((1, numbers.quotient(product((deviation, deviation)), spread)))
    below = numbers.power(spread, Fraction(1, 2)), numbers.beta(half, Fraction(1, 2))
    return numbers.quotient(numbers.power(base, minus(Fraction(-1, 2), half)), product(below))


def recognise(density: Term, x: Term) -> tuple[Term, ...] | None:
    return student_shape(density, x, ONE) if not rank(x) else None


FAMILY = Family(
    "StudentT",
    (Parameter("df", domains.POSITIVE), Parameter("location", domains.REAL), Parameter("scale", domains.POSITIVE)),
    domains.REAL,
    kernel=lambda x, nu, location, scale: (1 + (x - location) ** 2 / (nu * scale)) ** ((nu + 1) / -2),
    normaliser=lambda nu, location, scale: (PI * nu * scale) ** HALF * gamma(nu / 2) / gamma((nu + 1) / 2),
    mean=lambda nu, location, scale: location,
    mean_needs=lambda nu, location, scale: [lt(1, nu)],
    symbol="St",
    recognise=recognise,
    is_drawn=False,
    draw="{1} + math.sqrt({2}) * rng.standard_t({0})",
    textbook=Textbook(textbook_density, mean=lambda nu, location, scale: location),
)
