"""Integrals of monomials in the variables of integration, and derivatives by central differences."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

from dirderive.numeric.exact import (
    UNIT,
    Atom,
    Exact,
    Undecided,
    Undefined,
    Value,
    atom,
    constant,
    distribute,
    error_within,
    minus,
    monomial_value,
    product,
    scaled,
    terms_of,
    total,
)
from dirderive.numeric.functions import beta, gamma, power, quotient, sign
from dirderive.terms.nodes import Rational

_STEP = Fraction(1, 2**90)  # the error of a central difference is its square, below `ESTIMATE_BITS`
_BEYOND = "an integral is not of a kind that the checker can evaluate"


def derivative(f: Callable[[Rational], Value]) -> Value:
    """f′(0), as an estimate whose interval allows for the error."""
    slope = scaled(minus(f(_STEP), f(-_STEP)), 1 / (2 * _STEP))
    return constant("estimate", slope) if slope != 0 else 0


def slope_with_error(f: Callable[[Rational], Value], step: Fraction) -> Value:
    """f′(0) by a central difference. A second one, over twice the step, shows how far off it may be."""
    near, far = (scaled(minus(f(h), f(-h)), 1 / (2 * h)) for h in (step, 2 * step))
    gap = minus(near, far)
    return total((near, error_within(scaled(gap, 4)))) if gap != 0 else near


def integrate(integrand: Value, domain: str, rows: Iterable[list[Atom]]) -> Value:
    """Integrate over each row of variables: a simplex, or one variable on (0, 1) or (0, ∞)."""
    variables = [tuple(row) for row in rows]
    owner = {variable: number for number, row in enumerate(variables) for variable in row}
    results = []
    for monomial, scale in terms_of(integrand).items():
        by_row: list[dict[Atom, Rational]] = [{} for _ in variables]
        outside: dict[Atom, Rational] = {}
        for base, exponent in monomial:
            touched = {owner[variable] for variable in _variables(base) if variable in owner}
            if len(touched) > 1:
                raise Undecided(_BEYOND)
            (by_row[touched.pop()] if touched else outside)[base] = exponent
        factors = (_row_integral(factors, domain, row) for row, factors in zip(variables, by_row, strict=True))
        results.append(product((monomial_value(scale, outside), *factors)))
    return total(results)


def symbolic_integral(f: Callable[[Any], Value], domain: str, size: int) -> Value:
    """The integral of a function of one number, or of the list of a simplex's entries."""
    row = [atom("x", ("#", (label,))) for label in range(max(size, 1))]
    values = [monomial_value(1, {variable: 1}) for variable in row]
    return integrate(f(values if size else values[0]), domain, [row])


def _variables(base: Atom) -> list[Atom]:
    if not isinstance(base.argument, Exact) or not base.symbolic:
        return [base] * base.symbolic
    return [found for monomial in base.argument.terms for inner, _ in monomial for found in _variables(inner)]


def _irrational_power(exponent: Exact, row: tuple[Atom, ...]) -> tuple[Atom, Value] | None:
    """x and c, if the exponent is c·log x."""
    for variable in (
        base for monomial in exponent.terms for log, _ in monomial if log.kind == "log" for base in _variables(log)
    ):
        amount = product((exponent, constant("log", monomial_value(1, {variable: 1}), -1)))
        if variable in row and not (isinstance(amount, Exact) and amount.symbolic):
            return variable, amount
    return None


