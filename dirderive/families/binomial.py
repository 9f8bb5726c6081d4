"""Binomial(n, p): the successes in n trials."""

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric import functions as numbers
from dirderive.numeric.exact import Value, minus, product
from dirderive.terms.nodes import ONE, ZERO, Call


def textbook_density(x: Value, n: Value, p: Value) -> Value:
    failures = minus(n, x)
    if numbers.sign(failures) < 0:
        return 0
    return product((numbers.binomial(n, x), numbers.power(p, x), numbers.power(minus(1, p), failures)))


FAMILY = Family(
    "Binomial",
    (Parameter("n", domains.COUNTS), Parameter("p", domains.PROBABILITY)),
    domains.COUNTS,
    kernel=lambda x, n, p: Call("binomial", n, x) * p**x * (1 - p) ** (n - x),
    bounds=lambda n, p: (ZERO, n),
    certain=lambda n, p: n * p if p in (ZERO, ONE) else None,
    draw="rng.binomial(int({0}), {1})",
    textbook=Textbook(textbook_density),
)
