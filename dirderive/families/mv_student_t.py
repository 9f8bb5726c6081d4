"""Student's t for a vector, with ν degrees of freedom, a location, and a scale matrix."""

from fractions import Fraction

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.families.squares import student_shape
from dirderive.numeric import functions as numbers
from dirderive.numeric import matrices
from dirderive.numeric.exact import Value, minus, product, scaled, total
from dirderive.numeric.matrices import Array, Matrix
from dirderive.terms.build import gamma, lt
from dirderive.terms.matrices import determinant, quadratic, rank, sizes_in
from dirderive.terms.nodes import HALF, PI, Loop, Term, reduced


def kernel(x: Term, nu: Term, location: Term, scale: Term, label: Loop) -> Term:
    return (1 + quadratic(x - location, 1 / scale) / nu) ** ((nu + label.high) / -2)


def normaliser(nu: Term, location: Term, scale: Term, label: Loop) -> Term:
    gammas = gamma(nu / 2) / gamma((nu + label.high) / 2)
    return (PI * nu) ** (label.high / 2) * determinant(scale, HALF) * gammas


def textbook_density(x: Array, nu: Value, location: Array, scale: Matrix) -> Value:
    half, extra = scaled(nu, Fraction(1, 2)), reduced(Fraction(scale.size, 2))
    distance = matrices.quadratic(matrices.difference(x, location), scale.inverse)
    volume = product((numbers.power(product((nu, numbers.PI)), scale.size), scale.determinant))
    tail = numbers.power(total((1, numbers.quotient(distance, nu))), minus(-extra, half))
    return product((numbers.rising(half, extra), numbers.power(volume, Fraction(-1, 2)), tail))


def recognise(density: Term, x: Term) -> tuple[Term, ...] | None:
    return student_shape(density, x, sizes_in(x)[0]) if rank(x) else None


FAMILY = Family(
    "MvStudentT",
    (Parameter("df", domains.POSITIVE), Parameter("location", domains.VECTORS), Parameter("scale", domains.DEFINITE)),
    domains.VECTORS,
    kernel=kernel,
    normaliser=normaliser,
    mean=lambda nu, location, scale, label: location,
    mean_needs=lambda nu, location, scale, label: [lt(1, nu)],
    symbol="St",
    recognise=recognise,
    is_drawn=False,
    textbook=Textbook(textbook_density, mean=lambda nu, location, scale: location),
)
