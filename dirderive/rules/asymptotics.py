"""The asymptotic series of a term. Every sign that it relies on is proved, assumed on record, or split."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from math import comb, factorial

from dirderive.errors import Unsupported
from dirderive.kernel.chain import Approach
from dirderive.kernel.rule import Context
from dirderive.rules.elementary import decide, split_powers
from dirderive.rules.factorials import evaluate, gamma_ratio, is_pole, unfold, written_out
from dirderive.rules.gamma import argument, common_gamma, recurrence
from dirderive.rules.logs import evaluate_harmonic, exponential, log_of_product, polygamma, to_harmonic
from dirderive.rules.loops import pull_constants, split
from dirderive.rules.series import CONSTANT, EXACT, LOG, Key, Series, compose, plus, total
from dirderive.terms.algebra import expand, factor, irreducible_powers
from dirderive.terms.build import GAMMA_FAMILY, gamma, integer, log, lt, ne, nonpole, separate, with_body
from dirderive.terms.facts import NEGATIVE, NULL, POSITIVE
from dirderive.terms.nodes import (
    HALF,
    INFINITY,
    MINUS_ONE,
    ONE,
    PI,
    ZERO,
    Add,
    Big,
    Call,
    E,
    Mul,
    Num,
    Term,
    Var,
    big,
    mul,
    powers,
    substitute,
)

_SMALLEST: Key = (-(10**9), 0)


class TooShort(Exception):
    """The leading terms cancelled; expand further."""


class Depends(Exception):
    """The answer depends on the sign of `term`."""

    def __init__(self, term: Term) -> None:
        self.term = term


class NotReal(Unsupported):
    """The term has no real value on this side of the point."""


def _bernoulli(n: int) -> Fraction:
    numbers = [Fraction(1)]
    for m in range(1, n + 1):
        numbers.append(-sum(comb(m + 1, k) * b for k, b in enumerate(numbers)) / Fraction(m + 1))
    return numbers[n]


class Expander:
    """Expands to `depth` terms of each function, as the variable approaches its point from one side."""

    def __init__(self, approach: Approach, side: int, depth: int, context: Context) -> None:
        self.approach, self.side, self.depth, self.context = approach, side, depth, context
        self.facts, self.most = context.facts, 2 * depth + 2

    # Signs of coefficients

    def sign(self, term: Term) -> int:
        """−1, 0 or 1."""
        known = {POSITIVE: 1, NEGATIVE: -1, NULL: 0}
        if self.facts.sign(term) in known:
            return known[self.facts.sign(term)]
        scale, factors = irreducible_powers(self._tidy(term))
        result = (scale > 0) - (scale < 0)
        for base, exponent in factors.items():
            if (sign := self.facts.sign(base**exponent)) not in known:
                inner = base.parts[0] - 1 if base.head == "log" else argument(base) or base
                if self.facts.sign(inner) in known or not inner.free:
                    raise Unsupported(f"the limit depends on the sign of {base**exponent}, which is not known")
                raise Depends(inner)
            result *= known[sign]
        return result

    def _tidy(self, term: Term) -> Term:
        for tidy in (evaluate, unfold, recurrence, common_gamma):
            term = tidy(term, self.facts)
        return term

    def _nonzero(self, term: Term) -> bool:
        if self.facts.nonzero(term):
            return True
        scale, factors = irreducible_powers(self._tidy(term))
        for base, exponent in factors.items():
            x = argument(base)
            if x is not None and not self.facts.positive(exponent) and not self._regular(x):
                return False
            if x is not None or self.facts.nonzero(base**exponent):
                continue
            # A real name is taken to be in general position; a count is not, as 0 is common.
            generic = (
                not self.facts.integer(base) and self.facts.sign(base) & NEGATIVE and self.facts.sign(base) & POSITIVE
            )
            if (
                not (generic and base.heads <= {"var", "add", "mul", "sum"} and self.context.require(ne(base, 0)))
                and self.sign(base) == 0
            ):
                return False
        return scale != 0

    def _regular(self, x: Term) -> bool:
        """Whether Γ(x) is finite."""
        if self.facts.holds(nonpole(x)):
            return True
        if self.facts.integer(x) or self.facts.nonnegative(x):
            return not self.facts.nonnegative(-x) and self.sign(x) > 0
        if self.context.require(nonpole(x)):
            return True
        raise Unsupported(f"the limit depends on whether Γ({x}) is finite")

    def _positive(self, term: Term, owner: Term) -> None:
        if not (self.facts.positive(factor(term)) or self.context.require(lt(0, term)) or self.sign(term) > 0):
            raise NotReal(f"{owner} is not a real number near the limit")

    def lead(self, series: Series) -> tuple[Key, Term, Series]:
        """The leading key and coefficient, and u such that the rest is 1 + u."""
        for key, coefficient in series.terms.items():
            if self._nonzero(coefficient):
                coefficient = (
                    factor(coefficient) if isinstance(coefficient, Add) and "mul" in coefficient.heads else coefficient
                )
                rest = Series(dict(series.part(key)), series.order)
                return key, coefficient, rest.scaled(coefficient**-1, (-key[0], -key[1]))
        raise TooShort

    def growth(self, scale: dict[Key, Term], key: Key) -> int:
        """Whether exp(scale) times the monomial grows (1), decays (−1) or is constant (0)."""
        logarithm = {**scale, LOG: scale.get(LOG, ZERO) - key[0]}
        for _, coefficient in sorted(logarithm.items()):
            if sign := self.sign(coefficient):
                return sign
        return (key[1] < 0) - (key[1] > 0)

    def value(self, series: Series) -> Term:
        """The limit of the series."""
        for key, coefficient in series.terms.items():
            growth = self.growth(series.scale, key)
            if growth <= 0:
                return coefficient if growth == 0 else ZERO
            if sign := self.sign(coefficient):
                return INFINITY * sign
        if series.order == EXACT or self.growth(series.scale, series.order) < 0:
            return ZERO
        raise TooShort

    def leading_term(self, series: Series) -> Term:
        """The first term of the series, in the user's variable."""
        variable, point, _ = self.approach
        x = (
            variable * (1 if point == INFINITY else -1)
            if "oo" in point.heads
            else ((variable - point) * self.side) ** -1
        )
        sizes = {key: x ** -key[0] * Call("log", x) ** -key[1] for key in (*series.scale, series.size)}
        scale = (exponential(expand(c * sizes[key])) for key, c in series.scale.items())
        return mul(factor(series.terms[series.size]), *scale, sizes[series.size])

    # Arithmetic

    def __call__(self, term: Term) -> Series:
        variable, point, _ = self.approach
        if variable.name not in term.free:
            return Series.constant(self._constant(term))
        if term == variable:
            if "oo" in point.heads:
                return Series({(-1, 0): ONE if point == INFINITY else MINUS_ONE})
            return Series.of([(CONSTANT, point), ((1, 0), Num(self.side))])
        if isinstance(term, Add):
            return self.sum([self(part).scaled(Num(scale)) for part, scale in term.terms.items()])
        if isinstance(term, Mul):
            constant, moving = separate(term, [variable.name])
            return self.product([self._power(b, e) for b, e in powers(moving)[1].items()]).scaled(
                self._constant(constant)
            )
        if isinstance(term, Big):
            return self._loop(term)
        return self._function(term)

    def _constant(self, term: Term) -> Term:
        """In a form in which equal constants look alike: √(2π) as √2·√π, and Γ(1) as 1."""
        return term if isinstance(term, Var | Num) else split_powers(evaluate(term, self.facts), self.facts)

    def product(self, factors: list[Series]) -> Series:
        return reduce(lambda a, b: a.times(b, self.most), factors)

    def sum(self, parts: list[Series]) -> Series:
        scales: dict[frozenset[tuple[Key, Term]], list[Series]] = {}
        for part in parts:
            scales.setdefault(frozenset(part.scale.items()), []).append(part)
        sums = [
            series for series in map(self._without_hidden_zeros, map(total, scales.values())) if series.size != EXACT
        ]
        return reduce(self._larger, sums) if sums else Series({})

    def _without_hidden_zeros(self, series: Series) -> Series:
        """Γ(x + n)/Γ(x) − rf(x, n) is no leading term."""
        terms = {
            k: self._tidy(c) if isinstance(c, Add) and c.heads & GAMMA_FAMILY else c for k, c in series.terms.items()
        }
        return Series({key: c for key, c in terms.items() if c != ZERO}, series.order, series.scale)

    def _larger(self, a: Series, b: Series) -> Series:
        """The sum of two series of different scales: the larger, with the smaller as an error."""
        ratio = Series.of([(CONSTANT, ONE)], EXACT, [*b.scale.items(), *((k, -c) for k, c in a.scale.items())])
        gap = (b.size[0] - a.size[0] + ratio.size[0], 0)
        growth = self.growth(ratio.scale, gap)
        if not growth:
            raise Unsupported("two terms of the sum are of the same size, in a way that the rules can't add")
        large = b if growth > 0 else a
        exponential_gap = any(key < LOG for key in ratio.scale)
        order = min(large.order, plus(large.size, (50, 0) if exponential_gap else (0, 50)))
        return Series(dict(large.part(_SMALLEST, order)), order, large.scale)

    def _plain(self, series: Series, owner: Term) -> Series:
        """The series without a scale, which is possible if it has none or tends to 0."""
        if not series.scale:
            return series
        if self.growth(series.scale, series.size) >= 0:
            raise Unsupported(f"there is no rule for the growth of {owner}")
        return Series({}, (50, 0) if any(key < LOG for key in series.scale) else (0, 50))

    def _taylor(self, coefficient: Callable[[int], Term], small: Series) -> Series:
        if self.depth == 1 or small.size == EXACT:
            return Series(Series.constant(coefficient(0)).terms, small.size)
        return compose([coefficient(k) for k in range(self.depth)], small, self.most)

    def _power(self, base: Term, exponent: Term) -> Series:
        if self.approach.variable.name in exponent.free:
            if base == ZERO and self.value(self(exponent)) == INFINITY:
                return Series({})
            if self.facts.integer(exponent) and self.facts.positive(
                -base
            ):  # the sign alternates, so only the size is known
                size = self._power(-base, exponent) if base != MINUS_ONE else Series.constant(ONE)
                return Series({}, size.size, size.scale)
            logarithm = (
                self(exponent) if base == E else self.product([self(exponent), self._log(self(base), base**exponent)])
            )
            return self._exp(logarithm, base**exponent)
        return self(base) if exponent == ONE else self._raised(self(base), exponent, base)

    def _raised(self, series: Series, exponent: Term, owner: Term) -> Series:
        count = integer(exponent)
        if count is not None and 0 < count <= 8:
            return self.product([series] * count)
        key, coefficient, small = self.lead(series)
        if not self.facts.integer(exponent):
            self._positive(coefficient, owner)
        if key[1] and not isinstance(exponent, Num):
            raise Unsupported(f"there is no rule for a symbolic power of a logarithm, in {owner}")
        rest = self._taylor(lambda k: written_out("binomial", exponent, k) if k else ONE, small)
        if count is not None and not series.scale:
            return rest.scaled(coefficient**exponent, (key[0] * count, key[1] * count))
        logs: Key = (0, key[1] * exponent.value if isinstance(exponent, Num) else 0)
        scale = [(k, c * exponent) for k, c in (*series.scale.items(), (LOG, Num(-key[0])))]
        rest = rest.scaled(split_powers(coefficient**exponent, self.facts), logs)
        return Series.of(rest.terms.items(), rest.order, scale)

    def _log(self, series: Series, owner: Term) -> Series:
        key, coefficient, small = self.lead(series)
        self._positive(coefficient, owner)
        if key[1]:
            raise Unsupported(f"there is no rule for the logarithm of a logarithm, in {owner}")
        constant = log_of_product(log(coefficient), self.facts)
        large = Series.of([*series.scale.items(), (LOG, Num(-key[0])), (CONSTANT, constant)])
        return total([large, self._log1p(small)])

    def _log1p(self, small: Series) -> Series:
        return self._taylor(lambda k: Num(Fraction((-1) ** (k + 1), k) if k else 0), small)

    def _exp(self, series: Series, owner: Term) -> Series:
        series = self._plain(series, owner)
        constant, small = self._finite_part(series)
        rest = self._taylor(lambda k: Num(Fraction(1, factorial(k))), small).scaled(exponential(expand(constant)))
        return Series.of(rest.terms.items(), rest.order, series.part(_SMALLEST, CONSTANT).items())

    def _finite_part(self, series: Series) -> tuple[Term, Series]:
        if series.order <= CONSTANT:
            raise TooShort
        return series.terms.get(CONSTANT, ZERO), Series(dict(series.part(CONSTANT)), series.order)

    def _loop(self, node: Big) -> Series:
        index, variable = node.loop.index.name, self.approach.variable.name
        if any(variable in part.free for part in (*node.loop[1:], *node.where)):
            raise Unsupported(f"the length of {node} depends on {variable}, and there is no rule for it")
        inside = Expander(self.approach, self.side, self.depth, self.context.inside(node.loop, node.where))

        def summed(term: Term) -> Term:
            total = pull_constants(split(big("sum", expand(term), node.loop, node.where), self.facts), self.facts)
            known = (fact.parts for fact in self.facts.all if isinstance(fact, Term) and fact.head == "eq")
            return substitute(total, {a: b for pair in known for a, b in (pair, pair[::-1]) if a.head == "sum"})

        def termwise(series: Series) -> Series:
            return Series.of(((key, summed(c)) for key, c in series.terms.items()), series.order, series.scale.items())

        try:
            body = inside(node.body)
            if node.head == "sum":
                if any(index in coefficient.free for coefficient in body.scale.values()):
                    body = inside._plain(body, node)
                return termwise(body)
            if self.depth <= 2 and not body.scale and body.size == CONSTANT:
                return Series({CONSTANT: with_body(node, body.terms[CONSTANT])}, inside._finite_part(body)[1].size)
            key, coefficient, small = inside.lead(body)
        except Depends as depends:
            if index in depends.term.free:
                raise Unsupported(
                    f"the limit of {node} depends on the sign of {depends.term} for each {index}"
                ) from None
            raise
        if key[1]:
            raise Unsupported(f"there is no rule for a product of logarithms, in {node}")
        rest = self._exp(termwise(inside._log1p(small)), node)
        rest = rest.scaled(pull_constants(with_body(node, coefficient), self.facts))
        scale = [(k, summed(c)) for k, c in (*body.scale.items(), (LOG, Num(-key[0])))]
        return Series.of(rest.terms.items(), rest.order, scale)

    # Functions

    def _function(self, term: Term) -> Series:
        head, x = term.head, term.parts[0]
        if head in ("rf", "ff", "binomial") and 0 <= (count := integer(term.parts[1]) or -1) <= 8:
            return self(written_out(head, x, count))
        if head in ("rf", "ff", "binomial", "beta"):
            return self(gamma_ratio(term))
        if (z := argument(term)) is not None:
            return self._gamma(z, term)
        if head in ("log", "loggamma"):
            return self._log(self(x) if head == "log" else self._gamma(x, term), term)
        if head == "harmonic" and 0 < (order := integer((*term.parts, ONE)[1]) or 0) < 20:
            change = polygamma(order - 1, x + 1) - self._polygamma_at(order - 1, ONE)
            return self(change * Fraction((-1) ** (order - 1), factorial(order - 1)))
        if head == "polygamma" and 0 <= (order := integer(x + 1) or 0) - 1 < 20:
            return self._polygamma(order - 1, term.parts[1], term)
        if head in ("sin", "cos"):
            return self._sine(x + (PI / 2 if head == "cos" else ZERO), term)
        if head == "group":
            return self(x)
        if head == "abs":
            return self(x).scaled(Num(self.sign(self.lead(self(x))[1])))
        raise Unsupported(f"there is no rule for the limit of {term}")

    def _polygamma_at(self, order: int, x: Term) -> Term:
        return evaluate_harmonic(to_harmonic(polygamma(order, x), self.facts), self.facts)

    def _argument(self, x: Term, owner: Term) -> tuple[Series, Term | None]:
        """The argument's series, and its limit; None if that is +∞."""
        series = self._plain(self(x), owner)
        for key, coefficient in series.terms.items():
            if key < CONSTANT:
                if self.facts.nonnegative(coefficient) and not self._nonzero(coefficient):
                    continue
                if not (self.facts.positive(factor(coefficient)) or self.context.require(lt(0, coefficient))):
                    raise Unsupported(f"the argument of {owner} tends to -oo, through its poles")
                return series, None
        return series, self._finite_part(series)[0]

    def _gamma(self, x: Term, owner: Term) -> Series:
        z, point = self._argument(x, owner)
        if point is None:
            # Stirling: log Γ(z) = (z − ½) log z − z + ½ log 2π + Σ B₂ₖ / (2k (2k − 1) z²ᵏ⁻¹)
            deeper = Expander(self.approach, self.side, max(2, self.depth + (self.depth > 2)), self.context)
            main = deeper.product([total([z, Series.constant(-HALF)]), deeper._log(z, owner)])
            tail = self._tail(z, lambda k: _bernoulli(k + 1) / (k * (k + 1)) if k else Fraction(0), owner)
            logarithm = total([main, z.scaled(MINUS_ONE), tail])
            return self._exp(logarithm, owner).scaled(Num(2) ** HALF * PI**HALF)
        small = self._finite_part(z)[1]
        if self._regular(point):
            if self.depth == 1:
                return Series({CONSTANT: evaluate(gamma(point), self.facts)}, small.size)
            logarithm = self._taylor(lambda k: self._polygamma_at(k - 1, point) / factorial(k) if k else ZERO, small)
            return self._exp(logarithm, owner).scaled(evaluate(gamma(point), self.facts))
        if is_pole(point) and (steps := 1 - (integer(point) or 0)) <= 8:
            return self(gamma(x + steps) / written_out("rf", x, steps))
        return self(MINUS_ONE**point * PI / (Call("sin", PI * (x - point)) * gamma(1 - x)))

    def _tail(self, z: Series, coefficient: Callable[[int], Fraction], owner: Term) -> Series:
        """A power series in 1/z."""
        if self.depth <= 2 and not coefficient(0):
            return Series({}, (-z.size[0], -z.size[1]))
        return self._taylor(lambda k: Num(coefficient(k)), self._raised(z, MINUS_ONE, owner))

    def _polygamma(self, order: int, x: Term, owner: Term) -> Series:
        z, point = self._argument(x, owner)
        if point is None and order == 0:
            tail = self._tail(
                z, lambda k: -abs(_bernoulli(k)) if k == 1 else -_bernoulli(k) / k if k else Fraction(0), owner
            )
            return total([self._log(z, owner), tail])
        if point is None:
            tail = self._tail(
                z, lambda k: (-1) ** (k + order + 1) * _bernoulli(k) * factorial(k + order - 1) / factorial(k), owner
            )
            return self.product([self._raised(z, Num(-order), owner), tail])
        if self._regular(point):
            return self._taylor(lambda k: self._polygamma_at(order + k, point) / factorial(k), self._finite_part(z)[1])
        if (integer(point - 1) or -99) < -20:
            raise Unsupported(f"there is no rule for {owner} at the pole {point}")
        return self(polygamma(order, x + 1) - x ** (-order - 1) * ((-1) ** order * factorial(order)))

    def _sine(self, x: Term, owner: Term) -> Series:
        series = self._plain(self(x), owner)
        if series.size < CONSTANT:
            return Series({}, CONSTANT)  # bounded, and no more can be said
        point, small = self._finite_part(series)
        slopes = [decide(Call(head, point), self.facts) * sign for sign in (1, -1) for head in ("sin", "cos")]
        return self._taylor(lambda k: slopes[k % 4] / factorial(k), small)
