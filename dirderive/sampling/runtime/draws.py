"""Compiled draws that NumPy's generator does not offer inside numba."""

import math
from typing import Any

import numpy as np

from dirderive.sampling.runtime.arithmetic import Numbers, compiled, whiten
from dirderive.sampling.runtime.data import BadData

TINY = 1e-300  # a positive variable never rounds to 0


@compiled
def positive(x: float) -> float:
    return min(max(x, TINY), 1 / TINY)


@compiled
def log_of_gamma_draw(rng: Any, shape: float) -> float:
    """For a small shape the draw itself would underflow."""
    return math.log(rng.standard_gamma(shape + 1.0)) + math.log(1 - rng.random()) / shape


@compiled
def draw_fraction(rng: Any, a: float, b: float) -> float:
    odds = math.exp(log_of_gamma_draw(rng, b) - log_of_gamma_draw(rng, a))
    return min(positive(1 / (1 + odds)), 1 - 2.0**-53)


@compiled
def draw_shares(rng: Any, weights: Numbers) -> Numbers:
    """A weight of 0 gets a share of 0."""
    shares, largest, total = np.zeros(len(weights)), -math.inf, 0.0
    for label in range(1, len(weights)):
        if weights[label] > 0:
            shares[label] = log_of_gamma_draw(rng, weights[label])
            largest = max(largest, shares[label])
    for label in range(1, len(weights)):
        if weights[label] > 0:
            shares[label] = math.exp(shares[label] - largest)
            total += shares[label]
    for label in range(1, len(weights)):
        if weights[label] > 0:
            shares[label] = positive(shares[label] / total)
    return shares


@compiled
def draw_label(rng: Any, weights: Numbers) -> int:
    total = 0.0
    for label in range(1, len(weights)):
        total += weights[label]
    left, chosen = rng.random() * total, 1
    for label in range(1, len(weights)):
        if weights[label] > 0 and left >= 0:
            left, chosen = left - weights[label], label
    return chosen


@compiled
def draw_by_totals(rng: Any, totals: Numbers) -> int:
    """A label from the running totals of its weights, by bisection."""
    point, low, high = rng.random() * totals[-1], 1, len(totals) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if point < totals[middle] else (middle + 1, high)
    return low


@compiled
def draw_counts(rng: Any, trials: int, chances: Numbers) -> Numbers:
    counts, left = np.zeros(len(chances)), 0.0
    for label in range(1, len(chances)):
        left += chances[label]
    for label in range(1, len(chances)):
        if trials > 0 and chances[label] > 0:
            share = chances[label] / left
            counts[label] = trials if share > 1 - 1e-12 else rng.binomial(trials, share)
            trials, left = trials - int(counts[label]), left - chances[label]
    return counts


@compiled
def draw_tables(rng: Any, customers: int, concentration: float) -> int:
    tables = min(int(customers), 1)
    for seated in range(1, int(customers)):
        tables += rng.random() * (concentration + seated) < concentration
    return tables


@compiled
def draw_vector(rng: Any, mean: Numbers, covariance: Numbers) -> Numbers:
    """Solve F·y = noise, for the F that whitens the covariance."""
    size, deviation = len(mean) - 1, np.zeros(len(mean))
    whiten(covariance, size)
    for i in range(1, size + 1):
        rest = rng.standard_normal()
        for j in range(1, i):
            rest -= covariance[i, j] * deviation[j]
        deviation[i] = rest / covariance[i, i]
    for i in range(1, size + 1):
        deviation[i] += mean[i]
    return deviation


@compiled
def inverse_of(matrix: Numbers) -> Numbers:
    size, inverse = len(matrix) - 1, np.zeros(matrix.shape)
    whiten(matrix, size)
    for i in range(1, size + 1):
        for j in range(1, size + 1):
            for k in range(max(i, j), size + 1):
                inverse[i, j] += matrix[k, i] * matrix[k, j]
    return inverse


@compiled
def draw_scatter(rng: Any, degrees: float, inverse_scale: Numbers) -> Numbers:
    """A Wishart matrix, by Bartlett's decomposition."""
    size, root, scatter = len(inverse_scale) - 1, np.zeros(inverse_scale.shape), np.zeros(inverse_scale.shape)
    whiten(inverse_scale, size)
    for k in range(1, size + 1):
        for j in range(1, k + 1):
            noise = (
                rng.standard_normal() if j < k else math.sqrt(2 * positive(rng.standard_gamma((degrees - k + 1) / 2)))
            )
            for i in range(1, k + 1):
                root[i, j] += inverse_scale[k, i] * noise
    for i in range(1, size + 1):
        for j in range(1, size + 1):
            for k in range(1, size + 1):
                scatter[i, j] += root[i, k] * root[j, k]
    return scatter


@compiled
def break_stick(weights: Numbers, label: int, fraction: float) -> None:
    """Give the label its fraction of the weight in the last place, which stands for all the unused labels."""
    weights[label] = positive(weights[-1] * fraction)
    weights[-1] = positive(weights[-1] * (1 - fraction))


@compiled
def draw_seats(rng: Any, customers: int, concentration: float, discount: float) -> Numbers:
    """Each customer's table in a restaurant. The entry [0] is for counting those that have been handed out."""
    seats, joiners, tables = np.zeros(customers + 1, np.int64), np.zeros(customers, np.int64), 0
    for seated in range(customers):
        # A table of n has the weight n − 1 for those who joined it, and 1 − discount for the one who opened it.
        point, joined = rng.random() * (concentration + seated), seated - tables
        if seated == 0 or point >= seated - discount * tables:
            tables += 1
            seats[seated + 1] = tables
        else:
            opener = min(int((point - joined) / (1 - discount)) + 1, tables)
            seats[seated + 1] = joiners[joined] = joiners[int(point)] if point < joined else opener
    return seats


@compiled
def next_seat(seats: Numbers) -> int:
    seats[0] += 1
    return int(seats[seats[0]])


def draw_sticks(rng: Any, concentration: float) -> Numbers:
    """Sticks are broken until what is left is lost in rounding."""
    sticks, left = [0.0], 1.0
    while left > 1e-16:
        if len(sticks) > 10**6:
            raise BadData(f"a concentration of {concentration:g} needs over a million labels")
        sticks.append(max(left * rng.beta(1, concentration), TINY))
        left -= sticks[-1]
    return np.array(sticks)
