import math
from fractions import Fraction
from fractions import Fraction as F
from itertools import permutations, product
from math import comb, exp, factorial, perm, prod

import pytest
from enumeration import rising
from numerics import expression
from planting import planted, step_number

import dirderive as dd
from dirderive.files import built_in
from dirderive.reading.formula import parse_formula as term
from dirderive.terms.build import transform
from dirderive.terms.nodes import ONE

HUGE = 10**15
FEATURES = "p[f] ~ Beta({}) for f in 1..M\nx[t,f] ~ Bernoulli(p[f]) for t in 1..T, f in 1..M"


def polya(draws, weights):
    """The probability of a sequence of draws; `weights` gives the prior weight of a value, and of all."""
    return prod(rising(weights(v), draws.count(v)) for v in set(draws)) / rising(weights(None), len(draws))


def rows(pairs, weights):
    return prod(polya([v for r, v in pairs if r == row], weights) for row in {r for r, _ in pairs})


def beta(value):
    return {1: F(1, 2), 0: F(2), None: F(5, 2)}[value]


def poisson(counts):
    return rising(2, sum(counts)) * F(3) ** 2 / F(3 + len(counts)) ** (2 + sum(counts))


WORDS, LINKS, COUNTS = (
    [[1, 1], [2], [1, 3], [3]],
    [[1, 0, 1, 1], [0, 0, 1, 0], [1, 1, 0, 0], [0, 1, 0, 1]],
    [0, 3, 1, 4],
)
MIXTURES = {
    "dp-mixture": (
        {"D": 4, "N": [2, 1, 2, 1], "V": 3, "beta": F(1, 2), "w": WORDS},
        lambda z: rows([(k, w) for k, ws in zip(z, WORDS, strict=True) for w in ws], lambda v: F(1 if v else 3, 2)),
    ),
    "irm": (
        {"N": 4, "a": F(1, 2), "b": 2, "y": LINKS},
        lambda z: rows([((z[i], z[j]), LINKS[i][j]) for i in range(4) for j in range(4)], beta),
    ),
    "bernoulli-mixture": (
        {"N": 4, "M": 4, "a": F(1, 2), "b": 2, "x": LINKS},
        lambda z: rows([((z[i], f), LINKS[i][f]) for i in range(4) for f in range(4)], beta),
    ),
    built_in("poisson-mixture").read_text().replace("alpha, K", "alpha/(K + 1), K"): (
        {"N": 4, "a": 2, "b": 3, "x": COUNTS},
        lambda z: prod(poisson([x for k, x in zip(z, COUNTS, strict=True) if k == label]) for label in set(z)),
    ),
}


@pytest.mark.parametrize("model", MIXTURES, ids=lambda model: model[:17])
def test_a_mixture_is_the_finite_model_at_huge_k(model):
    data, likelihood = MIXTURES[model]
    derivation = dd.derive(model, "z", limit="K")
    assert derivation.verdict.status == "proved"
    labels = [5, 2, 5, 9]
    for place in range(4):
        used = set(labels[:place] + labels[place + 1 :])
        states = {k: [*labels[:place], k, *labels[place + 1 :]] for k in (*used, 99)}
        weights = {k: polya(z, lambda v: F(3, 2 * HUGE) if v else F(3, 2)) * likelihood(z) for k, z in states.items()}
        weights["new"] = weights.pop(99) * (HUGE - len(used))
        found = derivation.probabilities({**data, "alpha": F(3, 2), "z": labels}, (place + 1,))
        assert found == pytest.approx({k: w / sum(weights.values()) for k, w in weights.items()}, rel=1e-12)
        assert sum(found.values()) == 1


def test_partitions():
    data = {"alpha": F(3, 2), "n": 5, "s": [4, 2, 2, 2, 1]}
    finite = dd.derive("finite-mixture", of="partition")
    assert finite.value({**data, "c": 6}) == perm(6, 3) * polya(data["s"], lambda v: F(1, 4) if v else F(3, 2))
    ewens = dd.derive("ewens")
    assert ewens.value(data) == F(3, 2) ** 3 * 2 / rising(F(3, 2), 5)
    assert str(ewens.result) == str(
        expression("alpha**K*gamma(alpha)*Product(factorial(n_array[j] - 1), (j, 1, K))/gamma(alpha + n)")
    )
    assert "→ 0" in str(ewens) and finite.verdict


