"""Finite sums with closed forms: the binomial theorem, Chu–Vandermonde, and what Gosper's algorithm finds."""

from collections.abc import Callable
from dataclasses import replace

from dirderive.algebra.rules.hypergeometric import Form, form_of, mirrored, natural_starts
from dirderive.kernel.rule import Context, rule
from dirderive.terms.algebra import factor, factor_content, is_zero
from dirderive.terms.build import above_zero, body_at, eq, gamma, integer, is_over_numbers, le, ne, separate
from dirderive.terms.nodes import ENDLESS, ONE, ZERO, Big, Call, Term, add, mul, powers, substitute
from dirderive.terms.polynomials import degree, in_falling_factorials

# The sum over k from 0 to n of a form's terms over k!·(n − k)!, without its constant and its polynomial.
_Formula = Callable[[Form, Term], Term | None]
_MOST_FOR_GOSPER = 5  # gamma functions, steps between two of them, or degrees; with more it takes seconds


def _complete_sum(node: Term, context: Context, formula: _Formula) -> Term | None:
    """A sum between two factorials that make all other terms 0. A polynomial in it shifts the index."""
    assert isinstance(node, Big)
    if not node.body.heads & {"binomial", "factorial", "gamma", "ff", "rf"} or not (form := form_of(node, context)):
        return None
    _, low, high = node.loop
    for start, before in natural_starts(form, low, context):
        for end, after in _natural_ends(form, high, context):
            n = end - start
            inner = form.times_gamma(1 - start, end + 1).from_(start)
            total = _with_moments(inner, n, formula)
            if total is not None and context.require(le(0, n), *([] if high == ENDLESS else [le(low, high + 1)])):
                return total - before - after
    return None


def _natural_ends(form: Form, high: Term, context: Context) -> list[tuple[Term, Term]]:
    if high != ENDLESS:
        return [(-start, after) for start, after in natural_starts(mirrored(form), -high, context)]
    above, below = form.sides(of_rising=False)
    facts = context.facts
    return [] if above else [(b - 1, ZERO) for b in below if facts.integer(b) and facts.positive(b)]


def _with_moments(form: Form, n: Term, formula: _Formula) -> Term | None:
    parts = []
    for order, weight in enumerate(in_falling_factorials(form.polynomial, form.index)):
        shifted = replace(form, polynomial=ONE).from_(ONE * order)
        if (total := formula(shifted, n - order)) is None:
            return None
        parts.append(weight * shifted.constant * total)
    return add(*parts)


def _binomial_formula(form: Form, n: Term) -> Term | None:
    if form.rising or form.falling:
        return None
    base = factor_content(form.x + form.y)
    return eq(n, 0) if base == ZERO else base**n * form.y**-n / gamma(n + 1)


def _vandermonde_formula(form: Form, n: Term) -> Term | None:
    match (*form.sides(of_rising=True), *form.sides(of_rising=False)):
        case [a], [], [b], [] if form.ratio == ONE:
            return gamma(a) * gamma(b - n) * Call("rf", a + b - n, n) / gamma(n + 1)
        case [], [a], [], [b] if form.ratio == ONE:
            return Call("binomial", a + b + n - 2, n) / (gamma(a + n) * gamma(b))
        case [a], [c], [], [] if form.ratio == -ONE:
            return gamma(a) * Call("rf", c - a, n) / (gamma(c + n) * gamma(n + 1))
        case [], [], [b], [c] if form.ratio == -ONE:
            return (-ONE) ** n * gamma(b - n) * Call("rf", c - b, n) / (gamma(c) * gamma(n + 1))
    return None


@rule("sum", "Sum(binomial(n, k)*x**k*y**(n - k), (k, 0, n)) = (x + y)**n", "n >= 0")
def binomial_theorem(term: Term, context: Context) -> Term | None:
    return _complete_sum(term, context, _binomial_formula)


@rule("sum", "Sum(binomial(n, k)*rf(a, k)*rf(b, n - k), (k, 0, n)) = rf(a + b, n)", "n >= 0, a, b > 0")
def vandermonde(term: Term, context: Context) -> Term | None:
    return _complete_sum(term, context, _vandermonde_formula)


@rule("sum", "Sum(k*factorial(k), (k, 1, n)) = factorial(n + 1) - 1", "n >= 0", cites={})
def gosper(term: Term, context: Context) -> Term | None:
    """The terms are the differences of R·t for a rational R, so all but the ends cancel."""
    assert isinstance(term, Big)
    index, low, high = term.loop
    form = form_of(term, context) if high != ENDLESS and is_over_numbers(term) else None
    if form is None or not _suits_gosper(form):
        return None
    multiplier = _multiplier(form)
    if multiplier is None or not _has_differences(form, multiplier):
        return None
    constant, moving = separate(_denominator(multiplier * form.polynomial), [index.name])
    inside = context.inside(term.loop._replace(high=high + 1)).facts
    if not inside.nonzero(moving) or not context.require(
        le(low, high + 1), *(ne(*above_zero(b).parts[::-1]) for b in powers(constant)[1])
    ):
        return None
    partial = Big("sum", factor(multiplier * form.polynomial) * _without_polynomial(term, form), term.loop)
    return body_at(partial, high + 1) - body_at(partial, low)


def _without_polynomial(node: Big, form: Form) -> Term:
    return (factor(node.body) if node.body.head == "add" else node.body) / form.polynomial


def _suits_gosper(form: Form) -> bool:
    """A falling gamma above the line may have a pole just past the end."""
    count = sum(map(abs, (*form.rising.values(), *form.falling.values())))
    is_polynomial = not count and form.ratio == ONE
    offsets = [*form.rising, *form.falling]
    widest = max((abs(integer(a - b) or 0) for a in offsets for b in offsets), default=0)
    if count and max(widest, degree(form.polynomial, form.index) or 0) > _MOST_FOR_GOSPER:
        return False
    return not is_polynomial and count <= _MOST_FOR_GOSPER and not form.sides(of_rising=False)[0]


def _multiplier(form: Form) -> Term | None:
    if form.rising or form.falling or degree(form.polynomial, form.index):
        from dirderive.algebra.borrowed import gosper_factor

        return gosper_factor(form)
    return 1 / (form.ratio - 1)  # a geometric sum need not wait for SymPy to load


def _has_differences(form: Form, multiplier: Term) -> bool:
    k = form.index
    growth = mul(
        form.ratio,
        *((a + k) ** n for a, n in form.rising.items()),
        *((b - k - 1) ** -n for b, n in form.falling.items()),
    )
    here = multiplier * form.polynomial
    return is_zero(substitute(here, {k: k + 1}) * growth - here - form.polynomial)


def _denominator(term: Term) -> Term:
    return mul(*(base for base, n in powers(factor(term))[1].items() if powers(n)[0] < 0))
