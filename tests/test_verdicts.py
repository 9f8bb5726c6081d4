"""A verdict gives no false comfort, and raises no false alarm."""

import mpmath
import numpy as np
import pytest

import dirderive as dd
from dirderive.testing import assert_conditional, assert_limit

WHOLE = ["n, m integer"]


@pytest.mark.parametrize(
    ("left", "right", "assume"),
    [
        ("KroneckerDelta(x, 0)", "0", []),
        ("sqrt((x + 20)**2)", "x + 20", []),
        ("KroneckerDelta(2*n + 1, 101)", "0", WHOLE),
        ("sqrt(x**2 + 700*x + 122500)", "x + 350", []),
        ("KroneckerDelta(x**2, 2)", "0", []),
        ("KroneckerDelta(x, pi)", "0", []),
        ("KroneckerDelta(x + y, 31)*KroneckerDelta(x - y, 7)", "0", []),
        ("KroneckerDelta(n, m)*KroneckerDelta(3*m, 123)", "0", WHOLE),
        ("KroneckerDelta(n**2, 7*m + 2)*KroneckerDelta(m, 1)", "0", WHOLE),
        ("Piecewise((1, 100 < 3*x < 100.001), (0, True))", "0", []),
        ("Abs(exp(x) - 10**9)", "10**9 - exp(x)", []),
        ("Sum(KroneckerDelta(2*k, 58), (k, 1, n))", "0", WHOLE),
        ("KroneckerDelta(Sum(x[k], (k, 1, n)), 77)", "0", WHOLE),
        ("sin(2*3*5*7*11*17*101*pi*x)", "0", []),
        ("Abs(x)", "x", ["x**2 = 4"]),
        ("Abs(x)", "x", ["x**2 = 3"]),
        ("x*y", "Abs(x*y)", ["x**2 + y**2 = 25"]),
        ("sin(10**(-400))", "10**(-400)", []),
        ("cos(10**(-300))", "1", []),
        ("exp(10**(-200))", "1 + 10**(-200)", []),
    ],
)
def test_a_claim_that_fails_only_where_it_switches_is_refuted(left, right, assume):
    assert dd.verify(left, right, assume=assume).status == "refuted"


def test_a_long_approximation_is_not_the_number():
    with mpmath.workdps(1000):
        assert dd.verify("pi", str(+mpmath.pi)).status == "refuted"


@pytest.mark.parametrize("left", ["KroneckerDelta(exp(x) + x, 5)", "KroneckerDelta(n**3 + m**3, 33*k**3 + 4)"])
def test_a_switch_that_was_never_reached_leaves_the_verdict_unknown(left):
    verdict = dd.verify(left, "0", assume=["n, m, k positive integer"])
    assert verdict.status == "unknown" and "no point was found" in verdict.reason


@pytest.mark.parametrize(
    ("left", "right", "assume"),
    [
        ("Abs(x)*Abs(y)", "Abs(x*y)", []),
        ("x*KroneckerDelta(x, 3)", "3*KroneckerDelta(x, 3)", []),
        ("sqrt(x)**2", "Abs(x)", []),
        ("Abs(a + 1)*(sin(a)**2 + cos(a)**2)", "a + 1", ["a > 0"]),
        ("x**4", "4", ["x**2 = 2"]),
    ],
)
def test_a_true_claim_with_a_switch_passes(left, right, assume):
    assert dd.verify(left, right, assume=assume)


def test_points_are_counted_once():
    assert dd.verify("x**4", "16", assume=["x**2 = 4"]).points == 2
    assert dd.verify("b**3", "b", assume=["b integer", "0 <= b <= 1"]).points == 2


@pytest.mark.parametrize(
    ("left", "right", "needs"),
    [
        ("log(x**2)", "2*log(x)", ("x > 0",)),
        ("sqrt(x*y)", "sqrt(x)*sqrt(y)", ("x >= 0", "y >= 0")),
        ("x - 1", "exp(log(x - 1))", ("x - 1 > 0",)),
        ("log(2*x)", "log(2) + log(x)", ()),
    ],
)
def test_a_verdict_says_what_only_one_side_needs(left, right, needs):
    verdict = dd.verify(left, right)
    assert verdict and verdict.needs == needs and all(condition in str(verdict) for condition in needs)
    assert dd.verify(left, right, assume=["x > 1", "y > 0"]).needs == ()


@pytest.mark.parametrize(
    ("formula", "expected", "to"),
    [
        ("x*(1 + sin(x))", "oo", "oo"),
        ("sin(34*pi*x)", "0", "oo"),
        ("sin(1013*pi*x)", "0", "oo"),
        ("x**2*Abs(cos(x))", "oo", "oo"),
        ("(1 + sin(1/x))/x**2", "oo", "0"),
        ("gamma(-x)", "0", "oo"),
    ],
)
def test_an_oscillation_has_no_limit(formula, expected, to):
    with pytest.raises(AssertionError):
        assert_limit(formula, "x", expected, to)


