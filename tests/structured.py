"""Random models with switches, guards, masks, priors over several lines and unordered pairs, held against `urns`."""

from fractions import Fraction
from random import Random

import pytest
from urns import Urns

import dirderive as dd

LABELS = [
    ["pi ~ Dirichlet(alpha, K)", "z[i] ~ Categorical(pi) for i in 1..N"],
    ["z[i] ~ Uniform(1..K) for i in 1..N"],
    ["pi ~ Dirichlet(alpha + a*(k == 1) for k in 1..K)", "z[i] ~ Categorical(pi) for i in 1..N"],
    [
        "A[h] ~ Dirichlet(alpha + a*(h == k) for k in 1..K) for h in 1..K",
        "z[i] ~ Uniform(1..K) if i == 1 else Categorical(A[z[i-1]]) for i in 1..N",
    ],
    [
        "A[h] ~ Dirichlet(0 if k < h else alpha for k in 1..K) for h in 1..K",
        "z[i] ~ Categorical(A[z[i-1]] if i > 1 else A[1]) for i in 1..N",
    ],
    [
        "L[i,k] in 0..1 for i in 1..N, k in 1..K",
        "pi[i] ~ Dirichlet(alpha*L[i,k] + a*(k == K) for k in 1..K) for i in 1..N",
        "z[i] ~ Categorical(pi[i]) for i in 1..N",
    ],
    ["pi ~ Dirichlet(alpha, K)", "z[i] ~ Categorical(pi) if i == 1 or s[i] else z[i-1] for i in 1..N"],
]
SWITCHES = [
    ["rho ~ Beta(a, b)", "s[i] ~ Bernoulli(rho) for i in 1..N"],
    ["s[i] ~ Uniform(0..1) for i in 1..N"],
    ["rho ~ Beta(a, b)", "s[i] ~ Bernoulli(rho) if i > 1 else 1 for i in 1..N"],
]
CONDITIONS = [
    "s[i]",
    "not s[i]",
    "s[i] != 1",
    "z[i] == 1",
    "z[i] < K",
    "s[i] == 1 and z[i] != 1",
    "s[i] or z[i] <= 1",
    "not (s[i] and i < N)",
    "i > 1 and z[i] == z[i-1]",
    "g[i] == 2",
]
LEAVES = [  # a family, its prior, the rest of its arguments, and some known values
    ("Categorical", "Dirichlet(b, K)", "", ["1", "z[i]"]),
    ("Bernoulli", "Beta(a, b)", "", ["0", "s[i]"]),
    ("Poisson", "Gamma(2, b)", "", ["0", "z[i]"]),
    ("Normal", "Normal(m, var=a)", ", var=b", []),
]
VALUES = {"z": lambda n: range(1, n["K"] + 1), "s": lambda n: (0, 1)}


def leaf(random):
    family, prior, rest, known = random.choice(LEAVES)
    other = prior.replace("b", "alpha", 1) if family != "Normal" else prior.replace("m,", "b,")
    lines = [f"psi ~ {prior}"]
    if random.random() < 0.3:
        lines += [f"phi[1] ~ {other}", f"phi[k] ~ {prior} for k in 2..K"]
    else:
        lines += [f"phi[k] ~ {prior} for k in 1..K"]
    first, second = random.sample(CONDITIONS, 2)
    own, shared = f"{family}(phi[z[i]]{rest})", f"{family}(psi{rest})"
    forms = [f"{family}(phi[z[i]] if {first} else psi{rest})", f"{own} if {first} else {shared}"]
    forms += [f"{shared} if {first} else {family}(phi[min(z[i], 2)]{rest})"]
    for value in known:
        forms += [f"{own} if {first} else {value}", f"{value} if {first} else {own} if {second} else {shared}"]
    entry, loops = random.choice(
        [
            ("x[i]", "i in 1..N"),
            ("x[i]", "i in 1..N"),
            ("x[i]", "i in 1..N where g[i] != 1 or i == 1"),
            ("x[i,j]", "i in 1..N, j in 1..M[i]"),
            ("x[i,j]", "i in 1..N, j in 1..N where j != i"),
        ]
    )
    return [*lines, f"{entry} ~ {random.choice(forms)} for {loops}"], family


