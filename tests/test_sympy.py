"""SymPy expressions, on their way in and out."""

import math
from fractions import Fraction as F

import mpmath
import pytest
import sympy
from sympy import Abs, Dummy, Eq, Idx, IndexedBase, Piecewise, Product, Sum, Symbol, gamma, symbols

import dirderive as dd
from dirderive.files import built_ins

CRP = dd.derive("crp")
alpha, n, i, j, k, K, x = symbols("alpha n i j k K x")
a = Symbol("a", positive=True)


def by_name(expr):
    """Each free symbol and array of the expression, built afresh from its name alone."""
    arrays = {entry.base.name for entry in expr.atoms(sympy.Indexed)}
    numbers = {symbol.name for symbol in expr.free_symbols if isinstance(symbol, Symbol)} - arrays
    return [Symbol(name) for name in sorted(numbers)], [IndexedBase(name) for name in sorted(arrays)]


def test_the_headline_formula_is_live():
    existing, count = CRP.cases["existing"].result, IndexedBase("n_array")[i]
    assert existing == count / (alpha + n - 1) and hash(existing) == hash(count / (alpha + n - 1))
    assert sympy.diff(existing, count) == 1 / (alpha + n - 1)
    assert existing.subs({count: 3, n: 5, alpha: 2}) == F(1, 2) == existing.subs({n: 5, alpha: 2}).subs(count, 3)
    assert sympy.lambdify([count, n, alpha], existing)(3, 5, 2) == 0.5
    assert sympy.lambdify([count.base, i, n, alpha], existing)({7: 3}, 7, 5, 2) == 0.5
    assert sympy.latex(existing) == r"\frac{{n_{i}}}{\alpha + n - 1}"
    assert CRP.cases["existing"].value({"n_array": [3], "i": 1, "n": 5, "alpha": 2}) == F(1, 2)


@pytest.mark.parametrize("formula", ["n[k]*n", "Sum(k[k], (k, 1, K))", "x[1] + x + x_array"])
def test_an_array_and_a_number_never_share_a_name(formula):
    result = dd.simplify(formula).result
    arrays = {entry.base.name for entry in result.atoms(sympy.Indexed)}
    numbers = result.replace(lambda node: isinstance(node, sympy.Indexed), lambda node: sum(node.indices))
    assert arrays and arrays.isdisjoint(symbol.name for symbol in numbers.atoms(Symbol))


class Everywhere:
    """An array with the same entry at every subscript."""

    def __getitem__(self, subscripts):
        return 1


# These are slow, and have no kind of line that the others lack.
ALIKE = ("dp-gaussian-mixture", "sentiment-topics", "twitter-lda", "sticky-hmm", "mixed-membership", "irm")
ALIKE += ("labelled-topics", "labelled-lda", "author-topic", "block-model")
# SymPy's lambdify takes a symbol named gamma for the function; and a partition's probability has no plain line.
ALIKE += ("hdp-lda", "pitman-yor-mixture", "undirected-blocks", "hmm")
ALIKE += ("wishart-mixture",)  # a line that holds up to a constant has no value


@pytest.mark.parametrize("name", [name for name in built_ins() if name not in ALIKE])
def test_every_line_can_be_computed_with(name):
    derivation = dd.derive(name)
    for step in (step for part in (derivation, *derivation.cases.values()) for step in part.steps):
        expr = step.expr
        assert sympy.latex(expr) and str(expr)
        if expr.has(sympy.MatrixExpr):
            continue  # it needs a dimension first, as in test_gaussians.py
        numbers, arrays = by_name(expr)
        for symbol in numbers:
            assert symbol not in expr.subs(symbol, Symbol("other")).free_symbols
        values = [{"theta": 0.5, "K": 4, "c": 4, "K_+": 2, "j": 1, "v": 1}.get(symbol.name, 3) for symbol in numbers]
        function = sympy.lambdify([*numbers, *arrays], expr, "mpmath", dummify=True)
        assert not mpmath.isnan(function(*values, *[Everywhere()] * len(arrays)))


def at_two_labels(expr, values):
    """SymPy's own value of the line, with the sizes put in first."""
    expr = expr.subs({symbol: value for symbol, value in values.items() if isinstance(symbol, Symbol)}).doit()
    return expr.subs({entry: value for entry, value in values.items() if not isinstance(entry, Symbol)}).doit()


