"""MvNormal(mean, cov=S), or with precision=. The page shows the covariance."""

from fractions import Fraction

from dirderive.families import domains
from dirderive.families.family import Conjugate, Family, Form, Parameter, Statistic, Textbook
from dirderive.families.squares import gaussian_shape
from dirderive.numeric import functions as numbers
from dirderive.numeric import matrices
from dirderive.numeric.exact import Value, product, scaled
from dirderive.numeric.matrices import Array, Matrix
from dirderive.terms.build import exp
from dirderive.terms.matrices import determinant, entry_of, quadratic, rank
from dirderive.terms.nodes import HALF, TWO_PI, Loop, Term


def normaliser(mean: Term, covariance: Term, label: Loop) -> Term:
    return TWO_PI ** (label.high / 2) * determinant(covariance, HALF)


def textbook_density(x: Array, mean: Array, covariance: Matrix) -> Value:
    distance = matrices.quadratic(matrices.difference(x, mean), covariance.inverse)
    volume = product((numbers.power(scaled(numbers.PI, 2), covariance.size), covariance.determinant))
    return product((numbers.power(volume, Fraction(-1, 2)), numbers.exp(scaled(distance, Fraction(-1, 2)))))


def kalman_step(prior: list[Array], x: Matrix, noise: Matrix) -> Value:
    mean, covariance = prior
    spread = matrices.added((covariance, noise))
    gain = covariance @ spread.inverse
    prior[:] = matrices.added((mean, gain @ matrices.difference(x, mean))), gain @ noise
    return textbook_density(x, mean, spread)


def recognise(density: Term, x: Term) -> tuple[Term, ...] | None:
    return gaussian_shape(density, x) if rank(x) else None


FAMILY = Family(
    "MvNormal",
    (Parameter("mean", domains.VECTORS, "m"), Parameter("cov", domains.DEFINITE, "Lambda")),
    domains.VECTORS,
    kernel=lambda x, mean, covariance, label: exp(quadratic(x - mean, 1 / covariance) / -2),
    normaliser=normaliser,
    conjugate=Conjugate((Statistic(Form.SQUARE),), lambda centre, precision, label: (centre, 1 / precision)),
    mean=lambda mean, covariance, label: mean,
    covariance=lambda i, j, mean, covariance, label: entry_of(covariance, i, j),
    spellings={"precision": lambda precision: 1 / precision},
    needs_keyword=True,
    aliases=("MultivariateNormal", "MVN"),
    symbol=r"\mathcal{N}",
    recognise=recognise,
    draw="draw_vector(rng, {0}, {1})",
    textbook=Textbook(
        textbook_density,
        mean=lambda mean, covariance: mean,
        expected={Form.SQUARE: lambda mean, covariance: covariance},
        one_step={"MvNormal": kalman_step},
        spellings={"precision": matrices.inverse},
    ),
)
