"""Normal(mean, var=v), or with sd= or precision=. The page shows the variance."""

from fractions import Fraction

from dirderive.families import domains
from dirderive.families.family import Conjugate, Family, Form, Parameter, Statistic, Textbook
from dirderive.families.squares import gaussian_shape
from dirderive.numeric import functions as numbers
from dirderive.numeric.exact import Value, minus, product, scaled, total
from dirderive.terms.build import distributed, exp
from dirderive.terms.matrices import rank, square
from dirderive.terms.nodes import HALF, TWO_PI, Term


def textbook_density(x: Value, mean: Value, variance: Value) -> Value:
    deviation = minus(x, mean)
    exponent = numbers.quotient(product((deviation, deviation)), scaled(variance, -2))
    return product((numbers.power(product((2, numbers.PI, variance)), Fraction(-1, 2)), numbers.exp(exponent)))


def kalman_step(prior: list[Value], x: Value, noise: Value) -> Value:
    mean, variance = prior
    spread = total((variance, noise))
    gain = numbers.quotient(variance, spread)
    prior[:] = total((mean, product((gain, minus(x, mean))))), product((gain, noise))
    return textbook_density(x, mean, spread)


def recognise(density: Term, x: Term) -> tuple[Term, ...] | None:
    return gaussian_shape(density, x) if not rank(x) else None


FAMILY = Family(
    "Normal",
    (Parameter("mean", domains.REAL, "m"), Parameter("var", domains.POSITIVE, "lambda")),
    domains.REAL,
    kernel=lambda x, mean, variance: exp(square(x - mean, 1 / variance) / -2),
    normaliser=lambda mean, variance: TWO_PI**HALF * distributed(variance, HALF),
    conjugate=Conjugate((Statistic(Form.SQUARE),), lambda centre, precision: (centre, 1 / precision)),
    mean=lambda mean, variance: mean,
    spellings={"sd": lambda sd: sd**2, "precision": lambda precision: 1 / precision},
    needs_keyword=True,
    aliases=("Gaussian",),
    symbol=r"\mathcal{N}",
    recognise=recognise,
    draw="{0} + math.sqrt({1}) * rng.standard_normal()",
    textbook=Textbook(
        textbook_density,
        mean=lambda mean, variance: mean,
        expected={Form.SQUARE: lambda mean, variance: variance},
        one_step={"Normal": kalman_step},
        spellings={"sd": lambda sd: product((sd, sd)), "precision": lambda precision: numbers.power(precision, -1)},
    ),
)
