"""Expectations, against quadrature over the triangle."""

import random
from fractions import Fraction
from fractions import Fraction as F

import numpy as np
import pytest
import sympy
from numerics import evaluate, expression
from planting import all_steps, planted

import dirderive as dd

P, Q = dd.Dirichlet("alpha[1..K]"), dd.Dirichlet("beta[1..K]")
DATA = {"K": 3, "alpha": [F(9, 2), 4, F(16, 3)], "beta": [2, 3, F(5, 2)], "i": 2, "j": 3, "n": [1, 0, 2]}
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(200)
_U, _V = np.meshgrid((_NODES + 1) / 2, (_NODES + 1) / 2)
PI = [_U, (1 - _U) * _V, (1 - _U) * (1 - _V)]
AREA = np.outer(_WEIGHTS, _WEIGHTS) * (1 - _U) / 4


def density(name):
    kernel = np.prod([x ** (float(a) - 1) for x, a in zip(PI, DATA[name], strict=True)], axis=0)
    return kernel / (kernel * AREA).sum()


def mean(values):
    return pytest.approx((values * density("alpha") * AREA).sum(), rel=1e-7)


@pytest.mark.parametrize(
    ("formula", "values"),
    [
        ("pi[i]", PI[1]),
        ("pi[i]*pi[j]", PI[1] * PI[2]),
        ("(pi[i] - pi[1])**2", (PI[1] - PI[0]) ** 2),
        ("log(pi[i])", np.log(PI[1])),
        ("log(pi[i])*log(pi[j])", np.log(PI[1]) * np.log(PI[2])),
        ("Product(pi[k]**n[k], (k, 1, K))", PI[0] * PI[2] ** 2),
        ("Sum(pi[k]**2, (k, 1, K))", sum(x**2 for x in PI)),
        ("-Sum(pi[k]*log(pi[k]), (k, 1, K))", -sum(x * np.log(x) for x in PI)),
        ("sqrt(pi[1]*pi[2])/pi[3]", np.sqrt(PI[0] * PI[1]) / PI[2]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_expect(formula, values):
    derivation = P.expect(formula)
    assert derivation.value(DATA) == mean(values)
    assert derivation.verdict.status == "proved" and derivation.latex()


@pytest.mark.parametrize("seed", range(8))
def test_random_formulas_of_the_class(seed):
    rng, entries, parts, values = random.Random(seed), {"1": 0, "i": 1, "j": 2, "3": 2}, [], 0
    for _ in range(rng.randint(1, 2)):
        factors = [(rng.choice([*entries]), rng.choice([1, 2, F(1, 2), -1])) for _ in range(rng.randint(1, 3))]
        logged = rng.choice([None, None, *entries])
        parts.append("*".join([*(f"pi[{e}]**({p})" for e, p in factors), *[f"log(pi[{logged}])"] * bool(logged)]))
        powers = np.prod([PI[entries[e]] ** float(p) for e, p in factors], axis=0)
        values += powers * (np.log(PI[entries[logged]]) if logged else 1)
    derivation = P.expect(" + ".join(parts))
    assert derivation.value(DATA) == mean(values) and derivation.verdict


def test_entropy_and_divergence():
    p, q = density("alpha"), density("beta")
    concrete = [dd.Dirichlet(DATA[name]) for name in ("alpha", "beta")]
    for first, second in ((P, Q), concrete):
        assert first.entropy().value(DATA) == mean(-np.log(p)) and first.entropy().verdict
        assert first.kl(second).value(DATA) == mean(np.log(p / q)) and first.kl(second).verdict


def test_forms():
    assert P.expect("pi[i]").result == expression("alpha[i]/Sum(alpha[j], (j, 1, K))")
    assert P.expect("pi[i]*pi[j]").result.has(sympy.KroneckerDelta)
    assert dd.Dirichlet("alpha/c", "c").expect("pi[1]").result == expression("1/c")
    assert dd.Dirichlet([2, 3]).expect("pi[1]").result == F(2, 5)
    a, size = sympy.IndexedBase("a", positive=True), sympy.Symbol("M", integer=True, positive=True)
    assert dd.Dirichlet(a, size).expect(sympy.IndexedBase("pi")[1]).result.has(a[1], size)


def test_density():
    at = {"K": 3, "c": 3, "alpha": 6, "alpha[]": [2, 2, 2], "pi": ["1/2", "1/4", "1/4"]}
    for p in (P, dd.Dirichlet("alpha/c", "c"), dd.Dirichlet("Dirichlet([2, 2, 2])")):
        assert evaluate(p.density, at) == pytest.approx(120 / 32)


def test_conditions_and_refusals():
    assert P.expect("1/pi[i]").assumed == ("alpha[i] > 1",)
    with pytest.raises(dd.InputError, match="alpha"):
        P.expect("1/pi[i]").value({**DATA, "alpha": [1, 1, 1]})
    for formula in ("1/pi[1]", "Sum(1/pi[k], (k, 1, 2))", "Product(1/pi[k], (k, 1, 2))"):
        with pytest.raises(dd.Unsupported, match="diverges"):
            dd.Dirichlet([1, 3]).expect(formula)
    with pytest.raises(dd.Unsupported, match=r"exp\(pi\[1\]\)"):
        P.expect("pi[2] + exp(pi[1])")
    with pytest.raises(dd.InputError, match="outside"):
        dd.Dirichlet([2, 3]).expect("Sum(pi[k], (k, 1, 3))")
    with pytest.raises(dd.InputError, match="size"):
        P.kl(dd.Dirichlet("a", "L"))


def test_each_step_is_checked():
    derivation = P.expect("pi[i]*log(pi[j])")
    for number in range(len(all_steps(derivation))):
        verdict = planted(derivation, number, lambda term: term * F(1000001, 1000000)).verdict
        assert (verdict.status, verdict.step) == ("refuted", number)


def test_a_name_of_the_users_own_takes_values_at_which_the_formula_is_defined():
    derivation = dd.Dirichlet("a[1..K]").expect("Sum(pi[k]*log(x[k]), (k, 1, K))")
    assert dd.Dirichlet("a[1..K]").expect("Sum(log(pi[k]/x[k]), (k, 1, K))").assumed == ("x[k] > 0",)
    assert derivation.verdict.status == "proved"
    assert derivation.value({"a": [1, 3], "K": 2, "x": [1, 1]}) == 0


def test_large_and_concrete_parameters_are_checked_through_names():
    squares = dd.Dirichlet(0.1, 1000).expect("Sum(pi[k]**2, (k, 1, 1000))")
    assert (squares.value(), squares.verdict.status) == (Fraction(11, 1010), "proved")
    assert dd.Dirichlet([1200.5, 3400.5]).kl(dd.Dirichlet([0.5, 0.5])).verdict.status == "proved"


def test_what_cannot_be_meant_is_refused():
    with pytest.raises(dd.Unsupported, match="diverges"):
        dd.Dirichlet("1/K", "K").expect("1/pi[i]")
    with pytest.raises(dd.InputError, match="write a vector"):
        dd.Dirichlet("alpha[k]", "K")
