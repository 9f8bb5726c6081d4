"""Stirling numbers. Those of the first kind are unsigned: they count the permutations of n things with k cycles."""

from functools import cache

from dirderive.algebra.rules.derivatives import derivative, require_no_pole
from dirderive.algebra.rules.elementary import split_powers
from dirderive.algebra.rules.hypergeometric import form_of
from dirderive.kernel.rule import Context, rule
from dirderive.terms.build import eq, integer, le, lt, with_body
from dirderive.terms.nodes import ONE, ZERO, Big, Call, Num, Term, Var, add, powers, substitute, summands
from dirderive.terms.polynomials import in_falling_factorials

_KINDS = "stirling1 stirling2"
_LARGEST_EVALUATED = 200


@cache
def _row(head: str, n: int) -> tuple[int, ...]:
    if n == 0:
        return (1,)
    above = (*_row(head, n - 1), 0)
    return tuple((n - 1 if head == "stirling1" else k) * above[k] + above[k - 1] for k in range(n + 1))


@rule(_KINDS, "stirling1(n, 1) = factorial(n - 1)", "n >= 1", cites={})
def evaluate_stirling(term: Term, context: Context) -> Term | None:
    n, k = term.parts
    holds, top, bottom = context.facts.holds, integer(n), integer(k)
    if holds(lt(n, k)) or holds(lt(k, 0)):
        return ZERO
    if top is not None and bottom is not None and top <= _LARGEST_EVALUATED:
        return Num(_row(term.head, top)[bottom])
    if k in (n, n - 1):
        return ONE if k == n else n * (n - 1) / 2
    if k == ZERO:
        return eq(n, 0)
    if k == ONE and holds(le(1, n)):
        return Call("factorial", n - 1) if term.head == "stirling1" else ONE
    if k == Num(2) and holds(le(1, n)):
        return Call("factorial", n - 1) * Call("harmonic", n - 1) if term.head == "stirling1" else Num(2) ** (n - 1) - 1
    return None


@rule(
    "add",
    "stirling1(n + 1, k) - n*stirling1(n, k) = stirling1(n, k - 1)",
    "n >= 0",
    _KINDS,
    cites={
        "stirling1": "stirling1(n + 1, k) = n*stirling1(n, k) + stirling1(n, k - 1)",
        "stirling2": "stirling2(n + 1, k) = k*stirling2(n, k) + stirling2(n, k - 1)",
    },
)
def stirling_recurrence(term: Term, context: Context) -> Term | None:
    """A number goes down a row, if the sum also has one of the row below."""
    numbers = [base for part in summands(term) for base in powers(part)[1] if base.head in _KINDS.split()]
    for number in numbers:
        n, k = number.parts
        if any(other.head == number.head and other.parts[0] == n - 1 for other in numbers):
            weight = n - 1 if number.head == "stirling1" else k
            return substitute(term, {number: weight * number.rebuilt([n - 1, k]) + number.rebuilt([n - 1, k - 1])})
    return None


@rule(
    "sum",
    "Sum(stirling1(n, k)*x**k, (k, 0, n)) = rf(x, n)",
    "n >= 0",
    _KINDS,
    cites={
        "stirling1": "Sum(stirling1(n, k)*x**k, (k, 0, n)) = rf(x, n)",
        "stirling2": "Sum(stirling2(n, k)*ff(x, k), (k, 0, n)) = x**n",
    },
)
def stirling_sum(term: Term, context: Context) -> Term | None:
    assert isinstance(term, Big)
    k, low, high = term.loop
    factors = powers(term.body)[1].items()
    number = next((b for b, n in factors if b.head in _KINDS.split() and n == ONE and b.parts[1] == k), None)
    if number is None or k.name in (n := number.parts[0]).free or low not in (ZERO, ONE):
        return None
    rest = with_body(term, term.body / number)
    form = form_of(rest, context) if isinstance(rest, Big) else None
    if form is None or form.rising or not (high.head == "endless" or context.facts.holds(le(n, high))):
        return None
    first = eq(n, 0) * form.at(ZERO) * low
    match number.head, form.sides(of_rising=False):
        case "stirling1", ([], []) if form.polynomial == ONE or require_no_pole(form.ratio, context):
            return form.constant * _rising_moments(form.polynomial, k, form.ratio, n) - first
        case "stirling2", ([], [b]) if form.ratio == form.polynomial == ONE:
            return form.constant * (b - 1) ** n / Call("gamma", b) - first
    return None


def _rising_moments(polynomial: Term, k: Var, x: Term, n: Term) -> Term:
    """Each factor k − j under the sum is one more derivative of the rising factorial."""
    point = Var("#point")
    parts, slope = [], Call("rf", point, n) * ONE
    for order, weight in enumerate(in_falling_factorials(polynomial, k)):
        slope = derivative(slope, point) if order else slope
        parts.append(weight * point**order * slope)
    return substitute(add(*parts), {point: x})


@rule(
    "sum",
    "Sum((-1)**(k - j)*binomial(k, j)*j**m, (j, 0, k)) = factorial(k)*stirling2(m, k)",
    "k, m nonnegative integer",
)
def count_onto(term: Term, context: Context) -> Term | None:
    """By inclusion and exclusion, this counts the ways to put m things into k boxes with none left empty."""
    assert isinstance(term, Big)
    j, low, k = term.loop
    m = powers(term.body)[1].get(j)
    if m is None or low != ZERO or j.name in m.free or not (context.facts.integer(m) and context.facts.nonnegative(m)):
        return None
    rest = with_body(term, term.body / j**m)
    form = form_of(rest, context) if isinstance(rest, Big) else None
    if form is None or (form.rising, form.falling, form.ratio, form.polynomial) != ({ONE: -1}, {k + 1: -1}, -ONE, ONE):
        return None
    if not context.require(le(0, k)):
        return None
    scale = split_powers(form.constant * (-ONE) ** k, context.facts)
    return substitute(scale, {Call("gamma", k + 1): Call("factorial", k)}) * Call("stirling2", m, k)