@pytest.mark.parametrize(("prior", "a", "b"), [("g/M, 1", 2, 1), ("g*h/M, h", 6, 3), ("g/M, 1 - g/M", 2, 1)])
def test_features(prior, a, b):
    model, matrix = FEATURES.format(prior), [[1, 1, 0], [1, 1, 1], [0, 0, 1]]
    data = {"g": 2, "h": 3, "T": 3, "x": matrix}
    chance = lambda column: float(polya(list(column), {1: F(a, HUGE), 0: b, None: F(a, HUGE) + b}.get))  # noqa: E731
    columns = list(zip(*matrix, strict=True))
    empty = exp(-sum(a / (b + j) for j in range(3)))
    expected = comb(HUGE, 3) * len(set(permutations(columns))) * prod(map(chance, columns)) * empty
    partition = dd.derive(model, of="partition", limit="M")
    assert partition.value(data) == pytest.approx(expected, rel=1e-9) and partition.verdict
    conditional = dd.derive(model, limit="M")
    assert conditional.probabilities(data, (3, 1))[1] == F(2, 2 + b) and conditional.verdict
    rate = a / (b + 2)
    assert conditional.cases["new"].value({**data, "j": 2}) == pytest.approx(exp(-rate) * rate**2 / factorial(2))


def test_the_finite_classes_of_matrices_sum_to_one():
    partition = dd.derive(FEATURES.format("g/M, 1"), of="partition")
    classes = {tuple(sorted(columns)) for columns in product(product((0, 1), repeat=2), repeat=3)}
    assert sum(partition.value({"g": 2, "T": 2, "M": 3, "x": list(zip(*c, strict=True))}) for c in classes) == 1


@pytest.mark.parametrize(
    ("model", "rule", "error"),
    [
        ("ewens", "count-labellings", lambda t: t / term("K!")),
        ("ewens", "count-labellings", lambda t: t * term("(c - K)!/c!")),
        ("ibp", "count-columns", lambda t: transform(t, lambda n: ONE if n.head == "prod" else n)),
        ("crp", "unused-counts", lambda t: t * 0),
        ("irm", "count-unused", lambda t: t * 2),
    ],
)
def test_a_planted_error_is_refuted(model, rule, error):
    derivation = dd.derive(model, of="partition", limit="K") if model == "ibp" else dd.derive(model)
    number = step_number(derivation, rule)
    verdict = planted(derivation, number, error).verdict
    assert (verdict.status, verdict.step) == ("refuted", number)


def test_the_limit_inside_the_sum_over_empty_labels_is_refuted():
    from dataclasses import replace

    from dirderive.derivation import Derivation
    from dirderive.kernel.chain import TENDS
    from dirderive.kernel.prose import say

    new = dd.derive("crp").cases["new"]._script
    early = replace(new.main, steps=new.main.steps[:1]).then(say("limit"), term("0"), TENDS)
    assert Derivation(replace(new, blocks=(), main=early)).verdict.status == "refuted"


@pytest.mark.parametrize(
    ("model", "limit", "cause"),
    [
        (FEATURES.format("g, h"), "M", "no limit.*grows without bound"),
        (built_in("hmm").read_text().replace("alpha, K", "alpha/K, K"), "K", "degenerate"),
        ("lda", "V", "degenerate"),
        ("lda", "D", "counts the data"),
        ("lda", "K", "not interchangeable"),
    ],
    ids=range(5),
)
def test_no_limit_says_why(model, limit, cause):
    with pytest.raises(dd.Unsupported, match=cause):
        dd.derive(model, limit=limit)


def test_a_vanishing_prior_never_opens_a_cluster():
    derivation = dd.derive(built_in("bernoulli-mixture").read_text().replace("alpha/K", "alpha/K**2"), limit="K")
    assert (
        derivation.probabilities({**MIXTURES["bernoulli-mixture"][0], "alpha": 1, "z": [1, 2, 1, 1]}, (1,))["new"] == 0
    )
    assert "degenerate" in str(derivation)


