"""SymPy expressions evaluated by mpmath, term by term. It shares no code with dirderive's checker."""

import re
from fractions import Fraction

import mpmath
import sympy

FUNCTIONS = {"rf": sympy.rf, "ff": sympy.ff, "digamma": sympy.digamma, "loggamma": sympy.loggamma}


def expression(text):
    """The tests' own formulas as SymPy, with every name an ordinary symbol."""
    names = {name: sympy.Symbol(name) for name in re.findall(r"\b[A-Za-z]\w*\b(?![(\[])", text)}
    arrays = {name + "_": sympy.IndexedBase(name) for name in re.findall(r"(\w+)\[", text)}
    for constant in ("pi", "oo", "True", "EulerGamma"):
        names.pop(constant, None)
    return sympy.parse_expr(re.sub(r"(\w+)\[", r"\1_[", text), {**FUNCTIONS, **names, **arrays})


def number(value):
    value = Fraction(value) if isinstance(value, str) else value
    return mpmath.mpf(value.numerator) / value.denominator if isinstance(value, int | Fraction) else value


def evaluate(expr, at):
    """`at` gives numbers, and for arrays nested lists counted from 1. An empty product is 1."""
    if expr.is_Symbol:
        return number(at[expr.name])
    if expr.is_Rational:
        return number(Fraction(expr.p, expr.q))
    if isinstance(expr, sympy.Indexed):
        value = at.get(expr.base.name + "[]", at.get(expr.base.name))
        for index in expr.indices:
            value = value[int(evaluate(index, at)) - 1]
        return number(value)
    if isinstance(expr, sympy.Sum | sympy.Product):
        (index, low, high), inner = expr.limits[-1], expr.limits[:-1]
        body = expr.func(expr.function, *inner) if inner else expr.function
        span = range(int(evaluate(low, at)), int(evaluate(high, at)) + 1)
        terms = [evaluate(body, {**at, index.name: value}) for value in span]
        return mpmath.fsum(terms) if isinstance(expr, sympy.Sum) else mpmath.fprod(terms)
    if isinstance(expr, sympy.Piecewise):
        return next(
            evaluate(value, at) for value, condition in expr.args if condition is sympy.true or evaluate(condition, at)
        )
    if expr.is_Pow and expr.base.func in (sympy.gamma, sympy.factorial) and evaluate(expr.exp, at) < 0:
        x = evaluate(expr.base.args[0], at) + (expr.base.func == sympy.factorial)
        return mpmath.rgamma(x) ** evaluate(-expr.exp, at)
    if not expr.args:
        return {
            sympy.pi: +mpmath.pi,
            sympy.E: +mpmath.e,
            sympy.EulerGamma: +mpmath.euler,
            sympy.oo: mpmath.inf,
            -sympy.oo: -mpmath.inf,
        }[expr]
    return OPERATIONS[type(expr).__name__](*(evaluate(arg, at) for arg in expr.args))


OPERATIONS = {
    **{name: getattr(mpmath, name) for name in "gamma loggamma factorial binomial exp log sin cos".split()},
    "beta": lambda a, b=None: mpmath.beta(a, a if b is None else b),
    "Add": lambda *terms: mpmath.fsum(terms),
    "Mul": lambda *factors: mpmath.fprod(factors),
    "Pow": mpmath.power,
    "Abs": abs,
    "RisingFactorial": mpmath.rf,
    "FallingFactorial": mpmath.ff,
    "polygamma": lambda order, x: mpmath.psi(int(order), x),
    "harmonic": lambda n, order=1: mpmath.harmonic(n) if order == 1 else mpmath.zeta(order) - mpmath.zeta(order, n + 1),
    "KroneckerDelta": lambda a, b: int(mpmath.almosteq(a, b)),
    "Equality": mpmath.almosteq,
    "Unequality": lambda a, b: not mpmath.almosteq(a, b),
    "StrictLessThan": lambda a, b: a < b and not mpmath.almosteq(a, b),
    "StrictGreaterThan": lambda a, b: a > b and not mpmath.almosteq(a, b),
    "LessThan": lambda a, b: a <= b,
    "GreaterThan": lambda a, b: a >= b,
    "And": lambda *truths: all(truths),
    "Or": lambda *truths: any(truths),
}


def sample(random):
    """A point that meets `generators.ASSUME`."""
    real = lambda: Fraction(random.randint(1, 40), random.choice([7, 11, 13]))  # noqa: E731
    integers = {"n": random.randint(0, 3), "m": random.randint(1, 3), "K": random.randint(1, 3)}
    return {
        "a": real(),
        "b": real(),
        "x": [real() for _ in range(9)],
        "y": [random.randint(0, 3) for _ in range(9)],
        **integers,
    }


def close(a, b, digits=25):
    return abs(a - b) <= mpmath.mpf(10) ** -digits * max(abs(a), abs(b), mpmath.mpf(10) ** -10)
