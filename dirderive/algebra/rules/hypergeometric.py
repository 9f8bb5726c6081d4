"""The term of a sum as a polynomial, powers and gamma functions of its index."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from dirderive.algebra.rules import factorials
from dirderive.algebra.rules.gamma import argument
from dirderive.kernel.rule import Context
from dirderive.terms.algebra import expand, factor
from dirderive.terms.build import ANALYSIS, GAMMA_FAMILY, gamma, integer, le, linear_in, lt
from dirderive.terms.nodes import HALF, ONE, PI, Add, Big, Num, Term, Var, add, mul, powers, substitute
from dirderive.terms.polynomials import degree

_MOST_MISSING = 6  # terms that a range may lack of a known sum
_MOST_GAMMAS, _MOST_DEGREE = 8, 8


class _NotHypergeometric(Exception):
    pass


@dataclass(frozen=True)
class Form:
    """constant·polynomial(k)·(x/y)ᵏ·∏ Γ(a + k)^rising[a]·∏ Γ(b − k)^falling[b], for the index k."""

    index: Var
    constant: Term
    polynomial: Term
    x: Term
    y: Term
    rising: dict[Term, int]
    falling: dict[Term, int]

    @property
    def ratio(self) -> Term:
        return self.x / self.y

    def gammas_at(self, k: Term) -> list[tuple[Term, int]]:
        """Each gamma's argument, with its exponent."""
        return [*((a + k, n) for a, n in self.rising.items()), *((b - k, n) for b, n in self.falling.items())]

    def at(self, k: Term) -> Term:
        gammas = (gamma(x) ** n for x, n in self.gammas_at(k))
        return mul(self.constant, substitute(self.polynomial, {self.index: k}), self.x**k, self.y**-k, *gammas)

    def from_(self, start: Term) -> "Form":
        """The same terms, counted from this value of the index."""
        return replace(
            self,
            constant=self.constant * self.x**start * self.y**-start,
            polynomial=substitute(self.polynomial, {self.index: self.index + start}),
            rising={a + start: n for a, n in self.rising.items()},
            falling={b - start: n for b, n in self.falling.items()},
        )

    def times_gamma(self, rising: Term | None = None, falling: Term | None = None) -> "Form":
        """The terms times Γ(rising + k), or times Γ(falling − k)."""
        return replace(self, rising=_with(self.rising, rising), falling=_with(self.falling, falling))

    def sides(self, of_rising: bool) -> tuple[list[Term], list[Term]]:
        """The offsets of the gammas above the line, and of those below it."""
        counts = Counter(self.rising if of_rising else self.falling)
        return list((+counts).elements()), list((-counts).elements())


def _with(counts: dict[Term, int], offset: Term | None) -> dict[Term, int]:
    changed = counts if offset is None else {**counts, offset: counts.get(offset, 0) + 1}
    return {key: count for key, count in changed.items() if count}


def form_of(node: Big, context: Context) -> Form | None:
    index = node.loop.index
    if node.where or node.body.heads & ANALYSIS:
        return None
    body = factorials.negate(
        factor(node.body) if isinstance(node.body, Add) else node.body, context.inside(node.loop).facts
    )
    builder = _Builder(index)
    try:
        builder.take(body, 1)
    except _NotHypergeometric:
        return None
    rising, falling = ({key: n for key, n in counts.items() if n} for counts in (builder.rising, builder.falling))
    too_many = sum(map(abs, (*rising.values(), *falling.values()))) > _MOST_GAMMAS
    if too_many or (degree(builder.polynomial, index) or 0) > _MOST_DEGREE:
        return None
    return Form(index, builder.constant, builder.polynomial, builder.x, builder.y, rising, falling)


class _Builder:
    def __init__(self, index: Var) -> None:
        self.index = index
        self.constant = self.polynomial = self.x = self.y = ONE
        self.rising: Counter[Term] = Counter()
        self.falling: Counter[Term] = Counter()

    def take(self, term: Term, power: int) -> None:
        scale, factors = powers(term)
        self.constant *= Num(scale) ** power
        for base, exponent in factors.items():
            if self.index.name not in base.free:
                self._power(base, exponent * power)
            elif (count := integer(exponent * power)) is None:
                raise _NotHypergeometric
            else:
                self._factor(base, count)

    def _line(self, term: Term) -> tuple[Term, Term]:
        line = linear_in(term, self.index) or linear_in(expand(term), self.index)
        if line is None:
            raise _NotHypergeometric
        return line

    def _power(self, base: Term, exponent: Term) -> None:
        slope, intercept = self._line(exponent)
        self.constant *= (base if (x := argument(base)) is None else gamma(x)) ** intercept
        if isinstance(slope, Num) and slope.value < 0:
            self.y *= base**-slope
        else:
            self.x *= base**slope

    def _factor(self, base: Term, count: int) -> None:
        if (x := argument(base)) is not None:
            self._gamma(x, count)
        elif base.head in GAMMA_FAMILY:
            self.take(factorials.gamma_ratio(base), count)
        elif count > 0 and degree(base, self.index) is not None:
            self.polynomial *= base**count
        elif degree(base, self.index) == 1:
            slope, intercept = self._line(base)
            self.constant *= slope**count
            self.rising.update({intercept / slope + 1: count, intercept / slope: -count})
        elif isinstance(base, Add) and base not in powers(pieces := factor(base))[1] and not isinstance(pieces, Add):
            self.take(pieces, count)
        else:
            raise _NotHypergeometric

    def _gamma(self, x: Term, count: int) -> None:
        slope, intercept = self._line(x)
        if slope == Num(0):
            self.constant *= gamma(x) ** count
        elif slope in (ONE, -ONE):
            (self.rising if slope == ONE else self.falling)[intercept] += count
        elif slope in (Num(2), Num(-2)):  # by the duplication formula
            self.take(Num(2) ** (x - 1) * gamma(x / 2) * gamma(x / 2 + HALF) * PI ** Fraction(-1, 2), count)
        else:
            raise _NotHypergeometric


def natural_starts(form: Form, low: Term, context: Context) -> Iterator[tuple[Term, Term]]:
    """Each value of the index below which a factorial makes the terms 0, with the terms from there up to `low`."""
    for offset in form.sides(of_rising=True)[1]:
        start = 1 - offset
        missing = integer(low - start)
        above = form.sides(of_rising=True)[0]
        if missing is not None and 0 <= missing <= _MOST_MISSING:
            if not any(factorials.is_pole(a + start) for a in above):
                yield start, add(*(form.at(start + step) for step in range(missing)))
        elif context.facts.integer(start) and context.facts.holds(le(low, start)):
            if all(context.facts.holds(lt(0, a + low)) for a in above):
                yield start, Num(0)


def mirrored(form: Form) -> Form:
    """The same terms with −k for k."""
    polynomial = substitute(form.polynomial, {form.index: -form.index})
    return Form(form.index, form.constant, polynomial, form.y, form.x, form.falling, form.rising)
