import random

import mpmath
import pytest
from numerics import close, evaluate, expression
from properties import (
    clash_property,
    declared_property,
    families_property,
    formula_property,
    limit_property,
    model_property,
    order_property,
    switch_property,
    typo_property,
)

import dirderive.algebra.analysis
import dirderive.algebra.simplify  # noqa: F401  (declares the rules)
from dirderive.checking.cited import check_identity
from dirderive.checking.formulas import try_claim
from dirderive.checking.lines import Claim
from dirderive.kernel.rule import RULES, Context
from dirderive.reading.problem import Reader
from dirderive.symbolic.export import to_sympy
from dirderive.terms.algebra import is_zero
from dirderive.terms.nodes import Var, substitute


def posed(rule):
    reader = Reader()
    return reader.problem(
        [reader.term(side) for side in rule.identity.split(" = ")], [rule.given] if rule.given else []
    )


@pytest.mark.parametrize("name", RULES)
def test_a_rules_identity_holds(name):
    problem = posed(RULES[name])
    left, right = problem.terms
    assert try_claim(Claim(left, "=", right), problem.conditions, wanted=12).status == "checked"
    assert try_claim(Claim(left, "=", right + 1), problem.conditions).status == "refuted"


@pytest.mark.parametrize("name", RULES)
def test_the_identities_that_a_rule_cites_hold(name):
    assert all(check_identity(identity).status == "checked" for identity in RULES[name].cites)


@pytest.mark.parametrize("name", RULES)
def test_a_rule_derives_its_identity(name):
    """So a rule that is broken, or that never fires, fails here."""
    problem = posed(RULES[name])
    left, right = problem.terms
    found = RULES[name].exhaust(left, Context(problem.facts))
    assert found != left
    assert try_claim(Claim(found, "=", right), problem.conditions, wanted=12).status == "checked"


@pytest.mark.parametrize("seed", range(60))
def test_random_formulas(seed):
    formula_property(seed)


@pytest.mark.parametrize("seed", range(40))
def test_random_limits(seed):
    limit_property(seed)


@pytest.mark.parametrize("seed", [*range(4), 1089])
def test_random_models(seed):
    model_property(seed)


@pytest.mark.parametrize("seed", [0, 1, 2, 4])
def test_random_models_of_all_families(seed):
    families_property(seed)


@pytest.mark.parametrize("seed", range(8))
def test_random_typos(seed):
    typo_property(seed)


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("holds", [switch_property, declared_property])
def test_random_verdicts(holds, seed):
    holds(seed)


@pytest.mark.parametrize("seed", range(6))
def test_random_names_that_clash(seed):
    clash_property(seed)


def test_random_calls_in_any_order():
    order_property(0)


def random_arithmetic(rng, depth=3):
    if not depth:
        return rng.choice(["a", "b", "2", "3", "1/2", "gamma(a)", "x[1]"])
    a, b = (random_arithmetic(rng, rng.randrange(depth)) for _ in range(2))
    return rng.choice([f"({a} + {b})", f"({a} - {b} + 7/3)", f"({a})*({b})", f"({a})/({b})", f"({a})**2", f"a**({b})"])


@pytest.mark.parametrize("seed", range(4))
@mpmath.workdps(50)
def test_building_terms_keeps_the_value_and_gives_sympys_own_form(seed):
    rng, at = random.Random(seed), {"a": "7/5", "b": "11/13", "x": ["5/17"]}
    for text in (random_arithmetic(rng, 4) for _ in range(40)):
        expr = to_sympy(Reader().term(text))
        assert close(evaluate(expr, at), evaluate(expression(text), at))
        assert not expr.args or expr == expr.func(*expr.args)


def test_substitution_captures_no_index():
    term = Reader().term
    assert substitute(term("Sum(x[k]*a, (k, 1, K))"), {Var("a"): Var("k")}) == term("Sum(x[j]*k, (j, 1, K))")
    assert substitute(term("n + n[n]"), {Var("n"): term("2")}) == term("2 + n[2]")
    assert not is_zero(term("Sum(Sum(x[i, j], (i, 1, K)), (j, 1, L)) - Sum(Sum(x[j, i], (i, 1, K)), (j, 1, L))"))
