import math
import subprocess
import sys

import numpy as np
import pytest

from dirderive.testing import assert_conditional, assert_identity, assert_limit


def test_identities_and_limits():
    assert_identity("gamma(a + 1)", "a*gamma(a)")
    assert_limit("(1 + a/c)**c", "c", "exp(a)")
    assert_limit("gamma(x)*x", "x", 1, to=0)
    assert_limit("gamma(c)", "c", "oo")
    with pytest.raises(AssertionError, match="at a = 1, the left side is 1 and the right side is 2"):
        assert_identity("gamma(a + 1)", "(a + 1)*gamma(a)", assume=["a > 0"])
    with pytest.raises(AssertionError, match="unknown"):
        assert_identity("log(-a)", "1", assume=["a > 0"])
    for formula, wrong in [("p**c", "0"), ("1/c", "10**(-50)"), ("sin(c)", "0"), ("log(c)", "100"), ("1/c", "oo")]:
        with pytest.raises(AssertionError):
            assert_limit(formula, "c", wrong, assume=["0 < p <= 1"])


def test_a_failure_is_shown_in_the_users_frame(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "from dirderive.testing import *\ndef test_it():\n    assert_identity('x', '2*x')\n"
    )
    output = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert "test_mine.py:3: AssertionError" in output and "testing.py" not in output


def lda(data, at, size="V"):
    """NumPy, counting from 0, in logs."""
    documents, words = np.zeros((data["D"], data["K"])), np.zeros((data["K"], data["V"]))
    for d, (topics, tokens) in enumerate(zip(data["z"], data["w"], strict=True)):
        for i, (k, w) in enumerate(zip(topics, tokens, strict=True)):
            if (d, i) != at:
                documents[d, k] += 1
                words[k, w] += 1
    word = words[:, data["w"][at[0]][at[1]]] + data["beta"]
    return np.log(documents[at[0]] + data["alpha"]) + np.log(word) - np.log(words.sum(1) + data[size] * data["beta"])


def biterm(data, at, correction=1):
    others = [row for b, row in enumerate(zip(data["z"], data["u"], data["w"], strict=True), 1) if b != at[0]]
    u, w, beta, weights = data["u"][at[0] - 1], data["w"][at[0] - 1], data["beta"], {}
    for k in range(1, data["K"] + 1):
        words = [word for z, *pair in others if z == k for word in pair]
        total = len(words) + data["V"] * beta
        both = (words.count(u) + beta) * (words.count(w) + beta + correction * (u == w)) / (total * (total + 1))
        weights[k] = (len(words) / 2 + data["alpha"]) * both
    return weights


def hmm(data, at, mistaken=False):
    z, x, t, a, weights = data["z"], data["x"], at[0] - 1, data["alpha"], []
    moves = [(z[s - 1], z[s]) for s in range(1, len(z)) if t not in (s, s - 1)]
    for k in range(1, data["K"] + 1):
        seen = [x[s] for s in range(len(z)) if s != t and z[s] == k]
        weight = (seen.count(x[t]) + data["beta"]) / (len(seen) + data["V"] * data["beta"])
        weight *= moves.count((z[t - 1], k)) + a if t else 1
        if t + 1 < len(z):
            stays = t > 0 and z[t - 1] == k
            weight *= moves.count((k, z[t + 1])) + a + ((stays or mistaken) and k == z[t + 1])
            weight /= sum(start == k for start, _ in moves) + data["K"] * a + stays
        weights.append(weight)
    return weights


def one_topic(data, at, step=1):
    own, weights = data["w"][at[0] - 1], []
    for k in range(1, data["K"] + 1):
        mates = [
            words for d, (z, words) in enumerate(zip(data["z"], data["w"], strict=True), 1) if z == k and d != at[0]
        ]
        words = [word for mate in mates for word in mate]
        above = math.prod(words.count(w) + data["beta"] + step * own[:i].count(w) for i, w in enumerate(own))
        weights.append(
            (len(mates) + data["alpha"])
            * above
            / math.prod(len(words) + data["V"] * data["beta"] + i for i in range(len(own)))
        )
    return weights


@pytest.mark.parametrize(
    ("sampler", "model", "mistake", "options"),
    [
        (lda, "lda", {"size": "K"}, {"log": True, "zero_based": True}),
        (biterm, "biterm", {"correction": 0}, {}),
        (hmm, "hmm", {"mistaken": True}, {}),
        (one_topic, "multinomial-mixture", {"step": 0}, {}),
    ],
)
def test_the_published_mistakes_are_caught(sampler, model, mistake, options):
    assert_conditional(sampler, model, "z", **options)
    with pytest.raises(AssertionError, match=r"(?s)smallest failing state.*z = .*expected: .*found: "):
        assert_conditional(lambda data, at: sampler(data, at, **mistake), model, "z", **options)


def test_a_sampler_for_a_limit():
    def weights(data, at):
        others = [s for k, s in enumerate(data["s"], 1) if k != at[0]]
        return {"new": data["alpha"], **{s: others.count(s) for s in others}}

    assert_conditional(weights, "crp", "s")


@pytest.mark.parametrize("returned", [[1], None, [0, 0, 0], {"a": 1}, [math.nan] * 3])
def test_weights_that_are_none_fail(returned):
    with pytest.raises(AssertionError):
        assert_conditional(lambda data, at: returned, "p ~ Dirichlet(a, 3)\nz[i] ~ Categorical(p) for i in 1..N", "z")


@pytest.mark.parametrize("bounds", ["-2 < x < 1", "-1 <= x < 1"])
def test_a_limit_must_hold_beyond_what_the_rules_assume(bounds):
    assert_limit("x**n", "n", 0, assume=["-1 < x < 1", "n positive integer"])
    with pytest.raises(AssertionError):
        assert_limit("x**n", "n", 0, assume=[bounds, "n positive integer"])


def test_a_limit_of_a_product_that_grows_longer():
    assert_limit("Product(1 - 1/k**2, (k, 2, n))", "n", "1/2", assume=["n positive integer"])
