"""Each family's expectations, entropy and divergence, against SciPy."""

import numpy as np
import pytest
import sympy
from scipy import integrate, stats

import dirderive as dd
from dirderive.cli import main
from dirderive.families import families

S, T = [[2, 0.5], [0.5, 1]], [[1, -0.25], [-0.25, 3]]
VALUES = {"a": 2.5, "b": 1.5, "c": 3.5, "d": 0.5, "p": 0.25, "q": 0.625, "n": 4, "D": 2, "K": 2, "M": 5, "S": S, "T": T}
VALUES |= {"u": [0.25, 0.75], "v": [0.5, 0.5]}
NUMBERS = {
    "Beta(a, b)": (stats.beta(2.5, 1.5), "Beta(c, d)", stats.beta(3.5, 0.5)),
    "Gamma(a, b)": (stats.gamma(2.5, scale=1 / 1.5), "Gamma(c, scale=d)", stats.gamma(3.5, scale=0.5)),
    "InverseGamma(a, b)": (stats.invgamma(2.5, scale=1.5), "InverseGamma(c, d)", stats.invgamma(3.5, scale=0.5)),
    "Normal(a, sd=b)": (stats.norm(2.5, 1.5), "Normal(c, precision=d)", stats.norm(3.5, 2**0.5)),
    "Exponential(a)": (stats.expon(scale=0.4), "Gamma(c, d)", stats.gamma(3.5, scale=2)),
    "Pareto(b, a)": (stats.pareto(2.5, scale=1.5), "Pareto(d, c)", stats.pareto(3.5, scale=0.5)),
    "Bernoulli(p)": (stats.bernoulli(0.25), "Bernoulli(q)", stats.bernoulli(0.625)),
    "Binomial(n, p)": (stats.binom(4, 0.25), "Binomial(n, q)", stats.binom(4, 0.625)),
    "Poisson(3/2)": (stats.poisson(1.5), "Poisson(1/2)", stats.poisson(0.5)),
    "Geometric(1/2)": (stats.geom(0.5, loc=-1), "Geometric(1/4)", stats.geom(0.25, loc=-1)),
    "NegativeBinomial(2, 3/4)": (stats.nbinom(2, 0.75), "NegativeBinomial(2, 1/2)", stats.nbinom(2, 0.5)),
    "Uniform(1..K)": (stats.randint(1, 3), "Uniform(0..M)", stats.randint(0, 6)),
    "Categorical(u[1..K])": (stats.bernoulli(0.75, loc=1), "Categorical(v[1..K])", stats.bernoulli(0.5, loc=1)),
}
ARRAYS = {
    "Multinomial(n, u[1..K])": (
        stats.multinomial(4, [0.25, 0.75]),
        "Multinomial(n, v[1..K])",
        stats.multinomial(4, [0.5] * 2),
    ),
    "MvNormal(u[1..D], cov=S[1..D, 1..D])": (
        stats.multivariate_normal([0.25, 0.75], S),
        "MvNormal(v[1..D], precision=T[1..D, 1..D])",
        stats.multivariate_normal([0.5, 0.5], np.linalg.inv(T)),
    ),
    "Wishart(a, S[1..D, 1..D])": (stats.wishart(2.5, S), "Wishart(c, T[1..D, 1..D])", stats.wishart(3.5, T)),
    "InverseWishart(M, S[1..D, 1..D])": (
        stats.invwishart(5, S),
        "InverseWishart(c, T[1..D, 1..D])",
        stats.invwishart(3.5, T),
    ),
}


def number(derivation):
    assert derivation.verdict.status == "proved", derivation.verdict
    return float(derivation.value(VALUES))


def log_density(law, x):
    return law.logpmf(x) if hasattr(law, "logpmf") else law.logpdf(x)


def test_every_family_is_tried_and_has_its_class():
    names = {family.name for family in families() if family.is_drawn}
    assert names - {text.partition("(")[0] for text in (*NUMBERS, *ARRAYS)} == {"Dirichlet"}
    assert all(getattr(dd, name).__name__ == name for name in names)


@pytest.mark.parametrize("text", NUMBERS)
def test_a_number(text):
    (law, second, other), own = NUMBERS[text], dd.Distribution(text)

    def ratio(x):
        return np.exp(log_density(law, x)) * (log_density(law, x) - log_density(other, x))

    low, high = law.support()
    is_whole = hasattr(law, "logpmf")
    divergence = ratio(np.arange(low, min(high, 80) + 1)).sum() if is_whole else integrate.quad(ratio, low, high)[0]
    assert number(own.entropy()) == pytest.approx(law.entropy())
    assert number(own.kl(dd.Distribution(second))) == pytest.approx(divergence)
    assert number(own.expect("x**2")) == pytest.approx(law.moment(2))


@pytest.mark.parametrize("text", ARRAYS)
def test_a_vector_or_a_matrix(text):
    (law, second, other), own = ARRAYS[text], dd.Distribution(text)
    draws = law.rvs(600, random_state=0)
    ratios = [log_density(law, x) - log_density(other, x) for x in draws]
    assert number(own.kl(dd.Distribution(second))) == pytest.approx(np.mean(ratios), abs=3 * stats.sem(ratios))
    own_logs = [-log_density(law, x) for x in draws]
    assert number(own.entropy()) == pytest.approx(np.mean(own_logs), abs=3 * stats.sem(own_logs))
    formula, values = (
        ("x[1]*x[2]", draws.prod(axis=1)) if draws.ndim == 2 else ("log(det(x))", np.log(np.linalg.det(draws)))
    )
    assert number(own.expect(formula)) == pytest.approx(values.mean(), abs=3 * stats.sem(values))


def test_like_terms_are_combined_in_the_users_symbols():
    a, b, c = sympy.symbols("a b c", positive=True)
    assert dd.Gamma(a, b).kl(dd.Gamma(a, c)).result == a * sympy.log(b / c) - a * (b - c) / b
    assert dd.Gamma(a, b, variable="tau").expect("1/tau").assumed == ("a > 1",)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: dd.Normal(0, 1).kl(dd.Gamma(1, 1)), "divergence is infinite"),
        (lambda: dd.Poisson(1).kl(dd.Gamma(1, 1)), "different kinds of value"),
        (lambda: dd.Categorical([0.5, 0.5]), "name a vector"),
        (lambda: dd.MvNormal("m[1..D]", cov="S[1..D, 1..D]").expect("x[1]**3"), "no rule"),
        (lambda: dd.Gamma(1, 1).expect("x[1]"), "0 subscripts"),
    ],
)
def test_what_has_no_answer_is_refused(ask, message):
    with pytest.raises(dd.Error, match=message):
        ask()


def test_the_command_takes_any_family(capsys):
    assert main(["expect", "log(tau)", "--under", "tau ~ Gamma(a, b)", "--format", "text"]) == 0
    assert "ψ(a) − log b" in capsys.readouterr().out


def test_a_value_of_probability_zero_adds_nothing():
    assert dd.Binomial(3, 1).entropy().result == 0
    assert dd.Categorical("p[1..K]").entropy().value({"K": 3, "p": [0.5, 0.5, 0]}) == pytest.approx(np.log(2))
