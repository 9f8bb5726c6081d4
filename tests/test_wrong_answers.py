"""Inputs on which an answer was once wrong, with others of each kind. The right values are worked by hand."""

import math
from fractions import Fraction as F

import pytest
import sympy
from numerics import expression
from properties import agrees_with_enumeration

import dirderive as dd

PI = sympy.IndexedBase("pi")


@pytest.mark.parametrize(
    ("formula", "to", "assume"),
    [
        ("sqrt(a + x)/x", "0", "a >= 0"),
        ("log(a + x)/x", "0", "a >= 0"),
        ("sqrt(a - x)/x**3", "0", "a >= 0"),
        ("(1 + sqrt(x - 2 + n))/(x - 2)", "2", "n nonnegative integer"),
    ],
)
def test_the_side_that_one_case_forces_is_not_used_for_all(formula, to, assume):
    with pytest.raises(dd.Unsupported, match="does not exist"):
        dd.limit(formula, "x", to, assume=[assume])


@pytest.mark.parametrize(
    ("formula", "expected"), [("x*log(a*x)", "0"), ("sqrt(a*x) + b", "b"), ("x**2*log(x*(a - 1)) + 1", "1")]
)
def test_a_limit_assumes_nothing_contradictory(formula, expected):
    derivation = dd.limit(formula, "x", "0")
    assert derivation.result == expression(expected) and derivation.assumed == ()
    assert derivation.verdict.status == "proved"


@pytest.mark.parametrize(
    ("declared", "formula", "expected"),
    [
        ({"positive": True}, "Abs(x)*pi[1]", "Abs(x)/2"),
        ({"integer": True}, "sin(x)*pi[1]", "sin(x)/2"),
        ({"zero": True}, "KroneckerDelta(x, 0)*pi[2]", "KroneckerDelta(x, 0)/2"),
    ],
)
def test_one_question_leaves_no_trace_on_the_next(declared, formula, expected):
    p, q = dd.Dirichlet([1, 1]), dd.Dirichlet([sympy.Symbol("x", positive=True), 1])
    assert p.expect(sympy.Symbol("x", **declared) * PI[1]).verdict and p.kl(q).verdict
    assert p.expect(formula).result == expression(expected)


@pytest.mark.parametrize(
    "calls",
    [
        [("a", "Sum(pi[j]**2, (j, 1, K))"), ("j", "Sum(pi[k]**2, (k, 1, K))")],
        [("a", "Sum(log(pi[b]), (b, 1, K))"), ("b", "Sum(log(pi[a]), (a, 1, K))")],
        [("a[1..K]", "Sum(pi[m]*m, (m, 1, K))"), ("m", "Sum(pi[i]*i, (i, 1, K))")],
    ],
)
def test_a_verdict_does_not_depend_on_earlier_calls(calls):
    for parameter, formula in [*calls, *calls[::-1]]:
        p = dd.Dirichlet(parameter) if ".." in parameter else dd.Dirichlet(parameter, "K")
        assert p.expect(formula).verdict.status == "proved"


@pytest.mark.parametrize(
    ("parameters", "formula", "data", "expected"),
    [
        (("k", "K"), "Sum(pi[k]**2, (k, 1, K))", {"k": 2, "K": 2}, F(3, 5)),
        (("a", "K"), "Sum(K*pi[K], (K, 1, 2))", {"a": 1, "K": 3}, 1),
        (("j/2", "K"), "Product(pi[j], (j, 1, K))", {"j": 4, "K": 2}, F(1, 5)),
    ],
)
def test_an_index_does_not_capture_a_name_of_the_distribution(parameters, formula, data, expected):
    derivation = dd.Dirichlet(*parameters).expect(formula)
    assert derivation.value(data) == expected and derivation.verdict.status == "proved"


@pytest.mark.parametrize("formula", ["log(theta[k])", "Sum(p[k]**2, (k, 1, K))", "gamma[1]*x[1]"])
def test_a_formula_in_another_vector_is_refused(formula):
    with pytest.raises(dd.InputError, match="vector is pi"):
        dd.Dirichlet("gamma[1..K]").expect(formula)


def test_the_variable_can_be_named():
    data = {"gamma": [1, 2], "K": 2, "k": 1}
    for p in (dd.Dirichlet("gamma[1..K]", variable="θ"), dd.Dirichlet("theta ~ Dirichlet(gamma[1..K])")):
        assert p.expect("log(theta[k])").value(data) == F(-3, 2)
        assert p.expect("pi*theta[k]").value(data) == pytest.approx(math.pi / 3)
        assert r"\boldsymbol{\theta}" in p.entropy().latex() and p.density.has(sympy.IndexedBase("theta"))


@pytest.mark.parametrize("parameters", [([math.inf, 1],), (sympy.oo, 3), ("oo, K",), ([math.nan, 1],), ([0.0, 1],)])
def test_a_parameter_is_finite_and_positive(parameters):
    with pytest.raises(dd.InputError):
        dd.Dirichlet(*parameters)


POINTERS = """p ~ Dirichlet(a, K)
r[k,l] ~ Beta(b, c) for k in 1..K, l in 1..K
z[i] ~ Categorical(p) for i in 1..N
u[i] in 1..N for i in 1..N
v[i] in 1..N for i in 1..N
y[i] ~ Bernoulli(r[{}]) for i in 1..N"""