def test_a_line_with_an_integral_has_its_value():
    draws, counts = IndexedBase("s"), IndexedBase("n_array")
    values = {Symbol("c"): 2, alpha: 2, n: 4, draws[1]: 1, draws[2]: 1, draws[3]: 2, counts[1]: 2, counts[2]: 1}
    lines = [CRP.steps[2].left, *(step.expr for step in CRP.steps[2:7])]
    assert sum(line.has(sympy.Integral) for line in lines) == 3
    assert [at_two_labels(line, values) for line in lines] == [F(1, 12)] * 6  # 1/2 · 2/3 · 1/4
    assert sympy.diff(CRP.steps[4].expr, alpha) == sympy.diff(CRP.steps[5].expr, alpha)


@pytest.mark.parametrize("name", ["poisson-mixture", "beta-binomial", "block-model"])
def test_an_integral_is_over_the_variable_in_its_body(name):
    integrals = {part for step in dd.derive(name).steps for part in step.expr.atoms(sympy.Integral)}
    over_a_line = [part for part in integrals if len(part.limits[0]) == 3]
    assert over_a_line and all(part.variables[0] in part.function.free_symbols for part in over_a_line)


def test_an_expectation_and_a_density_are_live():
    steps = dd.Dirichlet("a[1..K]").expect("log(pi[1])").steps
    values = {K: 2, IndexedBase("a")[1]: 2, IndexedBase("a")[2]: 3}
    assert (
        {at_two_labels(step.expr, values) for step in steps}
        == {at_two_labels(steps[0].left, values)}
        == {sympy.Rational(-13, 12)}
    )
    density = sympy.lambdify([IndexedBase("pi"), IndexedBase("a"), K], dd.Dirichlet("a[1..K]").density, "mpmath")
    assert density({1: 0.25, 2: 0.75}, {1: 2, 2: 3}, 2) == pytest.approx(12 * 0.25 * 0.75**2)


@pytest.mark.parametrize(
    ("name", "shown"), [("lda", r"m_{k,\cdot}^{-}"), ("lda", "n_{d,k}^{-}"), ("block-model", r"\bar{m}_{k,k}^{-}")]
)
def test_a_result_displays_as_on_the_page(name, shown):
    result = dd.derive(name).result
    assert shown in result._repr_latex_() and "minus" not in sympy.latex(result**2 + 1)


def test_a_range_that_may_be_empty_stays_so_in_sympy():
    result = dd.simplify("Sum(x[k], (k, 5, n))", assume=["n nonnegative integer"]).result
    assert result.subs(n, 1).doit() == 0
    assert dd.verify(result, "Sum(x[k], (k, 5, n))", assume=["n nonnegative integer"]).status == "proved"


LDA = (
    "Product(gamma(Sum(alpha[k], (k, 1, K)))/gamma(Sum(n[d, k] + alpha[k], (k, 1, K)))"
    "*Product(gamma(n[d, k] + alpha[k])/gamma(alpha[k]), (k, 1, K)), (d, 1, D))"
    "*Product(gamma(V*beta)/gamma(Sum(m[k, v], (v, 1, V)) + V*beta)"
    "*Product(gamma(m[k, v] + beta)/gamma(beta), (v, 1, V)), (k, 1, K))"
)


@pytest.mark.parametrize(
    ("derivation", "mine", "slip"),
    [
        (lambda: dd.derive("lda", of="joint"), LDA, ("(v, 1, V)) + V*beta", "(v, 1, V)) + K*beta")),
        (
            lambda: dd.derive("lda"),
            "(n_minus[d, k] + alpha[k])*(m_minus[k, w[d, i]] + beta)/Sum(m_minus[k, v] + beta, (v, 1, V))",
            ("(v, 1, V)", "(v, 2, V)"),
        ),
        (lambda: CRP, "(n_array[i] + alpha/c)/(Sum(n_array[j], (j, 1, c)) + alpha)", ("+ alpha)", "+ alpha + 1)")),
        (lambda: dd.derive("block-model", of="partition"), None, None),
    ],
)
def test_a_derivation_brings_its_definitions(derivation, mine, slip):
    derivation = derivation()
    assume = [*derivation.definitions]
    assert dd.verify(derivation, derivation.result) and dd.verify(derivation.result, derivation.result, assume=assume)
    if mine:
        assert dd.verify(derivation, mine) and dd.verify(derivation.result, mine, assume=assume)
        assert dd.verify(mine.replace(*slip), derivation).status == "refuted"


@pytest.mark.parametrize(("name", "typed"), [("α", "α"), (r"\alpha", "alpha"), ("lamda", "λ"), ("n_{k}", "n_k")])
def test_a_name_is_the_same_in_sympy_and_in_text(name, typed):
    symbol = Symbol(name)
    assert dd.limit(1 / symbol, typed).result == 0
    assert dd.verify(gamma(symbol + 1), f"{typed}*gamma({typed})").status == "proved"
    assert dd.simplify(gamma(symbol + 1) / gamma(symbol)).result == symbol


