"""NegativeBinomial(r, p): the failures before the r-th success. The number r need not be whole."""

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric import functions as numbers
from dirderive.numeric.exact import Value, minus, product, total
from dirderive.terms.build import gamma, lt
from dirderive.terms.nodes import ONE, ZERO, Call, Term


def kernel(x: Term, r: Term, p: Term) -> Term:
    return gamma(x + r) / (gamma(r) * Call("factorial", x)) * p**r * (1 - p) ** x


def textbook_density(x: Value, r: Value, p: Value) -> Value:
    orders = numbers.binomial(total((x, r, -1)), x) if x != 0 else 1
    return product((orders, numbers.power(p, r), numbers.power(minus(1, p), x)))


FAMILY = Family(
    "NegativeBinomial",
    (Parameter("r", domains.POSITIVE), Parameter("p", domains.PROBABILITY)),
    domains.COUNTS,
    kernel=kernel,
    needs=lambda r, p: [lt(0, p)],
    aliases=("NegBinomial", "NegBin"),
    symbol="NB",
    certain=lambda r, p: ZERO if p == ONE else None,
    draw="rng.poisson(rng.standard_gamma({0}) * (1 - {1}) / {1})",
    textbook=Textbook(textbook_density),
)