@pytest.mark.parametrize("row", ["z[i], z[u[i]]", "z[u[i]], z[i]", "z[u[i]], z[u[v[i]]]", "z[u[u[i]]], z[u[i]]"])
def test_an_entry_that_may_point_at_itself(row):
    data = {"N": 1, "K": 2, "a": 1, "b": 1, "c": 2, "u": [1], "v": [1], "z": [1], "y": [1]}
    assert dd.derive(POINTERS.format(row), "z").probabilities(data, (1,)) == {1: F(1, 2), 2: F(1, 2)}
    agrees_with_enumeration(POINTERS.format(row), states=3)


@pytest.mark.parametrize(
    ("case", "data"),
    [
        ("existing", {"alpha": 2, "n": 5, "n_i": 30}),
        ("existing", {"alpha": 2, "n": 5, "n_i": 0}),
        ("existing", {"alpha": 2, "n": 5, "n_i": 1.5}),
        (None, {"alpha": 2, "c": 3, "n": 5, "n_i": -1}),
    ],
)
def test_a_count_that_no_data_could_give_is_refused(case, data):
    crp = dd.derive("crp")
    with pytest.raises(dd.InputError, match="n_i"):
        (crp.cases[case] if case else crp).value(data)


@pytest.mark.parametrize(
    ("formula", "cited", "not_cited"),
    [
        ("beta(a + 1, b)/beta(a, b)", "B(a, b) = Γ(a) Γ(b)/Γ(a + b)", "↑"),
        ("Sum(x[k], (k, 1, K)) - Sum(x[j] - y[j], (j, 1, K))", "Σ_{k=1}^K (a_k + b_k)", "∏"),
        ("binomial(n + 1, k + 1)/binomial(n, k)", "C(n, k) = n!", "↑"),
    ],
)
def test_the_identity_that_is_cited_is_the_one_that_was_used(formula, cited, not_cited):
    page = " ".join(dd.simplify(formula).render("text", detail="full").split())
    assert cited in page and not_cited not in page


@pytest.mark.parametrize(
    ("parameters", "formula", "expected"),
    [
        ([2, 3], "pi[1]/(1 - pi[1])", 1),
        ([2, 3], "log(1 - pi[1])", F(-7, 12)),
        ([2, 3], "log(pi[1]/(1 - pi[1]))", F(-1, 2)),
        ([2, 3, 4], "1/(pi[1] + pi[2])", 2),
        ([2, 3, 4], "pi[1]/(pi[1] + pi[2])", F(2, 5)),
        ([2, 3, 4], "(pi[1] + pi[3])**9", F(math.perm(14, 9), math.perm(17, 9))),
        ([1, 2, 3, 4], "pi[1]/((pi[1] + pi[2])*(1 - pi[4]))", F(1, 3) * F(9, 5)),
        ([1, 1], "log(2*pi[1] + 2*pi[2]) - log(2)", 0),
    ],
)
def test_a_sum_of_entries(parameters, formula, expected):
    derivation = dd.Dirichlet(parameters).expect(formula)
    assert derivation.value() == expected and derivation.verdict.status == "proved"


def test_a_sum_of_entries_at_a_symbolic_size():
    p, data = dd.Dirichlet("a[1..K]"), {"a": [2, 3, 4], "K": 3, "i": 1, "m": 2}
    for formula, expected in [("pi[i]/(1 - pi[i])", F(1, 3)), ("1/Sum(pi[k], (k, 1, m))", 2)]:
        assert p.expect(formula).value(data) == expected and p.expect(formula).verdict.status == "proved"
    with pytest.raises(dd.Unsupported, match="overlapping"):
        p.expect("1/((pi[1] + pi[2])*(pi[2] + pi[3]))")
    with pytest.raises(dd.Unsupported, match="diverges"):
        dd.Dirichlet([2, 1]).expect("1/(1 - pi[1])")


@pytest.mark.parametrize(
    "formula", ["Sum(pi[k], (k, 1, K))**7", "Sum(pi[j], (j, 1, K))**n", "1 + log(Sum(pi[k], (k, 1, K)))"]
)
def test_all_the_entries_sum_to_one(formula):
    derivation = dd.Dirichlet("a[1..K]").expect(formula)
    assert derivation.result == 1 and derivation.verdict.status == "proved"


@pytest.mark.parametrize(
    ("formula", "expected"), [("(gamma(s + 1) - 0**s)/gamma(s)", "s"), ("0**(s + 1) + s", "s"), ("1 + s*0**(2*s)", "1")]
)
def test_a_positive_power_of_zero(formula, expected):
    assert dd.simplify(formula, assume=["s > 0"]).result == expression(expected)


@pytest.mark.parametrize("weights", ["L[1..K]", "L[1..K] + a", "a*L[1..K]/K"])
def test_given_data_as_the_weights_of_a_dirichlet(weights):
    text = f"L[k] in 1..2 for k in 1..K\ntheta ~ Dirichlet({weights})\nz[i] ~ Categorical(theta) for i in 1..N"
    derivation = dd.derive(text, "z")
    assert derivation.probabilities({"L": [1, 2], "K": 2, "N": 2, "a": 2, "z": [1, 1]}, (2,))[1] == F(1, 2)
    assert derivation.verdict.status == "proved"
