"""Pareto(minimum, shape): a number above the minimum, with a tail that falls like a power."""

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric import functions as numbers
from dirderive.numeric.exact import Value, minus, product


def textbook_density(x: Value, minimum: Value, shape: Value) -> Value:
    if numbers.sign(minus(x, minimum)) < 0:
        return 0
    return numbers.quotient(product((shape, numbers.power(numbers.quotient(minimum, x), shape))), x)


FAMILY = Family(
    "Pareto",
    (Parameter("minimum", domains.POSITIVE), Parameter("shape", domains.POSITIVE)),
    domains.NONNEGATIVE,
    kernel=lambda x, minimum, shape: shape / x * (x / minimum) ** -shape,
    bounds=lambda minimum, shape: (minimum, None),
    draw="{0} * math.exp(rng.standard_exponential() / {1})",
    textbook=Textbook(textbook_density),
)
