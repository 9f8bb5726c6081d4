"""Infinite series with closed forms, and their moments."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import factorial

from dirderive.algebra.rules.convergence import require_positive
from dirderive.algebra.rules.derivatives import derivative
from dirderive.algebra.rules.hypergeometric import Form, form_of, natural_starts
from dirderive.algebra.rules.logs import polygamma
from dirderive.errors import Divergent, Unsupported
from dirderive.kernel.rule import Context, rule
from dirderive.terms.algebra import factor, factor_content
from dirderive.terms.build import addends, exp, gamma, integer, le, linear_in, lt, ne, with_body
from dirderive.terms.nodes import ENDLESS, ONE, ZERO, Add, Big, Term, add, big, mul, powers, substitute
from dirderive.terms.polynomials import degree, in_falling_factorials

# The sum over k from 0 of a form's terms over k!, without its constant and its polynomial.
_Formula = Callable[[Form], Term | None]
_TOO_SLOWLY = "its terms do not fall fast enough"


def _series(node: Term, context: Context, formula: _Formula) -> Term | None:
    assert isinstance(node, Big)
    form = form_of(node, context) if node.loop.high == ENDLESS else None
    if form is None:
        return None
    for start, before in _starts(form, node.loop.low, context):
        inner, parts = form.times_gamma(1 - start).from_(start), []
        for order, weight in enumerate(in_falling_factorials(inner.polynomial, inner.index)):
            shifted = replace(inner, polynomial=ONE).from_(ONE * order)
            parts.append((total := formula(shifted)) and weight * shifted.constant * total)
        if None not in parts:
            _require_convergence(node, form, context)
            return add(*filter(None, parts)) - before
    return None


def _starts(form: Form, low: Term, context: Context) -> Iterator[tuple[Term, Term]]:
    yield from natural_starts(form, low, context)
    # With no factorial of its own, a term is multiplied and divided by one.
    if not any(context.facts.integer(b) and not context.facts.positive(b + low) for b in form.sides(True)[1]):
        yield low, ZERO


def _require_convergence(node: Big, form: Form, context: Context) -> None:
    """By the ratio test; and where the ratio tends to ±1, by the power of k that the terms are like."""
    try:
        _require_falling_terms(node, form, context)
    except Divergent:
        if any(offset.free or integer(offset) is not None for offset in form.sides(of_rising=False)[1]):
            raise Unsupported(f"there is no rule for {node}, which may converge only because its terms end") from None
        raise


def _require_falling_terms(node: Big, form: Form, context: Context) -> None:
    growth = sum(form.rising.values()) - sum(form.falling.values())
    if growth < 0:
        return
    if growth > 0:
        raise Divergent(f"{node} diverges: its terms grow like a factorial")
    ratio = form.ratio * (-1) ** (sum(form.falling.values()) % 2)
    offsets = [*((a - 1) * n for a, n in form.rising.items()), *(b * n for b, n in form.falling.items())]
    power = add(*offsets) + (degree(form.polynomial, form.index) or 0)
    if ratio in (ONE, -ONE):
        require_positive(node, context, _TOO_SLOWLY, -power - int(ratio == ONE))
        return
    possible = context.facts.possible
    if possible(le(-1, ratio), le(ratio, 1), lt(power, 0)) and not possible(lt(-1, ratio), lt(ratio, 1)):
        raise Unsupported(f"there is no rule for {node} where {ratio} is 1 or -1; write that number in the formula")
    require_positive(node, context, "the ratio of its terms does not end up between -1 and 1", 1 - ratio, 1 + ratio)


def _exponential_formula(form: Form) -> Term | None:
    return None if form.rising or form.falling else exp(form.ratio)


def _binomial_formula(form: Form) -> Term | None:
    match (*form.sides(of_rising=True), *form.sides(of_rising=False)):
        case [a], [], [], [] if form.ratio != ONE:
            return gamma(a) * factor_content(1 - form.ratio) ** -a
        case [], [], [], [b] if form.ratio != -ONE:
            return factor_content(1 + form.ratio) ** (b - 1) / gamma(b)
    return None


def _geometric_formula(form: Form) -> Term | None:
    return _binomial_formula(form) if not form.falling and all(map(integer, form.rising)) else None


def _gauss_formula(form: Form) -> Term | None:
    match (*form.sides(of_rising=True), *form.sides(of_rising=False)):
        case [a, b], [c], [], [] if form.ratio == ONE:
            return gamma(a) * gamma(b) * gamma(c - a - b) / (gamma(c - a) * gamma(c - b))
    return None


def _any_formula(form: Form) -> Term | None:
    from dirderive.algebra.borrowed import hypergeometric_value

    above, below = form.sides(of_rising=True)
    if form.falling or len(above) + len(below) > 5 or len(above) > len(below) + 1:
        return None
    value = hypergeometric_value(above, below, form.ratio)
    return value and value * mul(*map(gamma, above)) / mul(*map(gamma, below))


@rule("sum", "Sum(x**k/factorial(k), (k, 0, oo)) = exp(x)", needs="endless")
def exponential_series(term: Term, context: Context) -> Term | None:
    return _series(term, context, _exponential_formula)


@rule("sum", "Sum(x**k, (k, 0, oo)) = 1/(1 - x)", "-1 < x < 1", "endless")
def geometric_series(term: Term, context: Context) -> Term | None:
    return _series(term, context, _geometric_formula)


@rule("sum", "Sum(rf(a, k)*x**k/factorial(k), (k, 0, oo)) = (1 - x)**(-a)", "-1 < x < 1, a > 0", "endless")
def binomial_series(term: Term, context: Context) -> Term | None:
    return _series(term, context, _binomial_formula)


@rule("sum", "Sum(rf(a, k)/rf(c, k), (k, 0, oo)) = (c - 1)/(c - a - 1)", "a > 0, c > a + 1", "endless", cites={})
def gauss_series(term: Term, context: Context) -> Term | None:
    return _series(term, context, _gauss_formula)


@rule("sum", "Sum(x**k/k, (k, 1, oo)) = -log(1 - x)", "-1 < x < 1", "endless", cites={})
def hypergeometric_series(term: Term, context: Context) -> Term | None:
    return _series(term, context, _any_formula)


@rule("sum", "Sum(1/(k + a)**2, (k, 0, oo)) = trigamma(a)", "a > 0", "endless")
def rational_series(term: Term, context: Context) -> Term | None:
    """By partial fractions, each of which sums to a polygamma function."""
    assert isinstance(term, Big)
    index, low, high = term.loop
    form = form_of(term, context) if high == ENDLESS and term.body.heads <= {"var", "add", "mul"} else None
    if form is None or form.ratio != ONE:
        return None
    _require_convergence(term, form, context)
    body, parts = factor(term.body), []
    below = {
        base: -(integer(n) or 0) for base, n in powers(body)[1].items() if index.name in base.free and powers(n)[0] < 0
    }
    for base, count in below.items():
        slope, intercept = linear_in(base, index) or (ONE, ZERO)
        shift, rest = intercept / slope, body * base**count / slope**count
        others = (substitute(other, {index: -shift}) for other in below if other != base)
        if not context.require(lt(0, low + shift), *(ne(other, 0) for other in others)):
            return None
        for order in range(count - 1, -1, -1):
            residue = substitute(rest, {index: -shift}) / factorial(count - 1 - order)
            parts.append(residue * polygamma(order, low + shift) * (-1) ** (order + 1) / factorial(order))
            rest = derivative(rest, index)
    return add(*parts)


@rule(
    "sum",
    "Sum(x**k + y**k, (k, 0, oo)) = Sum(x**k, (k, 0, oo)) + Sum(y**k, (k, 0, oo))",
    "0 < x < 1, 0 < y < 1",
    "endless",
    cites={},
)
def sum_each_term(term: Term, context: Context) -> Term | None:
    """Only if each part converges, as the divergences of several may cancel."""
    assert isinstance(term, Big)
    factors = powers(term.body)[1].items()
    bracket = next((b for b, n in factors if isinstance(b, Add) and n == ONE and term.loop.index.name in b.free), None)
    if term.loop.high != ENDLESS or bracket is None:
        return None
    parts = [with_body(term, term.body / bracket * part) for part in addends(bracket)]
    try:
        for part in parts:
            converging.rewrite(part, context)
    except Divergent:
        return None
    return add(*parts)


@rule("sum", "Sum(ff(n, k), (k, 0, oo)) = Sum(ff(n, k), (k, 0, n))", "n nonnegative integer", "endless", cites={})
def terminating_series(term: Term, context: Context) -> Term | None:
    """1/Γ(b − k) is 0 from k = b on, if b is a whole number."""
    assert isinstance(term, Big)
    if term.loop.high != ENDLESS or (form := form_of(term, context)) is None:
        return None
    above, below = form.sides(of_rising=False)
    end = next(filter(context.facts.integer, below), None)
    if above or end is None or not context.require(le(term.loop.low, end)):
        return None
    return big("sum", term.body, term.loop._replace(high=end - 1))


@rule("sum", needs="endless")
def converging(term: Term, context: Context) -> Term | None:
    """It changes nothing, but says so if a series with no closed form diverges."""
    if isinstance(term, Big) and term.loop.high == ENDLESS and (form := form_of(term, context)):
        _require_convergence(term, form, Context(context.facts, context.may_assume, [*context.assumed], context.bound))
    return None