@pytest.mark.parametrize(
    ("formula", "to", "expected"),
    [
        ("x*Sum(binomial(x, n), (k, 1, n))", "0", 0),
        ("log(x)/x**(1/10**6)", "oo", 0),
        ("x*Sum(ff(x, n), (k, 2, n + 1))", "0", 0),
        ("log(x)**3/x**(1/2000)", "oo", 0),
        ("x/(x + exp(300))", "oo", 1),
    ],
)
def test_a_right_limit_is_not_refuted(formula, to, expected):
    derivation = dd.limit(formula, "x", to, assume=["n nonnegative integer"])
    assert derivation.result == expected and derivation.verdict.status != "refuted"


@pytest.mark.parametrize(
    "formula",
    [
        "Abs(Product(k/x, (k, 0, n)))/x",
        "gamma(Product(k + ff(a/x, n + 1), (k, 1, n)))*x",
        "Sum(k/x, (k, 0, 0))*gamma(1/x)",
        "x*factorial(Product(k + rf(a/x, n), (k, 1, n)))",
    ],
)
def test_an_awkward_limit_gets_a_verdict(formula):
    assert dd.limit(formula, "x", "-oo", assume=["n positive integer"]).verdict.status in ("proved", "unknown")


@pytest.mark.parametrize(
    ("parameters", "formula"),
    [(["p", "q"], "1/pi[2]**4"), (["p", "q", "r"], "1/(pi[1]**9*pi[3]**12)"), (["p**2", 1], "pi[1]**(-50)")],
)
def test_points_are_found_far_inside_what_was_assumed(parameters, formula):
    assert dd.Dirichlet(parameters).expect(formula).verdict.status == "proved"


@pytest.mark.parametrize("digits", [1, 3, 5])
def test_a_counterexample_has_right_digits_at_any_precision_of_the_users(digits):
    with mpmath.workdps(digits):
        text = str(dd.verify("gamma(1/3)", "exp(1000)")) + str(dd.verify("(10**20 + 1)/7", "0"))
        assert dd.limit("(1 + a/c)**c", "c").verdict.status == "proved"
    assert all(number in text for number in ("2.67893853471", "1.97007111402e+434", "1.42857142857e+19"))


def one_array(loops, size="N"):
    indices = [f"i{place}" for place in range(loops)]
    ranges = ", ".join(f"{index} in 1..{size}" for index in indices)
    return f"p ~ Dirichlet(a, K)\nz[{','.join(indices)}] ~ Categorical(p) for {ranges}"


def test_an_array_with_very_many_subscripts():
    with pytest.raises(dd.InputError, match="at most 16 loops"):
        dd.derive(one_array(20))
    assert dd.derive(one_array(8)).verdict.status == "proved"
    assert dd.derive(one_array(14)).verdict.status == "unknown"


MIXTURE = "p ~ Dirichlet(a, K)\nz[{}] ~ Categorical(p) for {}"


def flat(entries):
    return [x for row in entries for x in flat(row)] if isinstance(entries, list) else [entries]


def counts(data, at, first=1):
    """Of the other entries, for each label."""
    own = data["z"]
    for subscript in at:
        own = own[subscript - first]
    labels = flat(data["z"])
    return np.array([labels.count(k) - (own == k) for k in range(first, first + data["K"])])


@pytest.mark.parametrize(
    ("entry", "loops"), [("i,j", "i in 1..N, j in i+5..N"), ("i,j", "i in 1..N, j in i+30..N"), ("i", "i in 1..N-12")]
)
def test_a_sampler_is_called_even_if_tiny_states_have_no_entry(entry, loops):
    assert_conditional(lambda data, at: counts(data, at) + data["a"], MIXTURE.format(entry, loops), "z")
    with pytest.raises(AssertionError, match="not the conditional"):
        assert_conditional(lambda data, at: range(1, data["K"] + 1), MIXTURE.format(entry, loops), "z")


def test_comparing_nothing_fails():
    with pytest.raises(AssertionError, match="nothing was compared"):
        assert_conditional(lambda data, at: None, MIXTURE.format("i,j", "i in 1..N, j in i+100000..N"), "z")


@pytest.mark.parametrize(
    "mistake", [lambda n: np.minimum(n, 3), lambda n: np.minimum(n, 100), lambda n: n.astype(np.uint8), lambda n: n[:8]]
)
def test_a_sampler_that_is_wrong_only_at_large_counts_fails(mistake):
    with pytest.raises(AssertionError, match="not the conditional"):
        assert_conditional(
            lambda data, at: mistake(counts(data, at)) + data["a"], MIXTURE.format("i", "i in 1..N"), "z"
        )


@pytest.mark.parametrize("shift", [-50, 80, -1000])
def test_single_precision_passes(shift):
    def weights(data, at, error=0):
        exact = counts(data, at) + data["a"] * (1 + error)
        return np.log(exact.astype(np.float32)) + np.float32(shift)

    model = MIXTURE.format("i", "i in 1..N")
    assert_conditional(weights, model, "z", log=True)
    with pytest.raises(AssertionError):
        assert_conditional(lambda data, at: weights(data, at, 0.01), model, "z", log=True)


@pytest.mark.parametrize(
    ("entry", "loops"), [("t", "t in 0..N"), ("t", "t in -2..N"), ("d,t", "d in 1..D, t in 0..N[d]")]
)
def test_positions_from_zero_are_places_in_the_lists(entry, loops):
    def weights(data, at):
        assert min(at) >= 0
        return counts(data, at, first=0) + data["a"]

    assert_conditional(weights, MIXTURE.format(entry, loops), "z", zero_based=True)
