"""Seeded generators of models, formulas and limits."""

import re
from fractions import Fraction
from itertools import count

import sympy

SIZES = ("K", "L", "V")


def random_model(random, leaves=0):
    """A valid model, with plates, chains, pairs, given data and shared priors, and leaves from the other families."""
    priors, lines, arrays = {}, [], []  # an array is (name, plate, range of values)
    names = (f"x{number}" for number in count(1))
    plates = random.choice(
        [
            {"i": "i in 1..N"},
            {"i": "i in 1..N", "i,f": "i in 1..N, f in 1..M"},
            {"d": "d in 1..D", "d,i": "d in 1..D, i in 1..N[d]"},
            {"i": "i in 1..N", "i,j": f"i in 1..N, j in {random.choice(['1..N', 'i+1..N', '1..i-1'])}"},
            {"t": "t in 1..T"},
            {"d": "d in 1..D", "d,t": "d in 1..D, t in 1..N[d]"},
            {"i": "i in 1..N", "e": "e in 1..E"},
        ]
    )
    pointers = "e" in plates and random.random() < 0.5
    if pointers:
        lines.append("next[i] in 1..N for i in 1..N")
    if "e" in plates:
        lines += ["u[e] in 1..N for e in 1..E", "g[e] in 1..N for e in 1..E"]

    def readable(plate):
        """The entries that a draw on this plate can use as a row, with their ranges."""
        for name, own, values in arrays:
            if not own:
                yield name, values
            elif plate == own or plate.startswith(own + ","):
                yield f"{name}[{own}]", values
            if (own, plate) == ("i", "i,j"):
                yield f"{name}[j]", values
                yield from [(f"{name}[i-1]", values)] * plates[plate].endswith("i-1")
            if (own, plate, "e" in plates) == ("i", "i", True) and pointers:
                yield f"{name}[next[i]]", values
            if (own, plate) == ("i", "e"):
                yield from ((f"{name}[{end}[e]]", values) for end in "ug")
        yield from (
            (index, {"f": "1..M", "d": "1..D", "i": "1..N"}[index])
            for index in plate.split(",")[:1]
            if index in "di" and index
        )
        yield from [("f", "1..M")] * (plate == "i,f")

    def source(family, size, rows):
        key = (family, size, tuple(values for _, values in rows))
        if key not in priors or random.random() < 0.4:
            name, index = f"w{len(lines)}", "kls"[: len(rows)]
            by_row = f"h{len(lines)}[{','.join(index)}" if rows and random.random() < 0.25 else ""
            first = by_row + "]" if by_row else random.choice(["a", "b", "2", "a/3"])
            symmetric = random.choice([f"{first}, {size}", f"{first}/{size}, {size}".replace("2/", "a/")])
            vector = f"{by_row}, 1..{size}]" if by_row else f"h{len(lines)}[1..{size}]"
            prior = {
                "Categorical": f"Dirichlet({random.choice([symmetric, symmetric, vector])})",
                "Bernoulli": f"Beta({first}, {random.choice(['b', '1', 'a'])})",
                "Poisson": f"Gamma({first}, b)",
            }[family]
            loops = ", ".join(f"{i} in {values}" for i, (_, values) in zip(index, rows, strict=True))
            lines.append(f"{name}[{','.join(index)}] ~ {prior} for {loops}" if rows else f"{name} ~ {prior}")
            priors[key] = name
        return priors[key] + (f"[{', '.join(entry for entry, _ in rows)}]" if rows else "")

    for number in range(random.randint(2, 4)):
        name, plate = next(names), random.choice([*plates] * 6 + [""]) if number else next(iter(plates))
        family = random.choice(["Categorical"] * 3 + ["Bernoulli"] + ["Bernoulli", "Poisson", "given"] * bool(number))
        size = random.choice(SIZES)
        values = "0..1" if family == "Bernoulli" else f"1..{size}"
        entry, loops = (f"{name}[{plate}]", f" for {plates[plate]}") if plate else (name, "")
        options = list(readable(plate))
        rows = random.sample(options, min(len(options), random.choice([0, 1, 1, 1, 2, 2]))) if number else []
        if family == "given":
            lines.append(f"{entry} in {values}{loops}")
        elif plate.endswith("t") and random.random() < 0.7 and (family != "Poisson" or arrays[0][1] == plate):
            lag = random.choice([1, 1, 2])
            earlier, span = (name, values) if family != "Poisson" else arrays[0][::2]
            past = [(f"{earlier}[{plate[:-1]}t-{back}]", span) for back in random.choice([range(lag, 0, -1), [lag]])]
            outer = f" for {plates['d']}" if "," in plate else ""
            for start in range(1, lag + 1):
                draw = f"{name}[{plate[:-1]}{start}] ~ {family}({source(family, size, [])}){outer}"
                lines.append(draw)
            draw = f"{entry} ~ {family}({source(family, size, [*past, *rows[:1]])})"
            lines.append(draw + loops.replace("t in 1..", f"t in {lag + 1}.."))
        elif family == "Categorical" and plate and random.random() < 0.1 and not any("p[" in line for line in lines):
            lines.append(f"{entry} ~ Categorical(p[1..A]){loops}")
            values = "1..A"
        else:
            exposure = f" * r{number}[{plate}]" if family == "Poisson" and plate and random.random() < 0.5 else ""
            draw = f"{entry} ~ {family}({source(family, size, rows)}{exposure}){loops}"
            lines.append(draw)
        if family != "Poisson":
            arrays.append((name, plate, values))
    for _ in range(leaves):
        plate = random.choice(list(plates))
        options = list(readable(plate))
        rows = random.sample(options, min(len(options), random.choice([0, 1, 1, 1, 1, 2])))
        lines += random_leaf(random, next(names), plate, plates[plate], rows)
    random.shuffle(lines)
    return "\n".join(lines)


