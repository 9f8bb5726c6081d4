"""The asymptotic series of sums, products, powers, logarithms and loops."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from math import factorial

from dirderive.algebra.rules.elementary import split_powers
from dirderive.algebra.rules.factorials import evaluate, written_out
from dirderive.algebra.rules.leading import Depends, Leading, TooShort
from dirderive.algebra.rules.logs import exponential, log_of_product
from dirderive.algebra.rules.loops import pull_constants, split
from dirderive.algebra.rules.series import CONSTANT, EXACT, LOG, Key, Series, compose, plus, total
from dirderive.errors import Unsupported
from dirderive.terms.algebra import expand
from dirderive.terms.build import GAMMA_FAMILY, integer, log, separate, with_body
from dirderive.terms.nodes import (
    INFINITY,
    MINUS_ONE,
    ONE,
    ZERO,
    Add,
    Big,
    E,
    Mul,
    Num,
    Term,
    Var,
    big,
    powers,
    substitute,
)

_SMALLEST: Key = (-(10**9), 0)


class Expansion(Leading, ABC):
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
        inside = type(self)(self.approach, self.side, self.depth, self.context.inside(node.loop, node.where))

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
            if self.depth <= 2 and not body.scale and body.size == CONSTANT and body.terms:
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

    @abstractmethod
    def _function(self, term: Term) -> Series: ...
