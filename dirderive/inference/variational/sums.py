"""Passes, written as a reader would write their sum."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from dirderive.algebra.passes import Pass, solved
from dirderive.algebra.rules.loops import pull_constants
from dirderive.terms.build import addends, eq, nest, separate
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import ONE, Loop, Term, add, from_powers, powers


def located(one: Pass, position: Sequence[Term], taken: Iterable[str], facts: Facts) -> Iterator[Pass]:
    """The part of the pass in which the first subscripts of its cell are the position, if there is one."""
    own = one.avoiding(taken)
    matches = (eq(subscript, wanted) for subscript, wanted in zip(own.cell, position, strict=False))
    if found := solved(own._replace(where=(*own.where, *matches), cell=own.cell[len(position) :]), facts):
        yield found


def summed(passes: Iterable[Pass], facts: Facts, carriers: Collection[str] = ()) -> Term:
    """Passes with the same loops share them. Summands with the same entry of a `carrier` are collected."""
    alike: dict[tuple[tuple[Loop, ...], tuple[Term, ...]], list[Term]] = {}
    impossible = []  # their coefficients must be exactly 0 where they are 0, so they are not rearranged
    for one in passes:
        if "log-zero" in one.weight.heads:
            impossible.append(nest("sum", one.weight, one.loops, one.where))
            continue
        alike.setdefault((one.loops, one.where), []).append(one.weight)
    sums = []
    for (loops, where), weights in alike.items():
        body = _collected(add(*weights), carriers)
        sums.append(nest("sum", _factored(body) if loops or where else body, loops, where))
    return add(pull_constants(add(*sums), facts), *impossible)


def _collected(term: Term, carriers: Collection[str]) -> Term:
    coefficients: dict[Term, list[Term]] = {}
    for part in addends(term):
        coefficient, carrier = separate(part, carriers)
        coefficients.setdefault(carrier, []).append(coefficient)
    return add(*(add(*parts) * carrier for carrier, parts in coefficients.items()))


def _factored(term: Term) -> Term:
    """With the factors that all summands have in front."""
    parts = addends(term)
    if len(parts) < 2:
        return term
    first, *others = (powers(part)[1] for part in parts)
    common = from_powers((base, n) for base, n in first.items() if all(other.get(base) == n for other in others))
    return term if common == ONE else common * add(*(part / common for part in parts))
