"""Wishart(ν, W), on positive definite matrices, with mean νW."""

from fractions import Fraction

from dirderive.families import domains
from dirderive.families.family import Conjugate, Family, Form, Parameter, Statistic, Textbook
from dirderive.numeric import functions as numbers
from dirderive.numeric import matrices
from dirderive.numeric.exact import Value, minus, product, scaled, total
from dirderive.numeric.matrices import Matrix
from dirderive.terms.build import exp, lt
from dirderive.terms.matrices import determinant, multigamma, trace
from dirderive.terms.nodes import Loop, Num, Term


def kernel(x: Term, nu: Term, scale: Term, label: Loop) -> Term:
    return determinant(x, (nu - label.high - 1) / 2) * exp(trace(1 / scale, x) / -2)


def normaliser(nu: Term, scale: Term, label: Loop) -> Term:
    return Num(2) ** (nu * label.high / 2) * determinant(scale, nu / 2) * multigamma(label.high, nu / 2)


def textbook_density(x: Matrix, nu: Value, scale: Matrix) -> Value:
    half = scaled(nu, Fraction(1, 2))
    above = (
        numbers.power(x.determinant, minus(half, Fraction(x.size + 1, 2))),
        numbers.exp(scaled(matrices.trace(scale.inverse, x), Fraction(-1, 2))),
    )
    below = numbers.power(2**x.size * scale.determinant, half), numbers.multigamma(x.size, half)
    return numbers.quotient(product(above), product(below))


def mean_log_determinant(nu: Value, scale: Matrix) -> Value:
    """By Bartlett's decomposition, |X|/|W| is a product of χ² variables."""
    halves = (scaled(minus(nu, step), Fraction(1, 2)) for step in range(scale.size))
    return total((*(numbers.polygamma(0, half) for half in halves), numbers.log(2**scale.size * scale.determinant)))


FAMILY = Family(
    "Wishart",
    (Parameter("df", domains.POSITIVE, "nu"), Parameter("scale", domains.DEFINITE, "W")),
    domains.DEFINITE,
    kernel=kernel,
    normaliser=normaliser,
    conjugate=Conjugate(
        (Statistic(Form.LOG, Fraction(1, 2)), Statistic(Form.LINEAR, Fraction(-1, 2))),
        lambda power, scatter, label: (power + label.high + 1, 1 / scatter),
    ),
    mean=lambda nu, scale, label: nu * scale,
    needs=lambda nu, scale, label: [lt(label.high - 1, nu)],
    symbol=r"\mathcal{W}",
    draw="draw_scatter(rng, {0}, inverse_of({1}))",
    textbook=Textbook(
        textbook_density, mean=lambda nu, scale: matrices.multiple(scale, nu), expected={Form.LOG: mean_log_determinant}
    ),
)
