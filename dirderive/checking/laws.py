"""The named distributions, as a textbook gives them."""

from collections.abc import Callable, Sequence

from dirderive.numeric.exact import Undefined, Value, minus, product, scaled, total
from dirderive.numeric.functions import binomial, exp, gamma, power, quotient, reciprocal_gamma, sign


def dirichlet(weights: Sequence[Value], x: Sequence[Value]) -> Value:
    if len(weights) != len(x):
        raise Undefined("a Dirichlet and its variable differ in size")
    factors = (quotient(power(share, minus(a, 1)), gamma(a)) for a, share in zip(weights, x, strict=True))
    return product((gamma(total(weights)), *factors))


def _beta(a: Value, b: Value, x: Value) -> Value:
    return dirichlet((a, b), (x, minus(1, x)))


def _gamma(shape: Value, rate: Value, x: Value) -> Value:
    kernel = power(x, minus(shape, 1)), exp(scaled(product((rate, x)), -1))
    return quotient(product((power(rate, shape), *kernel)), gamma(shape))


def _poisson(rate: Value, count: Value) -> Value:
    return product((power(rate, count), exp(scaled(rate, -1)), reciprocal_gamma(total((count, 1)))))


def _binomial(trials: Value, chance: Value, count: Value) -> Value:
    if sign(minus(trials, count)) < 0:
        return 0
    return product((binomial(trials, count), power(chance, count), power(minus(1, chance), minus(trials, count))))


# The laws of one number. Each takes its parameters, and then the point.
LAWS: dict[str, Callable[..., Value]] = {"Beta": _beta, "Gamma": _gamma, "Poisson": _poisson, "Binomial": _binomial}
