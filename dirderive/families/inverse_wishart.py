"""InverseWishart(ν, Ψ): the law of X⁻¹, where X is Wishart(ν, Ψ⁻¹)."""

from fractions import Fraction

from dirderive.families import domains
from dirderive.families.family import Conjugate, Family, Form, Parameter, Statistic, Textbook
from dirderive.families.wishart import mean_log_determinant
from dirderive.numeric import functions as numbers
from dirderive.numeric import matrices
from dirderive.numeric.exact import Value, minus, product, scaled, total
from dirderive.numeric.matrices import Array, Matrix
from dirderive.terms.build import exp, lt
from dirderive.terms.matrices import determinant, multigamma, trace
from dirderive.terms.nodes import Loop, Num, Term


def kernel(x: Term, nu: Term, scale: Term, label: Loop) -> Term:
    return determinant(x, (nu + label.high + 1) / -2) * exp(trace(scale, 1 / x) / -2)


def normaliser(nu: Term, scale: Term, label: Loop) -> Term:
    return Num(2) ** (nu * label.high / 2) * determinant(scale, nu / -2) * multigamma(label.high, nu / 2)


def textbook_density(x: Matrix, nu: Value, scale: Matrix) -> Value:
    half = scaled(nu, Fraction(1, 2))
    above = (
        numbers.power(scaled(scale.determinant, Fraction(1, 2**x.size)), half),
        numbers.exp(scaled(matrices.trace(scale, x.inverse), Fraction(-1, 2))),
    )
    below = numbers.power(x.determinant, total((half, Fraction(x.size + 1, 2)))), numbers.multigamma(x.size, half)
    return numbers.quotient(product(above), product(below))


def textbook_mean(nu: Value, scale: Matrix) -> Array:
    return matrices.multiple(scale, numbers.power(minus(nu, scale.size + 1), -1))


FAMILY = Family(
    "InverseWishart",
    (Parameter("df", domains.POSITIVE, "nu"), Parameter("scale", domains.DEFINITE, "Psi")),
    domains.DEFINITE,
    kernel=kernel,
    normaliser=normaliser,
    conjugate=Conjugate(
        (Statistic(Form.LOG, Fraction(-1, 2)), Statistic(Form.RECIPROCAL, Fraction(-1, 2))),
        lambda power, scatter, label: (power - label.high - 1, scatter),
    ),
    mean=lambda nu, scale, label: scale / (nu - label.high - 1),
    mean_needs=lambda nu, scale, label: [lt(label.high + 1, nu)],
    needs=lambda nu, scale, label: [lt(label.high - 1, nu)],
    aliases=("InvWishart",),
    symbol=r"\mathcal{IW}",
    draw="inverse_of(draw_scatter(rng, {0}, {1}))",
    textbook=Textbook(
        textbook_density,
        textbook_mean,
        expected={
            Form.LOG: lambda nu, scale: scaled(mean_log_determinant(nu, scale.inverse), -1),
            Form.RECIPROCAL: lambda nu, scale: matrices.multiple(scale.inverse, nu),
        },
    ),
)