def random_leaf(random, name, plate, loops, rows):
    """The lines of an observed array and of its priors. `rows` are the entries that pick a row, with their ranges."""
    lines, weight = [], random.choice(["", "", f" * r{name}[{plate}]"])

    def prior(letter, law, count):
        """Declare a prior with the first `count` subscripts. Returns its row in a draw, and in another prior."""
        index = ",".join("kl"[:count])
        ranges = ", ".join(f"{i} in {values}" for i, (_, values) in zip("kl", rows[:count], strict=False))
        lines.append(f"{letter}{name}[{index}] ~ {law} for {ranges}" if count else f"{letter}{name} ~ {law}")
        picked = ", ".join(entry for entry, _ in rows[:count])
        return (f"{letter}{name}[{picked}]", f"{letter}{name}[{index}]") if count else (letter + name,) * 2

    kind = random.choice(["Normal"] * 3 + ["MvNormal"] * (3 * ("1..D" not in loops)) + list(SCALAR_LEAVES))
    if kind in SCALAR_LEAVES:
        law, arguments = SCALAR_LEAVES[kind]
        trials = random.choice(["2", "C", f"C{name}[{plate}]"])
        arguments = arguments.format(row=prior("w", law, len(rows))[0], weight=weight, trials=trials)
    else:
        known, unknown = GAUSSIAN_SCALES[kind]
        keyword, law = random.choice([*unknown, *known])
        scale = prior("s", law, random.choice([len(rows), len(rows), 0])) if "(" in law else (law, law)
        mean = "m[1..D]" if kind == "MvNormal" else random.choice(["m0", "0"])
        if "(" not in law or random.random() < 0.8:
            own = scale[1] if "(" in law else law.replace("sigma", "omega")
            mean = prior("w", f"{kind}({mean}, {keyword}={own} * kappa)", len(rows))[0]
        arguments = f"{mean}, {keyword}={scale[0]}{weight}"
    return [*lines, f"{name}[{plate}] ~ {kind}({arguments}) for {loops}"]


