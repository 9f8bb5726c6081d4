"""The form in which a limit's value is printed."""

from dirderive.kernel.chain import Chain
from dirderive.rules import closed_forms, elementary, factorials, gamma, logs, loops
from dirderive.rules.cost import cost
from dirderive.strategies.simplify import settle
from dirderive.terms.algebra import expand, factor, without_minus
from dirderive.terms.build import integer
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import E, Num, Term, Var, from_powers, powers

_TIDY = (
    loops.short_range,
    loops.pull_constants,
    gamma.recurrence,
    factorials.reciprocal_pole,
    factorials.evaluate,
    logs.evaluate_harmonic,
    elementary.cancel,
    elementary.collect,
)


def tidy(term: Term, facts: Facts) -> Term:
    """A coefficient as a textbook would print it."""
    if "oo" in term.heads or isinstance(term, Num | Var):
        return term
    scale, factors = powers(term)
    if E in factors:
        exponent = _in_reading_order(min(factor(factors[E]), expand(factors[E]), key=cost))
        term = from_powers(((base, exponent if base == E else e) for base, e in factors.items()), scale)
    scale, factors = powers(settle(Chain(term, facts), _TIDY).term)
    term = from_powers(((1 / b, -e) if _is_reciprocal(b) else (b, e) for b, e in factors.items()), scale)
    for first in (factorials.unfold, closed_forms.sum_rational):
        if (opened := first(term, facts)) is not term:
            term = min(term, settle(Chain(logs.to_harmonic(opened, facts), facts), _TIDY).term, key=cost)
    split = elementary.split_powers(term, facts)
    return _in_reading_order(without_minus(term if split is term else min(split, term, key=cost)))


def _in_reading_order(term: Term) -> Term:
    """α Γ(n), not Γ(n) α."""
    scale, factors = powers(term)
    rank = {"num": 0, "pi": 0, "var": 1, "add": 2, "prod": 4}
    return from_powers(sorted(factors.items(), key=lambda item: rank.get(item[0].head, 3)), scale)


def _is_reciprocal(term: Term) -> bool:
    scale, factors = powers(term)
    return scale.numerator == 1 and all((integer(exponent) or 0) < 0 for exponent in factors.values())