@pytest.mark.parametrize(
    ("probability", "existing", "new"),
    [
        (
            "Product(t + j*d, (j, 1, K - 1))*Product(rf(1 - d, n[j] - 1), (j, 1, K))/rf(t + 1, N - 1)",
            "(n[i] - d)/(N + t)",
            "(t + K*d)/(N + t)",
        ),
        ("t**K*gamma(t)/gamma(t + N)*Product((n[k] - 1)!, (k, 1, K))", "n[i]/(N + t)", "t/(N + t)"),
    ],
)
def test_seating(probability, existing, new):
    derivation = dd.seating(probability, assume=["0 <= d < 1", "t > 0"])
    assert [case.result for case in derivation.cases.values()] == [expression(existing), expression(new)]
    assert derivation.verdict.status == "proved" and "sum to 1" in str(derivation)


def test_an_inconsistent_partition_probability_is_refuted():
    derivation = dd.seating("t**K*Product(n[j]!, (j, 1, K))/rf(t, N)", assume=["t > 0"])
    assert derivation.verdict.counterexample.left == F(3, 2)
    with pytest.raises(dd.Refuted):
        derivation.latex()


@pytest.mark.parametrize(("weight", "size", "new"), [("alpha/(K + 1)", "K + 1", (1, 3)), ("alpha/K", "2*K", (1, 2))])
def test_the_number_of_labels_may_be_a_formula(weight, size, new):
    derivation = dd.derive(f"pi ~ Dirichlet({weight}, {size})\nz[i] ~ Categorical(pi) for i in 1..N", limit="K")
    chances = derivation.probabilities({"alpha": 1, "N": 3, "z": [1, 1, 2]}, (3,))
    assert chances == {1: 1 - Fraction(*new), "new": Fraction(*new)} and derivation.verdict.status == "proved"


def test_twice_the_dishes_are_a_buffet_of_twice_the_rate():
    twice = "pi[k] ~ Beta(alpha/K, 1) for k in 1..2*K\nz[i,k] ~ Bernoulli(pi[k]) for i in 1..N, k in 1..2*K"
    derivation, data = dd.derive(twice, of="partition", limit="K"), {"N": 2, "z": [[1, 1, 0], [0, 1, 1]]}
    assert derivation.value({**data, "alpha": 1}) == pytest.approx(2**3 * math.exp(-3) / 8)
    assert derivation.verdict.status == "proved"


def test_a_finite_buffets_data_may_leave_out_its_empty_columns():
    derivation = dd.derive("ibp", of="partition")
    assert derivation.value({"alpha": 2, "N": 1, "K": 2, "z": [[1]]}) == Fraction(1, 2)


def test_the_labels_of_another_array_may_be_the_ones_that_grow():
    text = """pi ~ Dirichlet(alpha/K, K)
        rho ~ Dirichlet(beta, L)
        eta[k,l] ~ Beta(a, b) for k in 1..K, l in 1..L
        z[i] ~ Categorical(pi) for i in 1..N
        w[j] ~ Categorical(rho) for j in 1..M
        y[i,j] ~ Bernoulli(eta[z[i], w[j]]) for i in 1..N, j in 1..M"""
    data = {"alpha": 1, "beta": 1, "a": 1, "b": 1, "L": 2, "N": 1, "M": 2, "z": [70], "w": [1, 2], "y": [[1, 1]]}
    derivation = dd.derive(text, "w", limit="K")
    # The weights are 1·(1/2) and 2·(2/3).
    assert derivation.probabilities(data, (1,)) == {1: Fraction(3, 11), 2: Fraction(8, 11)}
    assert derivation.verdict.status == "proved"


def test_seating_says_when_the_formula_has_a_constant_factor():
    ewens = "a**K*Product((n[j] - 1)!, (j, 1, K))/rf(a, N)"
    assert ["one customer the formula" in str(dd.seating(f, assume="a > 0")) for f in (ewens, f"2*{ewens}")] == [0, 1]