SCALAR_LEAVES = {
    "Pareto": ("Gamma(a, b)", "1/2, {row}{weight}"),
    "Binomial": ("Beta(a, b)", "{trials}, {row}"),
    "Geometric": ("Beta(a, 2)", "{row}"),
    "NegativeBinomial": ("Beta(a, b)", "b, {row}"),
    "Multinomial": ("Dirichlet(b, V)", "{trials}, {row}"),
    "Exponential": ("Gamma(a, b)", "{row}{weight}"),
    "Gamma": ("Gamma(a, b)", "shape, {row}{weight}"),
    "InverseGamma": ("Gamma(2, b)", "a, {row}{weight}"),
}
GAUSSIAN_SCALES = {
    "Normal": (
        [("var", "sigma"), ("sd", "sigma"), ("precision", "sigma")],
        [("precision", "Gamma(a, b)"), ("var", "InverseGamma(a, b)")] * 2,
    ),
    "MvNormal": (
        [("cov", "sigmas[1..D, 1..D]"), ("precision", "sigmas[1..D, 1..D]")],
        [("precision", "Wishart(nu, psi[1..D, 1..D])"), ("cov", "InverseWishart(nu, psi[1..D, 1..D])")] * 2,
    ),
}


ASSUME = [
    "a > 0",
    "b > 0",
    "n integer",
    "n >= 0",
    "m integer",
    "m >= 1",
    "K integer",
    "K >= 1",
    "x > 0",
    "y integer",
    "y >= 0",
]


def random_formula(random, depth=0, index=None):
    """A product of gamma-like factors; now and then a sum of two, or one under a Σ or ∏."""
    reals, counts = ["a", "b", "a + b", "a/2", "2*a", "a/b"], ["n", "m", "n + m", "2*n", "2", "3"]
    if index:
        reals, counts = [*reals[:2], *[f"x[{index}]", f"a + {index}"] * 2], [*counts[:2], index, f"y[{index}]"]

    def count():
        return random.choice(counts) + random.choice(["", "", " + 1", " + 2"])

    def real():
        extra = f" + KroneckerDelta({index}, 1)" if index and random.random() < 0.15 else ""
        return random.choice(reals) + random.choice(["", "", " + 1", " + 2", " + 1/2", " + n", " + m - 1"]) + extra

    def factor():
        makers = [
            *[lambda: f"gamma({real()})"] * 5,
            *[lambda: f"({real()})", lambda: f"factorial({count()})"] * 2,
            lambda: f"({count()} + 1)",
            lambda: f"rf({real()}, {count()})",
            lambda: f"ff({count()} + m + n + 5, {random.choice(['n', 'm', '2'])})",
            lambda: f"beta({real()}, {real()})",
            lambda: f"{random.choice(['rf', 'ff', 'binomial'])}(-({real()}), {count()})",
            lambda: f"gamma({random.choice(['1', '1/2', '-2'])} - {random.choice(['a', 'b', '2*a'])})",
            lambda: f"binomial(n + m + {random.randint(1, 2)}, {random.choice(['n', 'm', 'm + 1', '2'])})",
            lambda: f"({random.choice(reals)})**({count()})",
        ]
        if not depth:
            ends = random.choice(["1, K", "1, K", "1, K + 1", "2, K", "1, m"])
            head = random.choice(["Product", "Product", "Sum"]) if ends != "2, K" else "Product"
            makers += [lambda: f"{head}({random_formula(random, 2, 'k')}, (k, {ends}))"] * 3
        return random.choice(makers)()

    factors = [factor() for _ in range(random.randint(1, 3) if depth == 2 else random.randint(2, 5))]
    for _ in range(random.randint(0, 2)):  # near-twins, so that something cancels
        twin = random.choice(factors)
        factors.append(
            twin.replace(")", " + 1)", 1)
            if twin[:3] in ("gam", "fac", "rf(", "bet") and "Kron" not in twin
            else re.sub(r"\bk\b", "k" if index else "j", twin)
        )
    text = factors[0] + "".join(random.choice("*/") + factor for factor in factors[1:])
    roll = random.random() if not depth else 1
    if roll < 0.2:
        return f"{text} {random.choice('+-')} {text}*({real()})/({real()})"
    positive = not re.search(r"\(-| - (2\*)?[ab]\b", text)
    return f"log({text}) - log({factors[0]})" if roll < 0.3 and positive else text


