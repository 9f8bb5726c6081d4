"""Models that name a Dirichlet process, against values that follow from the restaurant's seating rule."""

from fractions import Fraction as F

import pytest

import dirderive as dd

LIKELIHOOD = "r[k] ~ Gamma(a, b) for k in 1..oo\nx[i] ~ Poisson(r[z[i]]) for i in 1..N\n"
RESTAURANT = "z[i] ~ CRP(alpha) for i in 1..N\n"
STICKS = "pi ~ GEM(alpha)\nz[i] ~ Categorical(pi) for i in 1..N\n"
DATA = {"alpha": 2, "a": 1, "b": 1, "N": 3, "z": [5, 5, 2], "x": [0, 0, 0]}


@pytest.mark.parametrize("process", [RESTAURANT, STICKS])
def test_the_conditional(process):
    """A zero has the chance 3/4 beside two zeros, and 1/2 alone."""
    assert dd.derive(process + LIKELIHOOD).probabilities(DATA, 3) == {5: F(3, 5), "new": F(2, 5)}


def test_the_partition():
    """The second customer joins the first with the chance 1/3, and the third sits alone with 2/4."""
    assert dd.derive(RESTAURANT, of="partition").value(DATA) == F(1, 6)


def test_the_predictive():
    found = dd.derive(RESTAURANT + LIKELIHOOD, of="predictive").value(DATA | {"i": 3})
    assert found == F(2, 4) * F(3, 4) + F(2, 4) * F(1, 2)


def test_the_posterior_of_one_cluster():
    assert dd.derive(RESTAURANT + LIKELIHOOD, "r").cases["mean"].value(DATA | {"k": 5}) == F(1, 3)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RESTAURANT + "derive joint", "ask for the partition"),
        (STICKS + "derive posterior of pi", "weights without end"),
        (RESTAURANT + "y[j] ~ CRP(beta) for j in 1..M", "line 2.*two processes"),
        ("z[d,i] ~ CRP(alpha) for d in 1..D, i in 1..N", "in each group"),
        ("z[i] ~ CRP(alpha, d) for i in 1..N", "with a discount"),
        ("p[k] ~ Beta(a, b) for k in 1..oo", "a loop to oo needs labels without end"),
        (STICKS + LIKELIHOOD.replace("(a, b)", "(k, b)"), "not interchangeable"),
    ],
)
def test_what_is_beyond_the_rules(model, message):
    with pytest.raises(dd.Error, match=message):
        dd.derive(model)