@pytest.mark.parametrize("name", [r"\alpha", "n_{k}", "lamda", r"\hat{\theta}_1", "n_k^{-i}", "xbar", r"\alpha_{0}"])
def test_a_symbol_is_set_as_sympy_sets_it(name):
    derivation = dd.simplify(gamma(Symbol(name) + 1) / gamma(Symbol(name)))
    assert sympy.latex(Symbol(name)) in derivation.latex() and "backslash" not in derivation.latex()


@pytest.mark.parametrize("name", [r"\def\x{}", "x}{", "^^5cinput", "a$b", r"\hat"])
def test_any_other_name_stays_text(name):
    assert r"\mathit{" in dd.simplify(gamma(Symbol(name) + 1) / gamma(Symbol(name))).latex()


@pytest.mark.parametrize("shift", [1 / 3, 0.1 + 0.2, 2 / 7])
def test_a_float_is_the_simple_number_that_it_stands_for(shift):
    assert dd.verify(gamma(a + (1 + shift)), (a + shift) * gamma(a + shift)).status == "proved"
    assert dd.verify(gamma(a + (1 + shift)), (a + 2 * shift) * gamma(a + shift)).status == "refuted"


def test_rounding_alone_refutes_nothing():
    assert dd.verify(a * math.sqrt(2), a * sympy.sqrt(2)).status == "unknown"
    assert dd.verify("gamma(1/2)", math.sqrt(math.pi)).status == "unknown"
    assert dd.verify("gamma(1/2)", math.pi).status == "refuted"


@pytest.mark.parametrize(
    "declared",
    [
        {"commutative": False},
        {"complex": True},
        {"prime": True},
        {"rational": True},
        {"integer": False},
        {"infinite": True},
    ],
)
def test_a_declaration_that_cannot_be_honoured_is_refused(declared):
    A, B = symbols("A B", **declared)
    with pytest.raises((dd.Unsupported, dd.InputError)):
        dd.verify(A * B, B * A)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (Symbol("o", zero=True), 0),
        (Abs(Idx("i", (1, 5))), Idx("i", (1, 5))),
        (Abs(Idx("i", (0, Symbol("N", integer=True))) - Symbol("N", integer=True)), "N - i"),
        (Abs(Symbol("y", positive=False), evaluate=False), "-y"),
        (Abs(IndexedBase("u", negative=True)[k], evaluate=False), "-u[k]"),
    ],
)
def test_a_declaration_is_honoured(left, right):
    assert dd.verify(left, right)


@pytest.mark.parametrize(
    "loop",
    [lambda n: Sum(a, (k, n + 2, 1)), lambda n: Product(a, (k, 4, n)), lambda n: Sum(Sum(a, (j, 3, k)), (k, 1, n))],
)
def test_a_range_that_sympy_would_reverse_is_declined(loop):
    with pytest.raises(dd.Unsupported, match="reversed"):
        dd.verify(loop(Symbol("n", integer=True, positive=True)), 0)


def test_dummies_are_read():
    first, second, whole = Dummy("k", integer=True), Dummy("k"), Symbol("n", integer=True, positive=True)
    assert dd.verify(Sum(first * second, (first, 1, whole)), second * whole * (whole + 1) / 2).status == "proved"
    nameless = Dummy()
    assert dd.verify(first, second).status == "refuted"
    assert dd.verify(sympy.rf(a, whole).rewrite(gamma) + Sum(nameless, (nameless, 1, 2)), "rf(a, n) + 3")


def test_conditions_that_are_joined_are_read():
    assert dd.verify(Abs(x * (1 - x)), x * (1 - x), assume=[(x > 0) & (x < 1)])
    assert dd.verify(Abs(x), x, assume=[sympy.Not((x < 0) | (x > 5))])
    assert dd.verify(Piecewise((x**2, Eq(x, 0) | Eq(x, 1)), (x, True)), x)
    with pytest.raises(dd.Unsupported, match="condition"):
        dd.verify(x, x, assume=[(x < 0) | (x > 1)])


@pytest.mark.parametrize(
    ("unevaluated", "text"),
    [
        (sympy.log(a, 2, evaluate=False), "log(a)/log(2)"),
        (sympy.beta(a, evaluate=False), "beta(a, a)"),
        (sympy.digamma(a, evaluate=False), "polygamma(0, a)"),
        (sympy.tan(a), "sin(a)/cos(a)"),
    ],
)
def test_an_unevaluated_function_is_read(unevaluated, text):
    assert dd.verify(unevaluated, text).status == "proved"
