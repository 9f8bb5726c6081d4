"""Squared distances of many points from a few centres, each under a metric of its own."""

import numpy as np

from dirderive.sampling.runtime.arithmetic import Numbers, compiled

BLOCK = 64  # points that are worked on side by side


@compiled
def squared_distances(points: Numbers, centres: Numbers, factors: Numbers, low: int, found: Numbers) -> None:
    """found[i, k] = |F[k]·(x[i] − m[k])|², for a lower triangular F[k]."""
    size = points.shape[1]
    columns, gaps = np.zeros((size, BLOCK)), np.zeros((size, BLOCK))
    row, total = np.zeros(BLOCK), np.zeros(BLOCK)
    for first in range(0, len(points), BLOCK):
        count = min(BLOCK, len(points) - first)
        for i in range(count):
            for a in range(1, size):
                columns[a, i] = points[first + i, a]
        for k in range(low, len(centres)):
            total[:] = 0
            for a in range(1, size):
                centre = centres[k, a]
                for i in range(BLOCK):
                    gaps[a, i] = columns[a, i] - centre
                _combine(factors[k, a], gaps, a, row)
                for i in range(BLOCK):
                    total[i] += row[i] * row[i]
            for i in range(count):
                found[first + i, k] = total[i]


@compiled
def _combine(weights: Numbers, gaps: Numbers, count: int, row: Numbers) -> None:
    """row = Σ weights[b]·gaps[b] for b up to the count. Four at a time, so that the row is seldom written."""
    for i in range(BLOCK):
        row[i] = 0
    for b in range(1, count - 2, 4):
        w0, w1, w2, w3 = weights[b], weights[b + 1], weights[b + 2], weights[b + 3]
        for i in range(BLOCK):
            row[i] += w0 * gaps[b, i] + w1 * gaps[b + 1, i] + w2 * gaps[b + 2, i] + w3 * gaps[b + 3, i]
    for b in range(count - count % 4 + 1, count + 1):
        weight = weights[b]
        for i in range(BLOCK):
            row[i] += weight * gaps[b, i]


def as_rows(table: Numbers) -> Numbers:
    return table.reshape(-1, table.shape[-1])
