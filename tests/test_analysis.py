"""Derivatives, integrals, sums and Stirling numbers in formulas, against mpmath and against tables."""

from fractions import Fraction as F

import mpmath as mp
import pytest
import sympy
from planting import planted

import dirderive as dd

A, B, P, N = F(7, 4), F(5, 3), F(2, 7), 6
AT = {"a": A, "b": B, "p": P, "n": N}
a, b, p = (mp.mpf(x.numerator) / x.denominator for x in (A, B, P))
POSITIVE = ["a, b > 0", "0 < p < 1", "n positive integer"]
LINE = [-mp.inf, 0, mp.inf]


def over_k(term, first=0):
    return lambda: mp.fsum(map(term, range(first, N + 1)))


CASES = {
    "Derivative(log(beta(a, b)), a, b)": lambda: mp.diff(lambda x, y: mp.log(mp.beta(x, y)), (a, b), (1, 1)),
    "diff(a**a*rf(a, n), a)": lambda: mp.diff(lambda x: x**x * mp.rf(x, N), a),
    "Integral(log(x)*x**a*(1 - x)**b, (x, 0, 1))": lambda: mp.quad(lambda x: mp.log(x) * x**a * (1 - x) ** b, [0, 1]),
    "Integral((x - p)**a*(b - x), (x, p, 2))": lambda: mp.quad(lambda x: (x - p) ** a * (b - x), [p, 2]),
    "Integral(x**(-a - 2)*exp(-b/x), (x, 0, oo))": lambda: mp.quad(lambda x: x ** (-a - 2) * mp.exp(-b / x), LINE[1:]),
    "Integral(x**3*exp(-a*(x - p)**2 + b*x), (x, -oo, oo))": lambda: mp.quad(
        lambda x: x**3 * mp.exp(-a * (x - p) ** 2 + b * x), LINE
    ),
    "Integral((1 + (x - p)**2/a)**(-b - 1), (x, -oo, oo))": lambda: mp.quad(
        lambda x: (1 + (x - p) ** 2 / a) ** (-b - 1), LINE
    ),
    "Integral(x**2*exp(-a*x), (x, b, 0))": lambda: mp.quad(lambda x: x**2 * mp.exp(-a * x), [b, 0]),
    "Sum(k**2*binomial(n, k)*p**k*(1 - p)**(n - k), (k, 0, n))": over_k(
        lambda k: k**2 * mp.binomial(N, k) * p**k * (1 - p) ** (N - k)
    ),
    "Sum(k*binomial(n, k)*beta(a + k, b + n - k), (k, 1, n))": over_k(
        lambda k: k * mp.binomial(N, k) * mp.beta(a + k, b + N - k)
    ),
    "Sum(binomial(a, k)*binomial(b, n - k), (k, 0, n))": over_k(lambda k: mp.binomial(a, k) * mp.binomial(b, N - k)),
    "Sum((-1)**k*binomial(n, k)/(k + a), (k, 0, n))": over_k(lambda k: (-1) ** k * mp.binomial(N, k) / (k + a)),
    "Sum(k*p**k, (k, 1, n))": over_k(lambda k: k * p**k),
    "Sum(rf(a, k)/k!, (k, 0, n))": over_k(lambda k: mp.rf(a, k) / mp.factorial(k)),
    "Sum(k*stirling1(n, k)*a**k, (k, 1, n))": over_k(lambda k: k * abs(mp.stirling1(N, k)) * a**k),
    "Sum(k**3*a**k/k!, (k, 2, oo))": lambda: mp.nsum(lambda k: k**3 * a**k / mp.factorial(k), [2, mp.inf]),
    "Sum(k*binomial(k + a - 1, k)*p**k, (k, 0, oo))": lambda: mp.nsum(
        lambda k: k * mp.binomial(k + a - 1, k) * p**k, [0, mp.inf]
    ),
    "Sum(1/(k**2*(k + a)), (k, 1, oo))": lambda: mp.nsum(lambda k: 1 / (k**2 * (k + a)), [1, mp.inf]),
    "Sum(p**k/k, (k, 1, oo))": lambda: mp.nsum(lambda k: p**k / k, [1, mp.inf]),
}


@pytest.mark.parametrize("formula", CASES)
def test_a_closed_form(formula):
    found = dd.simplify(formula, assume=[*POSITIVE, "p < b", "p < 2"])
    assert found.verdict.status == "proved"
    assert not found.result.has(sympy.Sum, sympy.Integral, sympy.Derivative)
    assert float(found.value(AT)) == pytest.approx(float(CASES[formula]()), rel=1e-9)


