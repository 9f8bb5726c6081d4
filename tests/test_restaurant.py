import dataclasses
import random
from fractions import Fraction as F

import pytest
import sympy
from enumeration import Enumerated
from numerics import expression
from planting import all_steps, planted
from properties import agrees_with_enumeration

import dirderive as dd
from dirderive.reading.formula import parse_formula as term
from dirderive.terms.build import transform
from dirderive.terms.nodes import substitute

CRP = dd.derive("crp")


def urn(prior):
    return f"w ~ {prior}\nx[t] ~ Categorical(w) for t in 1..T"


def test_the_page_has_each_line_in_textbook_form():
    page = CRP.render("text")
    lines = [
        "Γ(Σ_{j=1}^c α_j) / (∏_{j=1}^c Γ(α_j)) · ∏_{j=1}^c π_j^(α_j − 1)",
        "Γ(α)/Γ(α/c)^c · ∏_{j=1}^c π_j^(α/c − 1)",
        "n_j = Σ_{k=1}^(n−1) [s_k = ω_j]",
        "∫ p(π) ∏_{k=1}^(n−1) π_{s_k} dπ",
        "∫ ∏_{j=1}^c π_j^(n_j + α/c − 1) dπ",
        "∏_{j=1}^c Γ(n_j + α/c)",
        "Γ(n_i + 1 + α/c)/Γ(n_i + α/c) · Γ(n − 1 + α)/Γ(n + α)",
        "= (n_i + α/c)/(n − 1 + α)",
        "→ n_i/(n − 1 + α)",
        "= (c − K)/c · α/(n − 1 + α)",
        "→ α/(n − 1 + α)",
        "Verdict: proved",
    ]
    places = [page.index(line) for line in lines]
    assert places == sorted(places)


def test_members():
    assert str(CRP.result) == str(expression("(n_array[i] + alpha/c)/(n - 1 + alpha)"))
    assert list(CRP.cases) == ["existing", "new"]
    assert CRP.cases["new"].result == expression("alpha/(n - 1 + alpha)")
    assert CRP.steps[-1].expr == CRP.result
    assert [CRP.steps[-1].rule, CRP.steps[-1].relation, CRP.cases["new"].steps[-1].relation] == ["recurrence", "=", "→"]
    assert CRP.steps[-1].reason == "Γ(x + 1) = x Γ(x)"
    assert CRP.assumed == () and CRP.verdict


def test_the_count_and_the_size_do_not_collide_in_sympy():
    assert str(CRP.cases["existing"].result.subs(sympy.Symbol("n"), 5)) == "n_array[i]/(alpha + 4)"


def test_a_derivation_is_immutable():
    with pytest.raises(dataclasses.FrozenInstanceError):
        CRP.result = 1
    with pytest.raises(TypeError):
        CRP.cases["new"] = CRP


def test_values():
    data = {"alpha": F(3, 2), "n": 5, "s": [7, 2, 7, 7, 1]}
    assert CRP.probabilities(data, (5,)) == {2: F(2, 11), 7: F(6, 11), "new": F(3, 11)}
    assert CRP.probabilities(data, (2,)) == {1: F(2, 11), 7: F(6, 11), "new": F(3, 11)}
    assert CRP.cases["existing"].value({**data, "i": 7}) == F(6, 11)
    assert CRP.value({**data, "c": 9, "i": 3}) == F(1, 33)
    assert CRP.value({"alpha": 6, "c": 3, "n": 4, "n_i": 0}) == F(2, 9)


@pytest.mark.parametrize("prior", ["Dirichlet(2*g/M, M)", "Dirichlet(b[1..M])", "Dirichlet(g, 3)", "Dirichlet(1/2, M)"])
def test_other_priors(prior):
    agrees_with_enumeration(urn(prior).replace("1/2", "g/2"), states=3)


def test_the_limit_follows_the_prior():
    assert dd.derive(urn("Dirichlet(2*g/M, M)"), limit="M").cases["new"].result == expression("2*g/(T - 1 + 2*g)")
    diffuse = dd.derive(urn("Dirichlet(g, M)"), limit="M")
    assert [case.result for case in diffuse.cases.values()] == [0, 1]
    assert "degenerate" in str(diffuse)
    with pytest.raises(dd.Unsupported, match="not interchangeable"):
        dd.derive(urn("Dirichlet(b[1..M])"), limit="M")


def test_the_limit_is_the_finite_model_at_huge_c():
    reference = Enumerated(urn("Dirichlet(g/M, M)"))
    state = reference.sample(random.Random(3), M=300, T=5)
    at, finite = list(reference.conditionals(state, "x"))[2]
    limit = dd.derive(urn("Dirichlet(g/M, M)"), limit="M").probabilities(reference.data(state), at)
    assert all(abs(p - finite[label]) < 0.01 for label, p in limit.items() if label != "new")


def one_off(term_, old, new):
    return transform(term_, lambda node: term(new) if node == term(old) else node)


ERRORS = {
    "n for n - 1": lambda t: substitute(t, {term("n"): term("n + 1")}),
    "alpha for alpha/c": lambda t: one_off(t, "alpha/c", "alpha"),
    "a lost factor": lambda t: t * term("gamma(alpha + 1)/gamma(alpha)"),
    "a wrong count": lambda t: substitute(t, {term("n[i]"): term("n[i] + 1")}),
    "every label new": lambda t: substitute(t, {term("K"): term("0")}),
}


@pytest.mark.parametrize("error", ERRORS)
def test_a_planted_error_is_refuted_at_its_step(error):
    steps = [
        n
        for n, step in enumerate(all_steps(CRP))
        if "P" not in step.term.heads and ERRORS[error](step.term) != step.term
    ]
    assert steps
    for number in steps:
        wrong = planted(CRP, number, ERRORS[error])
        assert (wrong.verdict.status, wrong.verdict.step) == ("refuted", number)
        assert wrong.verdict.counterexample.left != wrong.verdict.counterexample.right
    with pytest.raises(dd.Refuted):
        wrong.latex()


@pytest.mark.parametrize("claimed", ["0", "1", "alpha/(n + alpha)", "alpha/(n - 1 + alpha) + 1/10**20"])
def test_a_wrong_limit_is_refuted(claimed):
    last = len(all_steps(CRP)) - 1
    verdict = planted(CRP, last, lambda _: term(claimed)).verdict
    assert (verdict.status, verdict.step) == ("refuted", last)