def edges(random):
    loops = random.choice(["j in i+1..N", "j in 1..N where j != i", "j in 1..N where i < j and g[j] == 2"])
    prior, chance = random.choice(
        [
            (["eta[k,l] ~ Beta(a, b) for k in 1..K, l in k..K"], "eta[min(z[i], z[j]), max(z[i], z[j])]"),
            (["eta[k,l] ~ Beta(a + k, b) for k in 1..K, l in 1..k"], "eta[max(z[i], z[j]), min(z[j], z[i])]"),
            (["eta[k] ~ Beta(a, b) for k in 1..K", "eps ~ Beta(b, a)"], "eta[z[i]] if z[i] == z[j] else eps"),
            (
                ["eta[k,k] ~ Beta(a, b) for k in 1..K", "eta[k,l] ~ Beta(b, 1) for k in 1..K, l in 1..K where k != l"],
                "eta[z[i], z[j]]",
            ),
        ]
    )
    return [*prior, f"x[i,j] ~ Bernoulli({chance}) for i in 1..N, {loops}"], "Bernoulli"


def random_structured_model(random):
    data, family = (edges if random.random() < 0.25 else leaf)(random)
    lines = [*random.choice(LABELS), *random.choice(SWITCHES), "g[i] in 1..2 for i in 1..N", *data]
    random.shuffle(lines)
    return "\n".join([*lines, *["observed x"] * (random.random() < 0.5)]), family


def random_inputs(random):
    inputs = {name: Fraction(random.randint(1, 9), random.randint(1, 3)) for name in ("alpha", "a", "b", "m")}
    count = random.randint(2, 4)
    return inputs | {"N": count, "K": random.randint(2, 3), "M": [random.randint(0, 2) for _ in range(count)]}


def close(found, expected):
    return found == pytest.approx({key: float(value) for key, value in expected.items()}, rel=1e-9)


def structure_property(seed):
    random = Random(seed)
    text, family = random_structured_model(random)
    states = [Urns(text, random_inputs(random), random) for _ in range(2)]
    names = random.choice([["z"], ["z"], ["s"], ["s", "z"]])
    joint, conditional = dd.derive(text, of="joint"), dd.derive(text, names)
    assert joint.verdict.status == "proved", text
    # A case that only data of probability 0 is in cannot be checked.
    assert conditional.verdict.status == "proved" or "no small case" in conditional.verdict.reason, text
    for state in states:
        data, values = state.data(), [VALUES[name](state.inputs) for name in names]
        assert float(joint.value(data)) == pytest.approx(float(state.joint()), rel=1e-9), text
        for at in state.positions(names):
            found = {key: float(p) for key, p in conditional.probabilities(data, at).items()}
            assert close(found, state.conditional(names, at, values)), (text, data, at)
    if seed % 2:
        check_prediction(text, family, states[0])


def check_prediction(text, family, state):
    """The page says which entries it sums out; they are those that it is not given."""
    derivation = dd.derive(text, "x", of="predictive")
    assert derivation.verdict.status == "proved", (derivation.verdict, text)
    hidden = [entry.name for entry in derivation._script.main.resampled[:-1]]
    values, data = [VALUES[name](state.inputs) for name in hidden], state.data()
    for at in state.positions(["x"]):
        if family in ("Poisson", "Normal"):
            both = sum(state.weights(hidden, at, values).values())
            rest = state.joint(without=[(name, at) for name in (*hidden, "x")])
            found = derivation.value(data | dict(zip("ij", at, strict=False)))
            assert float(found) == pytest.approx(float(both / rest), rel=1e-9), (text, data, at)
        else:
            own = VALUES["z" if family == "Categorical" else "s"](state.inputs)
            found = {key: float(p) for key, p in derivation.probabilities(data, at).items()}
            assert close(found, state.conditional([*hidden, "x"], at, [*values, own], slice(-1, None))), (
                text,
                data,
                at,
            )
