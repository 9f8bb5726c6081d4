"""Ways to lay a term out for the reader. None changes its value."""

from collections.abc import Sequence

from dirderive.algebra.rules.gamma import integer_pairs, symbolic_pairs
from dirderive.terms.build import group, with_body
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import ONE, Big, Term, from_powers, mul, powers


def regrouped(factors: Sequence[Term]) -> Term:
    """A product whose factors stay apart."""
    visible = [factor for factor in factors if factor != ONE]
    return mul(*map(group, visible)) if len(visible) > 1 else mul(*visible)


def paired(term: Term, facts: Facts) -> Term:
    """Each gamma over the one that it is about to cancel against."""
    if "gamma" not in term.heads:
        return term
    if isinstance(term, Big):
        return with_body(term, paired(term.body, facts.inside(term.loop, term.where)))
    if term.head == "group":
        return group(paired(term.parts[0], facts))
    scale, factors = powers(term)
    rest = from_powers(((paired(b, facts) if b.head in ("group", "prod") else b, e) for b, e in factors.items()), scale)
    fractions = []
    for find in (integer_pairs, symbolic_pairs):
        for pair in list(find(rest, facts)):
            fractions.append(from_powers(pair.ratio))
            rest = rest * from_powers(pair.without())
    return regrouped([*fractions, rest]) if fractions else rest
