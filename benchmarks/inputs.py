"""Inputs made afresh from a seed, so that nothing can be tuned to them."""

from fractions import Fraction

import sympy
from sympy import binomial, factorial, gamma

A, B, C, X = sympy.symbols("a b c x", positive=True)
N, M = sympy.symbols("n m", positive=True, integer=True)


def gamma_ratio(random, factors, shift=3):
    """`factors` gammas, in pairs whose arguments are up to `shift` apart."""
    names = sympy.symbols(f"u1:{factors // 2 + 1}", positive=True)
    pairs = []
    for name in names:
        x = name + random.choice([0, N, A, A / C, N + A]) + random.randint(0, 3)
        pairs.append((gamma(x + random.randint(max(1, shift - 2), shift)) / gamma(x)) ** random.choice([1, -1]))
    return sympy.Mul(*pairs)


def limits(random):
    """One formula of each kind that SymPy can also take to c = ∞."""
    p, q = random.sample(range(1, 6), 2)
    return [
        (N + A / C) / (N + p + A),
        (C - p) * (A / C) / (N + q + A),
        C * gamma(N + p + A / C) / gamma(A / C),
        C**2 * gamma(p + A / C) * gamma(N + B / C) / (gamma(A / C) * gamma(B / C)),
        gamma(C + A + p) / gamma(C + p) * C**-A,
        gamma(q * C + p) / (gamma(q * C) * C**p),
        factorial(C) / (factorial(C - p) * C**p),
        (1 + p * A / C) ** (C + q),
        binomial(C, p) * (X / C) ** p * (1 - X / C) ** (C - p),
        (gamma(p + 1) * gamma(1 + A / C) / gamma(p + 1 + A / C)) ** C,
    ]


def identities(random):
    """Pairs of sides, true and false."""
    p, q = random.sample(range(1, 5), 2)
    ratio = gamma(N + A + p) / gamma(N + A)
    return [
        (ratio, sympy.rf(N + A, p)),
        (ratio, sympy.rf(N + A + 1, p)),
        (
            gamma(A + p) * gamma(A + p + sympy.S.Half),
            2 ** (1 - 2 * A - 2 * p) * sympy.sqrt(sympy.pi) * gamma(2 * A + 2 * p),
        ),
        (binomial(N + M + q, M) * (N + M + q + 1) / (M + 1), binomial(N + M + q + 1, M + 1)),
        (sympy.beta(A + p, B) / sympy.beta(A + p - 1, B), (A + p - 1) / (A + B + p - 1)),
        (gamma(N + 1 + A / C) * gamma(N + A) / (gamma(N + A / C) * gamma(N + A + 1)), (N + A) / (N + q + A)),
    ]


def wide_model(features):
    """A mixture with this many features, two statements each."""
    lines = ["pi ~ Dirichlet(alpha, K)", "z[i] ~ Categorical(pi) for i in 1..N"]
    for f in range(features):
        lines.append(f"phi{f}[k] ~ Dirichlet(beta{f}, V{f}) for k in 1..K")
        lines.append(f"x{f}[i] ~ Categorical(phi{f}[z[i]]) for i in 1..N")
    return "\n".join(lines)


def corpus(random, tokens):
    """Data for the built-in `lda`, in documents of 100 tokens."""
    sizes = {"K": 20, "V": 2000, "D": tokens // 100, "N": [100] * (tokens // 100)}
    z, w = ([[random.randint(1, sizes[size]) for _ in range(100)] for _ in sizes["N"]] for size in "KV")
    return {**sizes, "alpha": [Fraction(1, 10)] * 20, "beta": Fraction(1, 100), "z": z, "w": w}


def document(random, steps):
    """Markdown with this many steps, no two alike."""
    chains = []
    for number in range(steps // 2):
        x, y = (rf"{name}_{{k}} + {number + random.randint(1, 3)} + \alpha/K" for name in "nm")
        chains.append(
            rf"$$\frac{{\Gamma({x} + 1)\Gamma({y})}}{{\Gamma({x})\Gamma({y} + 1)}}"
            "\n"
            rf"= \frac{{({x})\Gamma({y})}}{{\Gamma({y} + 1)}} = \frac{{{x}}}{{{y}}}$$"
        )
    return "\n\n".join(chains)