def _row_integral(factors: dict[Atom, Rational], domain: str, row: tuple[Atom, ...]) -> Value:
    rate: Value = 0  # of exp(−rate·x)
    scale: Value = 0  # of exp(−scale/x)
    bracket: tuple[Rational, Rational] = (0, 0)  # (b, q) of (1 + b·x)^q
    powers: dict[Atom, Value] = {variable: factors.get(variable, 0) for variable in row}
    sums: list[tuple[frozenset[Atom], Value]] = []  # on a simplex, each sum of some variables with its power
    scales: list[Value] = []
    for base, exponent in factors.items():
        inner = base.argument
        if not isinstance(inner, Exact):
            continue
        if base.kind == "exp" and (irrational := _irrational_power(inner, row)):
            variable, amount = irrational
            powers[variable] = total((powers[variable], scaled(amount, exponent)))
            continue
        if domain == "simplex" and base.kind == "base" and (found := _sum_of_some(inner, row)):
            if not isinstance(exponent, int) or not 0 < exponent <= 4:
                sums.append((found[0], exponent))
                scales.append(power(found[1], exponent))
                continue
        rest = monomial_value(1, {other: e for other, e in factors.items() if other is not base})
        if base.kind == "log" and isinstance(exponent, int) and 0 < exponent <= 2:
            # log f is the derivative of fᵗ at t = 0.
            lowered = product((rest, monomial_value(1, {base: exponent - 1})))
            return derivative(lambda t: integrate(product((lowered, power(inner, t))), domain, [list(row)]))  # noqa: B023
        slope = quotient(minus(inner, inner.terms.get(UNIT, 0)), monomial_value(1, {row[0]: 1}))
        linear = len(row) == 1 and not (isinstance(slope, Exact) and slope.symbolic)
        if base.kind == "exp" and linear and domain == "positive":
            rate = minus(rate, scaled(slope, exponent))
        elif base.kind == "exp" and domain == "positive" and (above := _numerator(inner, row[0])) is not None:
            scale = minus(scale, scaled(above, exponent))
        elif (
            base.kind == "base" and isinstance(exponent, int) and 0 < exponent <= 40 and (slope, domain) != (-1, "unit")
        ):
            for _ in range(exponent):
                rest = distribute(rest, inner)
            return integrate(rest, domain, [list(row)])
        elif (
            base.kind == "base"
            and linear
            and inner.terms.get(UNIT) == 1
            and not bracket[1]
            and not isinstance(slope, Exact)
        ):
            bracket = (slope, exponent)
        else:
            raise Undecided(_BEYOND)
    shapes = [total((powers[variable], 1)) for variable in row]
    slope, exponent = bracket
    if domain == "simplex" and not exponent:
        return product((*scales, _over_simplex(dict(zip(row, shapes, strict=True)), sums)))
    if domain == "unit" and slope in (0, -1):
        return beta(*_convergent(shapes[0], exponent + 1))
    if scale != 0:
        if rate != 0 or exponent:
            raise Undecided(_BEYOND)
        return product((gamma(_convergent(scaled(shapes[0], -1), scale)[0]), power(scale, shapes[0])))
    if domain == "positive" and not exponent:
        return quotient(gamma(_convergent(shapes[0], rate)[0]), power(rate, shapes[0]))
    if domain == "positive" and rate == 0 and slope > 0:
        return quotient(beta(*_convergent(shapes[0], minus(-exponent, shapes[0]))), power(slope, shapes[0]))
    raise Undecided(_BEYOND)


def _numerator(value: Exact, variable: Atom) -> Value | None:
    """c, if the value is c/x."""
    above = product((value, monomial_value(1, {variable: 1})))
    return None if isinstance(above, Exact) and above.symbolic else above


def _sum_of_some(linear: Exact, row: tuple[Atom, ...]) -> tuple[frozenset[Atom], Rational] | None:
    """The variables and c, if on the simplex the value is c times their sum."""
    monomials = {variable: frozenset({(variable, 1)}) for variable in row}
    if not linear.terms.keys() <= {UNIT, *monomials.values()}:
        return None
    slopes = {variable: linear.terms.get(m, 0) + linear.terms.get(UNIT, 0) for variable, m in monomials.items()}
    scales = set(slopes.values()) - {0}
    if not scales:
        raise Undefined("a sum of no entries has no such power")
    return (frozenset(v for v, slope in slopes.items() if slope), min(scales)) if len(scales) == 1 else None


def _over_simplex(shapes: dict[Atom, Value], sums: list[tuple[frozenset[Atom], Value]]) -> Value:
    """Each sum, the smallest first, becomes one variable, and the shares within it are integrated out."""
    blocks = {frozenset({variable}): shape for variable, shape in shapes.items()}
    factors = []
    for members, exponent in sorted(sums, key=lambda item: len(item[0])):
        inside = [block for block in blocks if block <= members]
        if frozenset().union(*inside) != members:
            raise Undecided(_BEYOND)
        merged = [blocks.pop(block) for block in inside]
        if len(merged) > 1:
            factors.append(_dirichlet_integral(merged))
        blocks[members] = total((*merged, exponent))
    return product((*factors, _dirichlet_integral(list(blocks.values())) if len(blocks) > 1 else 1))


def _dirichlet_integral(shapes: list[Value]) -> Value:
    return quotient(product(map(gamma, _convergent(*shapes))), gamma(total(shapes)))


def _convergent(*parameters: Value) -> tuple[Value, ...]:
    if any(sign(parameter) <= 0 for parameter in parameters):
        raise Undefined("an integral diverges")
    return parameters
