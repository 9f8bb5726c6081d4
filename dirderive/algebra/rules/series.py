"""Asymptotic series in x → ∞: exp(scale) · (Σ c·x⁻ᵖ·(log x)⁻ˢ + O(order)), with terms for coefficients."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from dirderive.terms.algebra import expand, is_zero
from dirderive.terms.build import offset
from dirderive.terms.nodes import ONE, ZERO, Add, Rational, Term, add, mul, powers, summands

# (p, s) stands for x⁻ᵖ·(log x)⁻ˢ. A greater key, in the order of tuples, is a smaller size.
Key = tuple[Rational, Rational]
CONSTANT: Key = (0, 0)
LOG: Key = (0, -1)
EXACT: Key = (10**9, 0)  # the order of a series with no error


def plus(a: Key, b: Key) -> Key:
    return EXACT if EXACT in (a, b) else (a[0] + b[0], a[1] + b[1])


def _collected(items: Iterable[tuple[Key, Term]], order: Key = EXACT) -> dict[Key, Term]:
    """Coefficients added up by key, in order of size, without those that vanish."""
    parts: dict[Key, list[Term]] = {}
    for key, coefficient in items:
        if key < order:
            parts.setdefault(key, []).append(coefficient)
    sums = ((key, found[0] if len(found) == 1 else expand(add(*found))) for key, found in sorted(parts.items()))
    return {key: coefficient for key, coefficient in sums if not _vanishes(coefficient)}


def _vanishes(term: Term) -> bool:
    fractions = isinstance(term, Add) and any(isinstance(b, Add) for part in summands(term) for b in powers(part)[1])
    return term == ZERO or (fractions and is_zero(term))


@dataclass(frozen=True)
class Series:
    """`scale` holds the growing terms of the logarithm that are no rational power: x·log x, or a·log x."""

    terms: dict[Key, Term]
    order: Key = EXACT
    scale: dict[Key, Term] = field(default_factory=dict)

    @staticmethod
    def of(items: Iterable[tuple[Key, Term]], order: Key = EXACT, scale: Iterable[tuple[Key, Term]] = ()) -> Series:
        if not (scale := list(scale)):
            return Series(_collected(items, order), order)
        growth = {key: expand(coefficient) for key, coefficient in _collected(scale).items()}
        shift: Key = (-offset(growth.get(LOG, ZERO)), 0)
        if shift[0]:
            growth = _collected([*growth.items(), (LOG, ONE * shift[0])])
        moved = ((plus(key, shift), coefficient) for key, coefficient in items)
        return Series(_collected(moved, plus(order, shift)), plus(order, shift), growth)

    @staticmethod
    def constant(value: Term) -> Series:
        return Series({} if value == ZERO else {CONSTANT: value})

    @property
    def size(self) -> Key:
        """A bound on the size, apart from the scale."""
        return next(iter(self.terms), self.order)

    def times(self, other: Series, most: int) -> Series:
        """The product, to at most so many terms."""
        order = min(plus(self.order, other.size), plus(other.order, self.size))
        pairs = [(plus(p, q), a, b) for p, a in self.terms.items() for q, b in other.terms.items()]
        order = min([order, *sorted({key for key, _, _ in pairs})[most : most + 1]])
        products = ((key, mul(a, b)) for key, a, b in pairs if key < order)
        return Series.of(products, order, [*self.scale.items(), *other.scale.items()])

    def scaled(self, factor: Term, shift: Key = CONSTANT) -> Series:
        if factor == ONE and shift == CONSTANT:
            return self
        terms = {plus(key, shift): mul(c, factor) for key, c in self.terms.items()} if factor != ZERO else {}
        return Series(terms, plus(self.order, shift) if factor != ZERO else EXACT, self.scale)

    def part(self, low: Key, high: Key = EXACT) -> Mapping[Key, Term]:
        """The terms with low < key < high."""
        return {key: c for key, c in self.terms.items() if low < key < high}


def total(parts: Iterable[Series]) -> Series:
    """The sum of series of the same scale."""
    items = list(parts)
    order = min(item.order for item in items)
    return Series(_collected((pair for item in items for pair in item.terms.items()), order), order, items[0].scale)


def compose(coefficients: list[Term], small: Series, most: int) -> Series:
    """Σ cₖ·uᵏ + O(uⁿ), for n coefficients and a series u that tends to 0."""
    parts, power = [], Series.constant(ONE)
    for coefficient in coefficients:
        parts.append(power.scaled(coefficient))
        size = plus(power.size, small.size)
        power = power.times(small, most) if len(parts) < len(coefficients) else Series({}, size)
    return total([*parts, power])
