"""Multinomial(n, p): how often each label comes up in n trials."""

from math import factorial, prod

from dirderive.families import binomial, domains
from dirderive.families.distribution import Distribution
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric import functions as numbers
from dirderive.numeric.exact import Value, product
from dirderive.terms.build import eq
from dirderive.terms.matrices import component
from dirderive.terms.nodes import Call, Loop, Term, big


def kernel(x: Term, n: Term, p: Term, label: Loop) -> Term:
    count = component(x, label.index)
    orders = Call("factorial", n) / big("prod", Call("factorial", count), label)
    return orders * big("prod", component(p, label.index) ** count, label)


def textbook_density(x: list[int], n: int, p: list[Value]) -> Value:
    if sum(x) != n:
        return 0
    return product((factorial(n) // prod(map(factorial, x)), *map(numbers.power, p, x)))


FAMILY = Family(
    "Multinomial",
    (Parameter("trials", domains.COUNTS), Parameter("probabilities", domains.SIMPLEX)),
    domains.COUNT_VECTORS,
    kernel=kernel,
    mean=lambda n, p, label: n * p,
    covariance=lambda i, j, n, p, label: n * component(p, i) * (eq(i, j) - component(p, j)),
    marginal=lambda i, n, p, label: Distribution(binomial.FAMILY, (n, component(p, i))),
    total=lambda n, p, label: n,
    aliases=("Mult",),
    symbol="Mult",
    draw="draw_counts(rng, int({0}), {1})",
    textbook=Textbook(textbook_density),
)
