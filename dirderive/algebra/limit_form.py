"""The form in which a limit's value is printed."""

from dirderive.algebra.rules import closed_forms, elementary, factorials, gamma, logs, loops
from dirderive.algebra.rules.cost import cost
from dirderive.algebra.simplify import settle, simplify
from dirderive.kernel.chain import Chain
from dirderive.terms.algebra import expand, factor, without_minus
from dirderive.terms.build import integer, is_over_numbers, offset, subterms
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import Big, E, Num, Rational, Term, Var, absolute, from_powers, mul, powers, summands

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
    if any(isinstance(node, Big) and is_over_numbers(node) for node in subterms(term)):
        term = simplify(Chain(term, facts)).term
    split = elementary.split_powers(term, facts)
    return _in_reading_order(_whole_numbers(without_minus(term if split is term else min(split, term, key=cost))))


def _whole_numbers(term: Term) -> Term:
    """50ʲ, not 2ʲ·5²ʲ; and 2ʲ, not 2·2ʲ⁻¹."""
    scale, factors = powers(term)
    for base, exponent in factors.items():
        if isinstance(base, Num) and scale != 1 and base ** -offset(exponent) == Num(scale):
            return _whole_numbers(term / (base**exponent * scale) * base ** (exponent - offset(exponent)))
    pairs, joined = [], dict[tuple[Term, bool], list[tuple[Term, Rational]]]()
    for base, exponent in factors.items():
        (name, count), *others = summands(exponent).items()
        if isinstance(base, Num) and name.free and isinstance(count, int) and not others:
            joined.setdefault((name, count > 0), []).append((base, count))
        else:
            pairs.append((base, exponent))
    if all(len(primes) == 1 for primes in joined.values()):
        return term
    for (name, above), primes in joined.items():
        pairs.append((mul(*(prime ** absolute(count) for prime, count in primes)), name if above else -name))
    return from_powers(pairs, scale)


def _in_reading_order(term: Term) -> Term:
    """α Γ(n), not Γ(n) α."""
    scale, factors = powers(term)
    rank = {"num": 0, "pi": 0, "var": 1, "add": 2, "prod": 4}
    return from_powers(sorted(factors.items(), key=lambda item: rank.get(item[0].head, 3)), scale)


def _is_reciprocal(term: Term) -> bool:
    scale, factors = powers(term)
    return scale.numerator == 1 and all((integer(exponent) or 0) < 0 for exponent in factors.values())
