"""Answers that go wrong only far from the usual points: rare parameters, late limits, large states."""

import math

import numpy as np
import pytest
import sympy

import dirderive as dd
from dirderive.testing import assert_conditional, assert_limit


def test_a_partial_sum_says_nothing_of_other_subscripts():
    p = dd.Dirichlet([2, 3, 4])
    assert p.expect("pi[i] + Sum(pi[k], (k, 1, 2))").result.subs("i", 3) == 1
    assert p.expect("pi[i]*Sum(pi[k], (k, 1, 2))").result.subs("i", 3) == sympy.Rational(4 * 5, 9 * 10)
    last = dd.Dirichlet("a", "K").expect("pi[K]*Sum(pi[k], (k, 1, m))")
    assert last.value({"a": 1, "K": 3, "m": 2}) * 12 == 2


def test_a_sum_of_odds_has_its_expectation():
    assert dd.Dirichlet([2, 3]).expect("Sum(pi[k]/(1 - pi[k]), (k, 1, 2))").result == 1 + 3


@pytest.mark.parametrize("formula", ["log(pi[1])/(1 - pi[1])", "log(1 - pi[1])/pi[1]"])
def test_a_finite_expectation_is_not_said_to_diverge(formula):
    with pytest.raises(dd.Unsupported, match="no rule"):
        dd.Dirichlet([1, 1]).expect(formula)


@pytest.mark.parametrize(
    ("formula", "to", "assume"),
    [
        ("(a/5)**x", "oo", ["a > 0"]),
        ("(a/1000)**x", "oo", ["a > 0"]),
        ("a**x/(a**x + 50**x)", "oo", ["a > 0"]),
        ("1/(1 + a*x)", "oo", []),
        ("1/(1 + (a - 37)**2*x)", "oo", []),
        ("x*gamma(a + x)", "0", []),
        ("x**(1/100)/log(x)**20", "oo", []),
    ],
)
def test_a_limit_that_is_not_always_zero_fails(formula, to, assume):
    with pytest.raises(AssertionError):
        assert_limit(formula, "x", "0", to, assume)


@pytest.mark.parametrize("formula", ["log(x)**20/x**(1/100)", "exp(-x**(1/200))*x**100", "x/exp(x**(1/1000))"])
def test_a_limit_that_sets_in_late_is_not_refuted(formula):
    assert dd.limit(formula, "x").result == 0


@pytest.mark.parametrize(
    ("left", "right", "assume"),
    [
        ("Product(KroneckerDelta(a[k], k), (k, 1, 3))", "0", []),
        ("Product(Abs(a[k] - 20) + a[k] - 20, (k, 1, 3))", "0", []),
        ("*".join(f"(Abs({x} - 100) + {x} - 100)" for x in "xyzw"), "0", []),
        ("cos(x)", "1", ["sin(x) = 0"]),
        ("x", "0", ["exp(x) = 1 + 2*x"]),
        ("x", "y", ["x**y = y**x", "x, y > 0"]),
        ("cos(exp(-1000))", "1", []),
        (sympy.Float("1.00000000000000000001", 30), 1, []),
        (sympy.Symbol("x") * (1 + 1e-14), "x", []),
    ],
)
def test_a_rarely_false_identity_does_not_pass(left, right, assume):
    assert dd.verify(left, right, assume=assume).status in ("refuted", "unknown")


def test_a_float_beside_one_is_not_one():
    x = sympy.Symbol("x")
    assert dd.limit((1 + 1e-13) ** x, x).result == sympy.oo


def test_a_joint_can_be_done_before_and_after_its_sizes_are_known():
    joint = dd.derive("lda", of="joint").result
    sizes = {"D": 2, "K": 2, "V": 2}
    assert joint.doit().subs(sizes).doit() == joint.subs(sizes).doit()
    assert not joint.subs(sizes).doit().has(sympy.Product)


def lda_weights(cap=math.inf, longest=math.inf, least_beta=0):
    def weights(data, at):
        in_document, by_word = np.zeros(data["K"]), np.zeros((data["K"], data["V"]))
        for d, (topics, words) in enumerate(zip(data["z"], data["w"], strict=True)):
            for i, (topic, word) in enumerate(zip(topics, words, strict=True)):
                if (d, i) != at and i < longest:
                    in_document[topic] += d == at[0]
                    by_word[topic, word] += 1
        beta, own = max(data["beta"], least_beta), np.minimum(by_word[:, data["w"][at[0]][at[1]]], cap)
        return (in_document + data["alpha"]) * (own + beta) / (by_word.sum(1) + data["V"] * beta)

    return weights


@pytest.mark.parametrize("fault", [{"cap": 127}, {"longest": 20}, {"least_beta": 0.05}])
def test_a_sampler_that_is_wrong_only_far_out_fails(fault):
    with pytest.raises(AssertionError, match="not the conditional"):
        assert_conditional(lda_weights(**fault), "lda", "z", zero_based=True)
