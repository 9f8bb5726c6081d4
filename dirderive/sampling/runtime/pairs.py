"""Labels whose chances are proportional to exp(A[g, k] + B[k, v]), where A belongs to a Dirichlet for each group g.

Entries with the same group and word have the same chances, so each such pair is visited once. The exponentials are
taken of the two tables, and the chances themselves are never stored.
"""

import math
from typing import Any

import numpy as np

from dirderive.sampling.runtime.arithmetic import Numbers, compiled
from dirderive.sampling.runtime.ascent import digamma, normalise
from dirderive.sampling.runtime.data import State

# A smaller weight is left out. That matters only if all the products are small, and they are then taken in logarithms.
LEAST_LOG_WEIGHT, LEAST_TOTAL = -230.0, 1e-80
FAINT, SETTLED = np.float32(1e-14), 0.05  # in a proposal: a weight that counts for nothing, and a change that ends it


def distinct_pairs(groups: Numbers, words: Numbers, group_count: int) -> State:
    """A group of 0 marks a place that is no entry."""
    width, is_entry = int(words.max(initial=0)) + 1, groups > 0
    keys, counts = np.unique(groups[is_entry].astype(np.int64) * width + words[is_entry], return_counts=True)
    starts = np.searchsorted(keys, np.arange(group_count + 1) * width)
    return State(starts=starts, words=(keys % width).astype(np.int32), counts=counts.astype(np.float64))


def fit_groups(
    pairs: State,
    prior: Numbers,
    weights: Numbers,
    word_logs: Numbers,
    in_group: Numbers,
    of_word: Numbers,
    rounds: int,
    is_afresh: bool,
) -> float:
    """Update each group's Dirichlet `weights` so many times, and count. Returns the entropy of the labels.

    `word_logs` is B, and `of_word` its counts, each with the word for its first subscript. Rounds from a fresh start
    only propose weights, which the bound then judges, so they may be rough.
    """
    logs, chances = _shifted(word_logs)
    own = pairs.starts, pairs.words, pairs.counts, prior, weights
    if is_afresh:
        _propose(*own, chances.astype(np.float32), rounds)
    totals = np.zeros(chances.shape)
    entropy = _fit_groups(*own, logs, chances, in_group, totals, 0 if is_afresh else rounds)
    of_word[:, 1:] = totals
    return float(entropy - np.vdot(totals, logs))


@compiled
def _propose(
    starts: Numbers, words: Numbers, counts: Numbers, prior: Numbers, weights: Numbers, chances: Numbers, rounds: int
) -> None:
    """In single precision, with a row for each label. A label whose weight in the group has died away is dropped."""
    size, longest = chances.shape[1], 0
    for group in range(1, len(starts) - 1):
        longest = max(longest, starts[group + 1] - starts[group])
    rows, shares = np.empty((size, longest + 8), np.float32), np.empty(longest, np.float32)
    alive, factors = np.empty(size, np.uint32), np.empty(size, np.float32)
    for group in range(1, len(starts) - 1):
        first, length, living = starts[group], starts[group + 1] - starts[group], size
        for place in range(length):
            for k in range(size):
                rows[k, place] = max(chances[words[first + place], k], FAINT)
        for k in range(size):
            alive[k], factors[k] = k, 1
        for _ in range(rounds):
            _shares(rows, alive, living, factors, counts[first : first + length], shares)
            change, kept = 0.0, 0
            for k in alive[:living]:
                total = np.float32(0)
                for place in range(length):
                    total += rows[k, place] * shares[place]
                weight = prior[group, k + 1] + total * factors[k]
                change += abs(weight - weights[group, k + 1])
                weights[group, k + 1], factors[k] = weight, _exp_digamma(weight)
                if factors[k] > FAINT:
                    alive[kept], kept = k, kept + 1
            living = kept
            if change < SETTLED:
                break


