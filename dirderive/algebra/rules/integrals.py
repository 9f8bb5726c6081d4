"""Integrals of beta, gamma and Gaussian kernels, times polynomials and logarithms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import factorial

from dirderive.algebra.rules import elementary, loops
from dirderive.algebra.rules.closed_forms import product_to_rising
from dirderive.algebra.rules.convergence import require_positive
from dirderive.algebra.rules.derivatives import derivative
from dirderive.algebra.rules.logs import log_of_product
from dirderive.errors import Divergent
from dirderive.kernel.rule import Context, rule
from dirderive.terms.algebra import expand, factor, factor_content, is_zero
from dirderive.terms.build import above_zero, addends, body_at, exp, gamma, group, integer, log, lt, separate, ungroup
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import (
    ENDLESS,
    ONE,
    ZERO,
    Add,
    Big,
    Call,
    Definite,
    E,
    Rational,
    Term,
    Var,
    absolute,
    add,
    big,
    fresh,
    powers,
    substitute,
)
from dirderive.terms.polynomials import MOST_DEGREE, Coefficients, coefficients

_U, _SHAPE, _OTHER_SHAPE = Var("#u"), Var("#shape"), Var("#other")
_AT_AN_END, _FAR_OUT = "the integrand is too large at an end", "the integrand does not fall fast enough"
_GAMMA = "Integral(x**(a - 1)*exp(-b*x), (x, 0, oo)) = gamma(a)/b**a"


class _NoKernel(Exception):
    """The integrand is not of the kind in hand."""


@dataclass
class _Kernel:
    """scale·uᵖ·exp(Σ cⱼuʲ)·∏ bracketᵠ·∏ (log f)ᵐ, for a positive u."""

    scale: Term
    power: Term = ZERO
    exponent: Coefficients = field(default_factory=dict)
    brackets: dict[Term, Term] = field(default_factory=dict)
    logs: dict[Term, int] = field(default_factory=dict)


_Formula = Callable[[_Kernel, Definite, Context], Term]


def _in_powers_of(term: Term) -> Coefficients:
    if (found := coefficients(term, _U)) is None:
        raise _NoKernel
    return found


def _kernel_of(term: Term, facts: Facts) -> _Kernel:
    constant, moving = separate(term, [_U.name])
    kernel, exponent = _Kernel(constant), ZERO
    for base, n in powers(moving)[1].items():
        if _U.name not in base.free and facts.positive(base):
            exponent += n if base == E else n * log(base)
        elif _U.name in n.free:
            raise _NoKernel
        elif base.head == "log" and 0 < (count := integer(n) or 0) <= 4:
            kernel.logs[base.parts[0]] = count
        elif len(found := _in_powers_of(base)) == 1:
            ((power, scale),) = found.items()
            kernel.scale, kernel.power = kernel.scale * scale**n, kernel.power + n * power
        else:
            kernel.brackets[base] = n
    kernel.exponent = {power: factor_content(c) for power, c in _in_powers_of(exponent).items()}
    kernel.scale *= exp(kernel.exponent.pop(0, ZERO))
    return kernel


def _multiplied_out(term: Term, keeping: Term | None = None) -> Iterator[Term]:
    """The summands, once each sum in u with a whole power is multiplied out, but for the one to keep."""
    for part in addends(term):
        factors = powers(part)[1].items()
        sums = (
            b for b, n in factors if isinstance(b, Add) and _U.name in b.free and 0 < (integer(n) or 0) <= MOST_DEGREE
        )
        bracket = next((base for base in sums if base != keeping), None)
        if bracket is None:
            yield part
            continue
        pieces = [separate(piece, [_U.name]) for piece in addends(bracket)]
        by_kind = {moving: add(*(c for c, other in pieces if other == moving)) for _, moving in pieces}
        rest = _multiplied_out(part / bracket, keeping)
        yield from _multiplied_out(_gathered([r * c * moving for r in rest for moving, c in by_kind.items()]), keeping)


def _gathered(parts: list[Term]) -> Term:
    by_kind: dict[Term, Term] = {}
    for constant, moving in (separate(part, [_U.name]) for part in parts):
        by_kind[moving] = by_kind.get(moving, ZERO) + constant
    return add(*(group(constant) * moving for moving, constant in by_kind.items() if constant != ZERO))


def _prepared(node: Definite, x: Term, context: Context, high: Term = ENDLESS) -> tuple[Term, Facts]:
    """The integrand with x put in for its variable, and with its products and powers taken apart."""
    facts, term = context.facts.between(_U, ZERO, high), substitute(node.body, {node.variable: x})
    for one in (elementary.split_powers, _out_of_product, elementary.split_powers, _open_log):
        term = one(term, facts)
    return term, facts


@rule("prod")
def _out_of_product(term: Term, context: Context) -> Term | None:
    if _U.name not in term.free:
        return None
    return product_to_rising.rewrite(term, context) or loops.pull_constants.rewrite(term, context)


@rule("log")
def _open_log(term: Term, context: Context) -> Term | None:
    return log_of_product.rewrite(term, context) if _U.name in term.free else None


def _by_kernels(node: Definite, context: Context, parts: list[Term], facts: Facts, formula: _Formula) -> Term | None:
    try:
        total = add(*(formula(_kernel_of(part, facts), node, context) for part in parts))
    except _NoKernel:
        return None
    except Divergent:
        if len(parts) > 1:
            return None  # the divergences of several parts may cancel
        raise
    return ungroup(total)


def _with_logs(formula: Term, shapes: dict[Var, Term], logs: dict[Var, int]) -> Term:
    """Each logarithm under the integral is a derivative with respect to an exponent."""
    for name, count in logs.items():
        for _ in range(count):
            formula = derivative(formula, name)
    return substitute(formula, shapes)


def _on_half_line(node: Definite, context: Context, formula: _Formula) -> Term | None:
    if (node.low == -ENDLESS) == (node.high == ENDLESS) or not _is_ready(node):
        return None
    term, facts = _prepared(node, node.low + _U if node.high == ENDLESS else node.high - _U, context)
    return _by_kernels(node, context, list(_multiplied_out(term)), facts, formula)


def _is_ready(node: Definite) -> bool:
    """What is inside goes first."""
    return node.body.heads.isdisjoint(("integral", "endless", "derivative"))


def _require_at_an_end(node: Definite, context: Context, shape: Term, logs: Rational) -> None:
    """Logarithms that vanish at the end may make the integral converge, though the formula has no value."""
    facts = context.facts
    if logs and facts.possible(lt(0, shape + logs)) and not facts.possible(lt(0, shape)):
        raise _NoKernel
    require_positive(node, context, _AT_AN_END, shape)


def _gamma_formula(kernel: _Kernel, node: Definite, context: Context) -> Term:
    """∫ uᵃ⁻¹·exp(−b·uᵖ) du = Γ(a/p)/(|p|·b^(a/p))."""
    if kernel.brackets or kernel.logs.keys() - {_U} or len(kernel.exponent) > 1:
        raise _NoKernel
    if not kernel.exponent:
        raise Divergent(f"{node} diverges: no power has a finite integral both near 0 and far out")
    ((power, coefficient),) = kernel.exponent.items()
    rate, shape = -coefficient, kernel.power + 1
    require_positive(node, context, _FAR_OUT, rate)
    require_positive(node, context, _AT_AN_END, shape / power)
    formula = gamma(_SHAPE / power) * rate ** (-_SHAPE / power) / absolute(power)
    return kernel.scale * _with_logs(formula, {_SHAPE: shape}, {_SHAPE: kernel.logs.get(_U, 0)})


def _beta_prime_formula(kernel: _Kernel, node: Definite, context: Context) -> Term:
    """∫ uᵃ⁻¹·(c + d·uᵖ)⁻ᵠ du, which t = d·uᵖ/(c + d·uᵖ) makes a beta integral."""
    if kernel.exponent or len(kernel.brackets) != 1:
        raise _NoKernel
    ((bracket, n),) = kernel.brackets.items()
    found = _in_powers_of(bracket)
    power: Rational = max(found)
    if (
        found.keys() != {0, power}
        or kernel.logs.keys() - {_U, bracket}
        or not context.require(*(above_zero(ungroup(c)) for c in found.values()))
    ):
        raise _NoKernel
    _require_at_an_end(node, context, kernel.power + 1, kernel.logs.get(bracket, 0) * power)
    require_positive(node, context, _FAR_OUT, -n - (kernel.power + 1) / power)
    a, c, d = _SHAPE / power, found[0], found[power]
    formula = c ** (_OTHER_SHAPE + a) * d**-a * gamma(a) * gamma(-_OTHER_SHAPE - a) / (gamma(-_OTHER_SHAPE) * power)
    logs = {_SHAPE: kernel.logs.get(_U, 0), _OTHER_SHAPE: kernel.logs.get(bracket, 0)}
    return kernel.scale * _with_logs(formula, {_SHAPE: kernel.power + 1, _OTHER_SHAPE: n}, logs)


def _beta_formula(kernel: _Kernel, node: Definite, context: Context) -> Term:
    """∫ uᵃ⁻¹·(L − u)ᵇ⁻¹ du = Lᵃ⁺ᵇ⁻¹·B(a, b), over (0, L)."""
    length, scale, other_power = node.high - node.low, kernel.scale, ZERO
    if kernel.exponent or kernel.logs.keys() - {_U, length - _U}:
        raise _NoKernel
    for bracket, n in kernel.brackets.items():
        found = _in_powers_of(bracket)
        if found.keys() != {0, 1} or not is_zero(found[0] + found[1] * length):
            raise _NoKernel
        scale, other_power = scale * (-found[1]) ** n, other_power + n
    shapes = {_SHAPE: kernel.power + 1, _OTHER_SHAPE: other_power + 1}
    _require_at_an_end(node, context, shapes[_SHAPE], kernel.logs.get(length - _U, 0))
    _require_at_an_end(node, context, shapes[_OTHER_SHAPE], kernel.logs.get(_U, 0))
    formula = length ** (_SHAPE + _OTHER_SHAPE - 1) * Call("beta", _SHAPE, _OTHER_SHAPE)
    logs = {_SHAPE: kernel.logs.get(_U, 0), _OTHER_SHAPE: kernel.logs.get(length - _U, 0)}
    return scale * _with_logs(formula, shapes, logs)


@rule("integral", _GAMMA, "a, b > 0")
def gamma_integral(term: Term, context: Context) -> Term | None:
    return _on_half_line(term, context, _gamma_formula) if isinstance(term, Definite) else None


@rule("integral", "Integral(x**(a - 1)*(1 - x)**(b - 1), (x, 0, 1)) = beta(a, b)", "a, b > 0")
def beta_integral(term: Term, context: Context) -> Term | None:
    if not isinstance(term, Definite) or not _is_ready(term):
        return None
    length = term.high - term.low
    if "endless" in length.heads:
        return _on_half_line(term, context, _beta_prime_formula)
    powers_of_x = coefficients(term.body, term.variable) or {-1: ONE}
    if term.low != ZERO and all(isinstance(power, int) and power >= 0 for power in powers_of_x):
        return None  # a polynomial is plainer by its antiderivative
    if not context.require(lt(term.low, term.high)):
        return None
    body, facts = _prepared(term, term.low + _U, context, length)
    return _by_kernels(term, context, list(_multiplied_out(body, length - _U)), facts, _beta_formula)


@rule("integral", "Integral(exp(-a*(x - m)**2), (x, -oo, oo)) = sqrt(pi/a)", "a > 0")
def gaussian_integral(term: Term, context: Context) -> Term | None:
    return _on_whole_line(term, context, _gamma_formula)


@rule("integral", "Integral((1 + x**2)**(-a), (x, -oo, oo)) = beta(1/2, a - 1/2)", "a > 1/2")
def student_integral(term: Term, context: Context) -> Term | None:
    return _on_whole_line(term, context, _beta_prime_formula)


def _on_whole_line(node: Term, context: Context, formula: _Formula) -> Term | None:
    """Each summand is centred at the vertex of its square. Then its two halves are integrals over a half line."""
    if not isinstance(node, Definite) or (node.low, node.high) != (-ENDLESS, ENDLESS) or not _is_ready(node):
        return None
    body = _out_of_product(substitute(node.body, {node.variable: _U}), context.facts)
    body = _open_log(body, context.facts)
    halves, facts = [], context.facts.between(_U, ZERO, ENDLESS)
    for part in _multiplied_out(body):
        centred = _centred(part, context.facts)
        halves += [half for side in (1, -1) for half in _multiplied_out(substitute(centred, {_U: _U * side}))]
    return _by_kernels(node, context, _distinct_unless_alike(halves), facts, formula)


def _distinct_unless_alike(halves: list[Term]) -> list[Term]:
    """Two equal halves are one part, so that it can be called divergent."""
    return [2 * halves[0]] if len(halves) == 2 and halves[0] == halves[1] else halves


def _centred(term: Term, facts: Facts) -> Term:
    """The term with its square completed, and with u counted from the vertex."""
    factors = powers(separate(term, [_U.name])[1])[1]
    for square in (factors.get(E, ZERO), *factors):
        found = {power: loops.pull_constants(c, facts) for power, c in (coefficients(square, _U) or {}).items()}
        if found.keys() - {0} == {1, 2}:
            vertex = factor_content(-found[1] / (2 * found[2]))
            completed = found[2] * _U**2 + group(factor(found.get(0, ZERO) + found[1] * vertex / 2))
            return substitute(term, {square: completed, _U: vertex + _U})
    return term


@rule("integral", "Integral(exp(-x), (x, 0, t)) = 1 - exp(-t)", "t > 0", cites={})
def antiderivative(term: Term, context: Context) -> Term | None:
    """A power of a linear function, or a polynomial times an exponential, at the two ends."""
    if not isinstance(term, Definite) or not _is_ready(term) or "endless" in term.low.heads | term.high.heads:
        return None
    parts = _multiplied_out(substitute(term.body, {term.variable: _U}))
    try:
        primitive = ungroup(add(*(_primitive(part, term, context) for part in parts)))
    except _NoKernel:
        return None
    return substitute(primitive, {_U: term.high}) - substitute(primitive, {_U: term.low})


def _primitive(term: Term, node: Definite, context: Context) -> Term:
    constant, moving = separate(term, [_U.name])
    if len(powers(moving)[1]) == 1:
        ((base, n),) = powers(moving)[1].items()
        line = coefficients(base, _U) or {}
        if line.keys() - {0} == {1} and _U.name not in n.free and (integer(n) or -1) < 0:
            ends = (lt(0, substitute(base, {_U: end})) for end in (node.low, node.high))
            if not context.require(*ends, *_nonzero(line[1], *([] if n == -ONE else [n + 1]))):
                raise _NoKernel
            return constant * (log(base) if n == -ONE else base ** (n + 1) / (n + 1)) / line[1]
    kernel = _kernel_of(term, context.facts)
    order = integer(kernel.power)
    if kernel.brackets or kernel.logs or order is None or order < 0 or kernel.exponent.keys() - {1}:
        raise _NoKernel
    if not kernel.exponent:
        return term * _U / (order + 1)
    rate = kernel.exponent[1]
    if not context.require(*_nonzero(rate)):
        raise _NoKernel
    terms = (_U**j * (-1 / rate) ** (order - j) * (factorial(order) // factorial(j)) for j in range(order + 1))
    return term / _U**order / rate * expand(add(*terms))


def _nonzero(*terms: Term) -> list[Term]:
    return [Call("ne", term, ZERO) for term in terms if term.free]


@rule(
    "integral",
    "Integral(Sum(x**k, (k, 0, n)), (x, 0, 1)) = Sum(Integral(x**k, (x, 0, 1)), (k, 0, n))",
    "n >= 0",
    cites={},
)
def integrate_each_term(term: Term, context: Context) -> Term | None:
    if not isinstance(term, Definite):
        return None
    for base, exponent in powers(term.body)[1].items():
        is_finite_sum = isinstance(base, Big) and base.head == "sum" and base.loop.high != ENDLESS and not base.where
        if isinstance(base, Big) and is_finite_sum and exponent == ONE and term.variable.name in base.free:
            index = fresh(base.loop.index.name, term.body.free | term.free)
            each = term.rebuilt([term.body / base * body_at(base, index), term.low, term.high])
            return big("sum", each, base.loop._replace(index=index))
    return None


@rule("integral", "Integral(x, (x, 1, 0)) = -Integral(x, (x, 0, 1))", cites={})
def reverse_ends(term: Term, context: Context) -> Term | None:
    if not isinstance(term, Definite):
        return None
    if term.low == term.high or term.body == ZERO:
        return ZERO
    if term.low == ENDLESS or term.high == -ENDLESS or context.facts.holds(lt(term.high, term.low)):
        return -term.rebuilt([term.body, term.high, term.low])
    return None
