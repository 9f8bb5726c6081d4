"""Sums of a Dirichlet's entries. All of them add up to 1, and some of them to a beta variable."""

from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

from dirderive.algebra.rules.conjugacy import dirichlet_weight
from dirderive.algebra.rules.indicators import sift_sum
from dirderive.algebra.rules.loops import pull_constants, written_out
from dirderive.errors import Divergent, Unsupported
from dirderive.kernel.rule import Context, Rule, rule
from dirderive.model.variable import Variable
from dirderive.terms.build import gamma, group, integer, lt, ne, transform
from dirderive.terms.nodes import (
    ONE,
    ZERO,
    Big,
    Integral,
    Loop,
    Num,
    Rational,
    Term,
    Var,
    add,
    big,
    from_powers,
    powers,
    substitute,
    summands,
)

_MOST_LISTED = 100


class Part(NamedTuple):
    """`scale` times the sum of the entries at these subscripts and in these ranges; or of all the others."""

    scale: Rational
    subscripts: frozenset[Term]
    ranges: tuple[Loop, ...] = ()
    complement: bool = False


def as_part(term: Term, prior: Variable) -> Part | None:
    """The term as a sum of entries, such as π₁ + π₂ or 1 − π₁."""
    if term.head not in ("add", "sum") or prior.cell.key not in term.free:
        return None
    parts = dict(summands(transform(term, _listed)))
    constant = parts.pop(ONE, 0)
    scales = set(parts.values())
    if len(scales) != 1 or constant not in (0, -min(scales)):
        return None
    subscripts = [part.index[0] for part in parts if isinstance(part, Var) and part.key == prior.cell.key]
    ranges = [part.loop for part in parts if isinstance(part, Big) and _sums_entries(part, prior)]
    if len(subscripts) + len(ranges) < len(parts):
        return None
    return _spelled_out(Part(constant or min(scales), frozenset(subscripts), tuple(ranges), bool(constant)), prior)


def _listed(node: Term) -> Term:
    return (written_out(node, _MOST_LISTED) or node) if isinstance(node, Big) else node


def _sums_entries(node: Big, prior: Variable) -> bool:
    return node.head == "sum" and not node.where and node.body == Var(prior.name, (node.loop.index,))


def _spelled_out(part: Part, prior: Variable) -> Part:
    """At a fixed size, "all the others" can be listed."""
    size = integer(prior.axes[0].high)
    if not part.complement or part.ranges or size is None or size > _MOST_LISTED:
        return part
    if not all(isinstance(subscript, Num) for subscript in part.subscripts):
        return part
    return Part(part.scale, frozenset(Num(place) for place in range(1, size + 1)) - part.subscripts)


def entries_sum_to_one(prior: Variable) -> Rule:
    @rule("sum")
    def whole_sum(term: Term, context: Context) -> Term | None:
        assert isinstance(term, Big)
        return ONE if _sums_entries(term, prior) and term.loop[1:] == prior.axes[0][1:] else None

    return whole_sum


def _contains(outer: Part, inner: Part) -> bool:
    if outer.complement and inner.complement:
        return outer.subscripts <= inner.subscripts
    if outer.complement:
        return outer.subscripts.isdisjoint(inner.subscripts)
    return not inner.complement and inner.subscripts <= outer.subscripts


def _are_apart(a: Part, b: Part) -> bool:
    return _contains(a._replace(complement=not a.complement), b)


def _require_distinct(parts: Collection[Part], context: Context) -> bool:
    """Whether no entry hides under two subscripts."""
    subscripts = sorted({subscript for part in parts for subscript in part.subscripts}, key=repr)
    ranges = [loop for part in parts for loop in part.ranges]
    if ranges and (len(parts) > 1 or subscripts or len(ranges) > 1):
        return False
    return context.require(*(ne(a, b) for a, b in combinations(subscripts, 2)))


def _weight(part: Part, shape: Term, label: Loop, context: Context) -> Term:
    """The sum of the Dirichlet's parameters over the part."""

    def over(loop: Loop) -> Term:
        return pull_constants(big("sum", shape, loop._replace(index=label.index)), context.facts)

    own = add(
        *(substitute(shape, {label.index: i}) for i in sorted(part.subscripts, key=repr)), *map(over, part.ranges)
    )
    return sift_sum(over(label) - own if part.complement else own, context.facts)


def aggregating(prior: Variable, slopes: Collection[Term]) -> Rule:
    """`slopes` are the exponents that stand for logarithms, and will be set to 0."""

    @rule("integral")
    def aggregate(term: Term, context: Context) -> Term | None:
        """A part with weight B out of A is Beta(B, A − B), and is independent of the shares within and without it."""
        assert isinstance(term, Integral)
        factors = dict(powers(term.body)[1])
        parts = {base: part for base in factors if (part := as_part(base, prior))}
        if not parts:
            return None
        base, outermost = next(((b, p) for b, p in parts.items() if _is_outermost(p, parts.values())), (None, None))
        if base is None or outermost is None or not _require_distinct(parts.values(), context):
            raise Unsupported(f"there is no rule for overlapping sums of entries: {', '.join(map(repr, parts))}")
        power = factors.pop(base)
        kernel = from_powers((b, e) for b, e in factors.items() if b not in parts)
        label, shape = dirichlet_weight(kernel, term)
        others = {b: part for b, part in parts.items() if b != base}
        inside = (factors[b] for b, part in others.items() if _contains(outermost, part))
        own = add(_weight(outermost, shape, label, context), *inside)
        whole = add(
            _weight(Part(1, frozenset(), complement=True), shape, label, context), *(factors[b] for b in others)
        )
        at_zero = dict.fromkeys(slopes, ZERO)
        if not context.require(lt(0, substitute(own + power, at_zero)), lt(0, substitute(own, at_zero))):
            raise Divergent(f"the expectation diverges: {base} has too little weight for the power {power}")
        moment = gamma(own + power) * gamma(whole) / (gamma(own) * gamma(whole + power))
        rest = Integral(from_powers(factors.items(), powers(term.body)[0]), term.variable, term.domain, term.size)
        return Num(outermost.scale) ** power * group(moment) * rest

    return aggregate


def _is_outermost(part: Part, parts: Collection[Part]) -> bool:
    return all(_contains(part, other) or _are_apart(part, other) for other in parts)