@compiled
def _shares(rows: Numbers, alive: Numbers, living: int, factors: Numbers, counts: Numbers, shares: Numbers) -> None:
    """Each word's count, over its total weight."""
    length = len(counts)
    for place in range(length):
        shares[place] = FAINT * FAINT
    for n in range(0, living - 3, 4):
        a, b, c, d = alive[n], alive[n + 1], alive[n + 2], alive[n + 3]
        fa, fb, fc, fd = factors[a], factors[b], factors[c], factors[d]
        for place in range(length):
            shares[place] += fa * rows[a, place] + fb * rows[b, place] + fc * rows[c, place] + fd * rows[d, place]
    for k in alive[living - living % 4 : living]:
        factor = factors[k]
        for place in range(length):
            shares[place] += factor * rows[k, place]
    for place in range(length):
        shares[place] = np.float32(counts[place]) / shares[place]


@compiled
def _exp_digamma(x: float) -> float:
    """To four digits: two steps of the recurrence, and then exp ψ(y + ½) ≈ y + 1/(24y)."""
    return (x + 1.5 + 1 / (24 * x + 36)) * math.exp(-(2 * x + 1) / (x * x + x)) if x > 0.02 else 0.0


@compiled
def _shifted(word_logs: Numbers) -> tuple[Any, Any]:
    """Each row less its greatest entry, and the exponentials of that. Their labels count from 0."""
    shape = word_logs.shape[0], word_logs.shape[1] - 1
    logs, chances = np.empty(shape), np.empty(shape)
    for first in range(0, shape[0], 16):  # a few words at a time, as the table may be stored by label
        for k in range(shape[1]):
            for word in range(first, min(first + 16, shape[0])):
                logs[word, k] = word_logs[word, k + 1]
    for word in range(shape[0]):
        _exponentials(logs[word], chances[word])
    return logs, chances


@compiled
def _exponentials(logs: Numbers, chances: Numbers) -> None:
    largest = -math.inf
    for k in range(len(logs)):
        largest = max(largest, logs[k])
    for k in range(len(logs)):
        logs[k] -= largest
        chances[k] = math.exp(logs[k]) if logs[k] > LEAST_LOG_WEIGHT else 0.0


@compiled
def _fit_groups(
    starts: Numbers,
    words: Numbers,
    counts: Numbers,
    prior: Numbers,
    weights: Numbers,
    word_logs: Numbers,
    word_chances: Numbers,
    in_group: Numbers,
    of_word: Numbers,
    rounds: int,
) -> float:
    size, entropy = word_logs.shape[1], 0.0
    logs, chances, sums, direct = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for group in range(1, len(starts) - 1):
        for turn in range(rounds + 1):
            for k in range(size):
                logs[k], sums[k], direct[k] = digamma(weights[group, k + 1]), 0.0, 0.0
            _exponentials(logs, chances)
            for place in range(starts[group], starts[group + 1]):
                word, count, total = words[place], counts[place], 0.0
                for k in range(size):
                    total += chances[k] * word_chances[word, k]
                if total < LEAST_TOTAL:
                    entropy += _in_logarithms(logs, word_logs[word], count, direct, of_word[word], turn == rounds)
                    continue
                share = count / total
                for k in range(size):
                    sums[k] += share * word_chances[word, k]
                if turn == rounds:
                    entropy += count * math.log(total)
                    for k in range(size):
                        of_word[word, k] += share * chances[k] * word_chances[word, k]
            for k in range(size):
                in_group[group, k + 1] = chances[k] * sums[k] + direct[k]
                if turn < rounds:
                    weights[group, k + 1] = prior[group, k + 1] + in_group[group, k + 1]
        for k in range(size):
            entropy -= in_group[group, k + 1] * logs[k]
    return entropy


@compiled
def _in_logarithms(
    group_logs: Numbers, word_logs: Numbers, count: float, in_group: Numbers, of_word: Numbers, is_last: bool
) -> float:
    """One pair, the slow way. In the last round it returns the pair's part of the sum of log totals."""
    size = len(group_logs)
    logs, chances = np.empty(size), np.empty(size)
    for k in range(size):
        logs[k] = group_logs[k] + word_logs[k]
    log_total = normalise(logs, chances, 0, size - 1)
    for k in range(size):
        in_group[k] += count * chances[k]
        of_word[k] += count * chances[k] * is_last
        log_total += chances[k] * logs[k]
    return count * log_total * is_last