def random_limit(random):
    """A formula in c, and the point that c tends to."""
    shift = lambda: random.choice(["a", "b", "m", "1", "1/2", "n", "2"])  # noqa: E731
    makers = [
        lambda: f"gamma(c + {shift()})/gamma(c + {shift()})",
        lambda: f"gamma({random.choice(['m', 'n', 'a', '1'])} + a/c)/gamma({random.choice(['a', 'b'])}/c)",
        lambda: f"c**({random.choice(['a - b', '-m', 'n', '-1', '1', '2', '-a'])})",
        lambda: f"(1 {random.choice('+-')} {shift()}/c)**(c + {shift()})",
        lambda: f"binomial(c, {random.choice(['m', 'n', '2'])})/c**{random.choice(['m', 'n', '2'])}",
        lambda: f"(c + {shift()})/(2*c + {shift()})",
        lambda: f"rf(c*a, m)/rf(c*b + {shift()}, m)",
        lambda: f"c*rf(a/c, {random.choice(['m', 'n'])})",
        lambda: f"(gamma(m + a/c)/gamma(m))**c",  # noqa: F541
        lambda: f"c*(1 - rf(a - a/c, {random.choice(['m', 'n', '3'])})/rf(a, {random.choice(['m', '3'])}))",
        lambda: f"c*(loggamma(c + {shift()}) - loggamma(c) - {shift()}*log(c))",
        lambda: f"c*(digamma(c + {shift()}) - log(c))",
        lambda: f"Product({random.choice(['gamma(x[k] + a/c)', 'c*rf(a/c, y[k] + 1)', '(1 + x[k]/c)**c'])}, (k, 1, K))",
        lambda: f"Sum(c*(gamma(x[k] + {shift()}/c) - gamma(x[k])), (k, 1, K))",
        lambda: f"Product(j + {shift()}/c, (j, {random.choice(['0, m - 1', '1, n', '0, n'])}))",
        lambda: f"{random.choice(['binomial', 'rf', 'ff'])}({shift()} - c, n)/c**n",
        lambda: "gamma(2*c)/(4**c*gamma(c)**2*sqrt(c))",
        lambda: f"c*beta(a/c, {random.choice(['m', 'b'])})/c**2",
    ]
    text = "*".join(random.choice(makers)() for _ in range(random.randint(1, 3)))
    if random.random() < 0.2:
        return text.replace("/c", "/(1/h)").replace("(c", "((1/h)").replace("c*", "(1/h)*").replace(
            "*c", "*(1/h)"
        ).replace("h", "c"), "0"
    return text, "oo"


_STRAYS = (
    "( ) [ ] { } , .. . - + * / ** ^ ! = < ~ # | _ & $ ' 0 1 -1 1/2 99999 k K n pi oo α ＝ for in of as -> gamma Sum"
    r" \\ \frac \sum \prod \int \lim \cdots \to \infty \left \text \quad \propto \binom \sqrt \log \hat \mid \def d"
).split()


def mistyped(random, text):
    """The text with a few words or signs lost, doubled, swapped or put in."""
    words = re.findall(r"\\?[A-Za-z]+|\d+|\s+|.", text)
    for _ in range(random.choice([1, 1, 2, 3])):
        place, other = random.randrange(len(words)), random.choice(words)
        end = place + random.choice([0, 1, 1, 1, 2, 4])
        words[place:end] = random.choice([[""], [other], [other], [random.choice(_STRAYS) + " "], words[place:end] * 2])
    return "".join(words)


