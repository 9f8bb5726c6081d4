"""Compiled helpers for weights: special functions, matrices, and picking a value."""

import math
from typing import Any

import numpy as np
from numba import njit

Numbers = Any  # a NumPy array; as in the formulas, its entries are counted from 1
# Sums may be taken in any order, but infinities must survive: the logarithm of a weight of 0 is one.
compiled = njit(cache=globals().get("CACHE", False), error_model="numpy", fastmath={"reassoc", "contract", "arcp"})
STRIDE = np.uint64(0x9E3779B97F4A7C15)


def next_seed(rng: Any) -> Any:
    return np.uint64(rng.bit_generator.random_raw())


@compiled
def uniform(counter: Any) -> float:
    """A number in [0, 1), by the SplitMix generator. Add STRIDE to the counter for the next."""
    bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@compiled
def power(base: float, exponent: float) -> float:
    if exponent == 0 or exponent == 1:
        return base if exponent else 1.0
    return math.pow(base, exponent)


@compiled
def times_log(count: float, logarithm: float) -> float:
    """The logarithm of a power, in which 0⁰ is 1."""
    return count * logarithm if count != 0 else 0.0


@compiled
def log_rising(x: float, n: float) -> float:
    """log Γ(x + n) − log Γ(x), also for x = 0."""
    if n == 0:
        return 0.0
    if x == 0:
        return -math.inf
    return math.log(x) if n == 1 else math.lgamma(x + n) - math.lgamma(x)


@compiled
def times(product: float, scale: float, x: float) -> tuple[float, float]:
    """Multiply product·exp(scale) by x. Only an extreme x needs a logarithm."""
    return (product * x, scale) if 1e-100 < x < 1e100 else (product, scale + math.log(x))


@compiled
def times_rising(product: float, scale: float, x: float, n: float) -> tuple[float, float]:
    """Multiply product·exp(scale) by a rising factorial. A short one needs no logarithm."""
    if n == 1:
        return times(product, scale, x)
    if n > 6 or n != int(n) or not 1e-100 < x < 1e30:
        return product, scale + log_rising(x, n)
    for step in range(int(n)):
        product *= x + step
    return product, scale


@compiled
def whiten(matrix: Numbers, size: int) -> None:
    """Replace a positive definite M by the triangular F with FᵀF = M⁻¹. The corner [0, 0] gets log |M|."""
    determinant = 0.0
    for i in range(1, size + 1):
        for j in range(1, i + 1):
            rest = matrix[i, j]
            for k in range(1, j):
                rest -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = rest * matrix[j, j] if j < i else 1 / math.sqrt(rest)
        determinant -= 2 * math.log(matrix[i, i])
    for i in range(1, size + 1):
        for j in range(1, i):
            rest = 0.0
            for k in range(j, i):
                rest -= matrix[i, k] * matrix[k, j]
            matrix[i, j], matrix[j, i] = rest * matrix[i, i], 0.0
    matrix[0, 0] = determinant


@compiled
def pick(weights: Numbers, count: int, first: int, chance: float) -> int:
    """A place below `count`, in proportion to the weights. It tries `first` first, and stays there if all are 0."""
    total = 0.0
    for place in range(count):
        total += weights[place]
    left, chosen = chance * total - weights[first], first
    if left >= 0:
        for place in range(count):
            if place != first and weights[place] > 0:
                left, chosen = left - weights[place], place
                if left < 0:
                    break
    return chosen


@compiled
def from_logs(logs: Numbers, weights: Numbers, count: int) -> None:
    """The largest weight becomes 1. One that could not change their sum is left at 0."""
    largest = -math.inf
    for place in range(count):
        if logs[place] > largest:
            largest = logs[place]
    for place in range(count):
        weights[place] = math.exp(logs[place] - largest) if logs[place] - largest > -45 else 0.0