@pytest.mark.parametrize(
    "formula",
    [
        "diff(loggamma(a), a)",
        "Integral(x**a*exp(-x), (x, 0, oo))",
        "Sum(a**k/k!, (k, 0, oo))",
        "Sum(1/(k + a)**2, (k, 0, oo))",
    ],
)
def test_the_check_sees_a_small_error(formula):
    wrong = planted(dd.simplify(formula, assume="a > 0"), 0, lambda term: term * (1 + F(1, 10**12)))
    assert wrong.verdict.status == "refuted"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Sum(1/k, (k, 1, oo))", "diverges: its terms do not fall fast enough"),
        ("Sum(2**k, (k, 0, oo))", "diverges: the ratio of its terms"),
        ("Integral(1/x, (x, 0, 1))", "diverges: the integrand is too large at an end"),
        ("Integral(exp(x**2), (x, -oo, oo))", "diverges: the integrand does not fall"),
        ("Integral((exp(-x) - exp(-2*x))/x, (x, 0, oo))", "no rule that gives"),
        ("Integral(1/x**2, (x, -1, 1))", "no rule that gives"),
        ("Integral(x, x)", "needs its ends"),
        ("diff(abs(x), x)", "not smooth"),
        ("diff(Sum(k, (k, 1, n)), n)", "n is a whole number"),
        ("Sum(x[k], (k, 1, oo))", "infinite sum with x\\[k\\]"),
        ("Product(1 - 1/k**2, (k, 2, oo))", "infinite products"),
    ],
)
def test_what_has_no_value_or_no_rule(formula, message):
    with pytest.raises(dd.Error, match=message):
        dd.simplify(formula)


def test_what_convergence_needs_is_on_record():
    assert dd.simplify("Integral(x**(a - 2)*exp(-x), (x, 0, oo))").assumed == ("a > 1",)
    assert dd.verify("Sum(x**k, (k, 0, oo))", "1/(1 - x)").needs == ("x < 1", "x > -1")


@pytest.mark.parametrize(
    ("left", "right", "status"),
    [
        ("Integral(x/(exp(x) - 1), (x, 0, oo))", "pi**2/6", "checked"),
        ("Integral(x/(exp(x) - 1), (x, 0, oo))", "1.644934", "refuted"),
        ("Integral(exp(-x), (x, 0, oo))", "1 + 10**-40", "refuted"),
        ("Sum(harmonic(k)/2**k, (k, 1, oo))", "2*log(2)", "checked"),
        ("stirling1(6, 3) + stirling2(5, 2)", "225 + 15", "proved"),
        ("stirling2(n + 1, k)", "k*stirling2(n, k) + stirling2(n, k - 1)", "proved"),
        ("stirling1(n + 1, k)", "k*stirling1(n, k) + stirling1(n, k - 1)", "refuted"),
    ],
)
def test_verdicts(left, right, status):
    assert dd.verify(left, right).status == status


def test_a_derivative_sees_through_a_definition():
    total = ["A = Sum(a[j], (j, 1, K))", "a > 0"]
    assert dd.verify(
        "diff(loggamma(A) - Sum(loggamma(a[j]), (j, 1, K)), a[k])", "digamma(A) - digamma(a[k])", assume=total
    )
    with pytest.raises(dd.InputError, match="unclear what stays fixed"):
        dd.simplify("diff(a*b, b)", assume="a + b = 1")


def test_limits():
    assert dd.limit("a*Integral(x**(a - 1)*exp(-x), (x, 0, oo))", "a", 0).result == 1
    assert dd.limit("Sum(x**k, (k, 0, n))", "n", assume="0 < x < 1").value({"x": F(1, 3)}) == F(3, 2)


def test_sympy_in_and_out():
    x, n, k = sympy.symbols("x n k")
    expr = sympy.Integral(x**2 * sympy.exp(-x), (x, 0, sympy.oo)) + sympy.Sum(1 / sympy.factorial(k), (k, 0, sympy.oo))
    assert dd.simplify(expr).result == 2 + sympy.E
    numbers = dd.simplify("stirling1(n, k)").result
    assert numbers.subs({n: 6, k: 3}) == sympy.lambdify((n, k), numbers)(6, 3) == 225
    assert dd.verify(numbers, "stirling1(n, k)")


@pytest.mark.parametrize(
    ("formula", "right", "wrong"),
    [
        ("Integral(exp(-x**2/2) + exp(-(x - 100)**2/2), (x, -oo, oo))", "2*sqrt(2*pi)", "sqrt(2*pi)"),
        ("Sum(1/2**k + exp(-100)*100**k/k!, (k, 0, oo))", "3", "2"),
        ("Integral(log(x)/(1 - x), (x, 0, 1))", "-pi**2/6", "pi**2/6"),
        ("Sum(ff(5, k), (k, 0, oo))", "326", "325"),
        ("Sum(k*stirling1(3, k)*(-1)**k, (k, 0, 3))", "1", "0"),
    ],
)
def test_far_humps_vanishing_logs_and_ending_series(formula, right, wrong):
    assert dd.verify(formula, right).status in ("proved", "checked")
    assert dd.verify(formula, wrong).status == "refuted"


def test_what_the_numbers_cannot_reach_is_not_decided_wrongly():
    assert dd.verify("Sum(binomial(k, 1000)/2**k, (k, 0, oo))", "0").status in ("unknown", "refuted")
    assert (
        dd.verify("Integral((x**2)**a*exp(-x**2), (x, -oo, oo))", "gamma(a + 1/2)", assume="a > 0").status != "refuted"
    )


@pytest.mark.parametrize(
    ("formula", "assume"),
    [
        ("diff(1/gamma(x), x)", "x = 0"),
        ("diff(rf(x, n), x)", ["x = 0", "n positive integer"]),
        ("Sum(x**k/k**2, (k, 1, oo))", "x = 1"),
        ("Sum(binomial(n, 2*k)*4**k, (k, 0, oo))", "n positive integer"),
    ],
)
def test_a_value_beyond_the_rules_is_neither_0_nor_called_divergent(formula, assume):
    with pytest.raises(dd.Unsupported, match="there is no rule"):
        dd.simplify(formula, assume=assume)