def random_switch(rng):
    """A formula in x, y and the integer n that is 0 almost everywhere, and a point at which it is not."""
    point = {
        "x": Fraction(rng.randint(-300, 300), rng.choice([1, 1, 2, 7])),
        "y": rng.randint(-50, 50),
        "n": rng.randint(-90, 90),
    }

    def gap():
        """A formula that is 0 at the point."""
        name, other = rng.sample(sorted(point), 2)
        a, b = rng.randint(1, 5), rng.choice([0, 0, 1, -1]) * (name != "n")
        value = a * point[name] + b * point[other]
        linear = f"({a}*{name} + ({b})*{other} - ({value}))"
        return rng.choice([linear, linear, f"({name}**2 - ({point[name] ** 2}))", f"{linear}/({other}**2 + 1)"])

    name, slope = rng.choice("xn"), rng.choice([1, -1])
    beyond = f"({slope}*({name} - ({point[name]})) - 1)"  # it is −1 at the point
    makers = [
        lambda: f"KroneckerDelta({gap()}, 0)",
        lambda: f"KroneckerDelta({gap()}, 0)*KroneckerDelta({gap()}, 0)",
        lambda: f"(Abs({beyond}) - {beyond})",
        lambda: f"(sqrt({beyond}**2) - {beyond})",
        lambda: f"Piecewise((1, -1/1000 < {gap()} < 1/1000), (0, True))",
        lambda: f"Sum(KroneckerDelta(k + {gap()}, 2), (k, 2, 2))",
    ]
    return rng.choice(makers)(), point


def random_expectation(rng):
    """A Dirichlet and a formula whose bound indices are drawn from the same few letters as its free names."""
    weight, size, first, second = rng.choice("ajkm"), rng.choice("KJ"), *(rng.choice("ajkmKJt") for _ in range(2))
    under = rng.choice([f"{weight}, {size}", f"{weight}/{size}, {size}", f"{weight}[1..{size}]"])
    formulas = [
        "Sum(pi[{0}]**2, ({0}, 1, {K}))",
        "Sum({0}*pi[{0}], ({0}, 1, {K}))*Sum(pi[{1}]**2, ({1}, 1, {K}))",
        "Product(pi[{0}], ({0}, 1, {K}))",
        "Sum(pi[{0}]*log(pi[{0}]), ({0}, 1, {K}))",
        "pi[1]*Sum(log(pi[{0}]), ({0}, 1, {K}))",
        "log(1 - pi[1]) + Sum(pi[{0}], ({0}, 1, {K}))**3",
    ]
    formula = rng.choice(formulas)
    return under, formula.format(first, second, K=size), formula.format("p", "q", K=size), weight, size


DECLARATIONS = {
    "positive": [Fraction(1, 3), 1, 7],
    "negative": [Fraction(-1, 3), -1, -7],
    "nonnegative": [0, Fraction(1, 3), 7],
    "nonpositive": [0, Fraction(-1, 3), -7],
    "nonzero": [Fraction(1, 3), -1, 1],
    "zero": [0],
    "integer": [-3, -1, 0, 1, 2],
    "even": [-2, 0, 4],
    "odd": [-3, -1, 1],
    "real": [Fraction(-1, 3), 0, 1],
}


def random_declared(rng):
    """A SymPy object that declares something, values that stand for all it allows, and a claim that may need it."""
    word, name = rng.choice(sorted(DECLARATIONS)), rng.choice(["x", "α", r"\beta", "n_{k}", "lamda", r"\hat{x}"])
    low = rng.randint(-3, 2)
    x, values = rng.choice(
        [
            (sympy.Symbol(name, **{word: True}), DECLARATIONS[word]),
            (sympy.Dummy(name, **{word: True}), DECLARATIONS[word]),
            (sympy.IndexedBase(name, **{word: True})[1], DECLARATIONS[word]),
            (sympy.Idx(name, (low, low + 3)), range(low, low + 4)),
        ]
    )
    claims = [
        (sympy.Abs(x, evaluate=False), x),
        (sympy.Abs(x, evaluate=False), -x),
        (sympy.sin(sympy.pi * x, evaluate=False), sympy.S(0)),
        (sympy.cos(sympy.pi * x, evaluate=False), sympy.S(1)),
        (sympy.Piecewise((1, sympy.Eq(x, 0, evaluate=False)), (0, True), evaluate=False), sympy.S(0)),
    ]
    return x, values, *rng.choice(claims)
