"""The generated samplers draw from the right distribution."""

import math
from collections import Counter
from itertools import product

import mpmath as mp
import numpy as np
import pytest
from frequencies import (
    assert_frequencies,
    assert_rises,
    built_in_case,
    built_in_property,
    franchise_chance,
    partition,
    partitions,
    sampler_property,
    seating_chance,
    visits,
    words_chance,
)

import dirderive as dd
from dirderive.sampling.loading import loaded

SWEEPS = 12_000


@pytest.mark.parametrize(
    ("name", "kernel"),
    [("lda", "listed"), ("labelled-lda", "batched"), ("hmm", None), ("dp-mv-gaussian-mixture", None)],
)
def test_frequencies(name, kernel):
    """scripts/soak.py runs every built-in, and random models, with each kernel."""
    built_in_property(name, kernel, SWEEPS)


def test_a_batch_with_one_word_in_several_groups():
    words = [[1, 2], [1, 1], [1], [2]]
    weights = {
        z: words_chance((1, 1, 2, 2, 3, 4), z, 0.3, 2) * words_chance(z, (1, 2, 1, 1, 1, 2), 0.2, 2)
        for z in product((1, 2), repeat=6)
    }
    fit = dd.fit("lda", {"w": words, "K": 2, "alpha": 0.3, "beta": 0.2}, kernel="batched")
    assert_frequencies(visits(fit, ["z"], 4 * SWEEPS), weights, slowness=12)


def test_a_block_whose_arrays_start_at_different_places():
    model = """s[t] ~ Bernoulli(0.3) for t in 2..T
    z[1] ~ Uniform(1..2)
    z[t] ~ Uniform(1..2) if s[t] else z[t-1] for t in 2..T
    y[t] ~ Bernoulli(0.9 if z[t] == 1 else 0.2) for t in 1..T"""
    weights = {(1, 1): 0.85 * 0.9 * 0.1, (1, 2): 0.15 * 0.9 * 0.8, (2, 1): 0.15 * 0.2 * 0.1, (2, 2): 0.85 * 0.2 * 0.8}
    assert_frequencies(visits(dd.fit(model, {"y": [1, 0]}), ["z"], SWEEPS), weights, slowness=10)


@pytest.mark.parametrize("seed", [20, 119])
def test_a_random_model(seed):
    sampler_property(seed)


def test_a_planted_error_is_seen():
    data, names, weights = built_in_case("crp")
    fit = dd.fit("crp", data, sweeps=0, kernel="plain")
    wrong = fit.source.replace("alpha / (", "1.2 * alpha / (", 1)
    assert "1.2 * alpha" in wrong
    fit._module = loaded(wrong)
    with pytest.raises(AssertionError):
        assert_frequencies(visits(fit, names, SWEEPS, partition), weights)


def mean_of(fit, name, sweeps=SWEEPS):
    return fit.sweep(sweeps).trace[name][100:].mean()


def posterior_mean(density, low=0, high=mp.inf):
    return float(mp.quad(lambda x: x * density(x), [low, high]) / mp.quad(density, [low, high]))


def test_a_concentration_by_auxiliary_variables_and_a_discount_by_slices():
    labels = [1, 1, 2, 1, 3, 2, 1]
    fit = dd.fit("alpha ~ Gamma(2, 1)\nz[i] ~ CRP(alpha) for i in 1..N", {"z": labels})
    assert "draw_fraction" in fit.source
    assert mean_of(fit, "alpha") == pytest.approx(
        posterior_mean(lambda a: a * mp.exp(-a) * seating_chance([4, 2, 1], a)), rel=0.04
    )
    fit = dd.fit("d ~ Beta(1, 1)\nz[i] ~ CRP(1, d) for i in 1..N", {"z": labels})
    assert mean_of(fit, "d", 3000) == pytest.approx(
        posterior_mean(lambda d: seating_chance([4, 2, 1], 1, d), 0, 1), rel=0.06
    )


def test_a_hierarchy_with_a_random_concentration():
    model = """gamma ~ Gamma(2, 2)
    beta ~ GEM(gamma)
    theta[d] ~ DP(1.5, beta) for d in 1..D
    phi[k] ~ Dirichlet(0.4, V) for k in 1..oo
    z[d,i] ~ Categorical(theta[d]) for d in 1..D, i in 1..N[d]
    w[d,i] ~ Categorical(phi[z[d,i]]) for d in 1..D, i in 1..N[d]"""
    grid = np.arange(0.01, 12, 0.02)
    weights = {
        z: (grid * np.exp(-2 * grid) * franchise_chance([z[:2], z[2:]], 1.5, grid)).sum()
        * words_chance(z, (1, 2, 1, 1), 0.4, 2)
        for z in partitions(4)
    }
    assert_frequencies(visits(dd.fit(model, {"w": [[1, 2], [1, 1]]}), ["z"], SWEEPS, partition), weights, slowness=8)


def test_a_pair_that_is_not_conjugate_together_with_a_missing_number():
    model = "mu ~ Normal(1, var=2)\ntau ~ Gamma(3, 2)\nx[i] ~ Normal(mu, precision=tau) for i in 1..N"
    known = np.array([0.3, 2.9, -1.0])
    fit = dd.fit(model, {"x": [0.3, None, 2.9, -1.0]})

    def density(tau):
        covariance = 2 + np.eye(3) / float(tau)
        square = (known - 1) @ np.linalg.solve(covariance, known - 1)
        return tau**2 * mp.exp(-2 * tau - square / 2) / math.sqrt(np.linalg.det(covariance))

    assert mean_of(fit, "tau") == pytest.approx(posterior_mean(density, 1e-6, 30), rel=0.03)
    assert fit.state["x"][::2] == [0.3, 2.9]


@pytest.mark.parametrize("kernel", ["listed", "batched"])
def test_the_kept_counts_equal_a_recount(kernel):
    sizes = {"D": 40, "N": [25] * 40, "K": 11, "V": 60, "alpha": 0.3, "beta": 0.1}
    fit = dd.fit("lda", sizes | {"w": dd.simulate("lda", sizes)["w"]}, sweeps=1000, kernel=kernel)
    urns, state = fit._state.urns_of_z, fit.state
    counts = Counter(pair for row in zip(state["w"], state["z"], strict=True) for pair in zip(*row, strict=True))
    if kernel == "batched":
        kept = {(v, k + 1): n for (v, k), n in np.ndenumerate(urns.counts) if n}
    else:
        rows = enumerate(zip(urns.starts, urns.lengths, strict=True))
        kept = {(v, k + 1): n for v, (start, length) in rows for k, n in urns.pairs[start : start + length]}
    assert kept == counts
    assert list(urns.totals) == [sum(row.count(k) for row in state["z"]) for k in range(1, 12)]
    assert_rises(fit)
