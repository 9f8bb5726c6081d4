"""Two of SymPy's algorithms, on our terms. What they return is a proposal, which the rules or the checker confirm."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import sympy
from sympy.concrete.gosper import gosper_term

from dirderive.algebra.rules.hypergeometric import Form
from dirderive.terms.build import exp, integer
from dirderive.terms.nodes import PI, Add, Call, E, Mul, Num, Term, add, mul

_FUNCTIONS = {sympy.log: "log", sympy.gamma: "gamma", sympy.sin: "sin", sympy.cos: "cos"}


class _Foreign(Exception):
    """SymPy's answer has a function that the formula language lacks."""


class _Translator:
    """Whatever is not a sum, a product or a whole power goes to SymPy as a symbol."""

    def __init__(self) -> None:
        self._symbols: dict[Term, Any] = {}

    def symbol(self, term: Term) -> Any:
        return self._symbols.setdefault(term, sympy.Symbol(f"x{len(self._symbols)}"))

    def there(self, term: Term) -> Any:
        if isinstance(term, Num):
            return sympy.Rational(term.value.numerator, term.value.denominator)
        if isinstance(term, Add):
            return sympy.Add(*(self.there(part) * self.there(Num(scale)) for part, scale in term.terms.items()))
        if isinstance(term, Mul):
            factors = (
                self.there(b) ** integer(n) if integer(n) else self.symbol(b**n) for b, n in term.factors.items()
            )
            return sympy.Mul(self.there(Num(term.coefficient)), *factors)
        return self.symbol(term)

    def back(self, expr: Any) -> Term:
        if expr.is_Rational:
            return Num(Fraction(expr.p, expr.q))
        if expr.is_Symbol:
            return next(term for term, symbol in self._symbols.items() if symbol == expr)
        if expr in (sympy.pi, sympy.E):
            return PI if expr == sympy.pi else E
        if not (expr.is_Add or expr.is_Mul or expr.is_Pow or expr.func in (*_FUNCTIONS, sympy.exp)):
            raise _Foreign
        parts = [self.back(arg) for arg in expr.args]
        if expr.is_Add or expr.is_Mul:
            return add(*parts) if expr.is_Add else mul(*parts)
        if expr.is_Pow:
            return parts[0] ** parts[1]
        return exp(parts[0]) if expr.func is sympy.exp else Call(_FUNCTIONS[expr.func], *parts)


def gosper_factor(form: Form) -> Term | None:
    """A rational function R of the index such that R·t has the differences t, for the terms t of the form."""
    translator = _Translator()
    k, there = translator.symbol(form.index), translator.there
    gammas = (sympy.gamma(there(x)) ** n for x, n in form.gammas_at(form.index))
    ratio = there(form.ratio) if isinstance(form.ratio, Num) else translator.symbol(form.ratio)
    try:
        found = gosper_term(sympy.Mul(there(form.polynomial), ratio**k, *gammas), k)
        return None if found is None else translator.back(sympy.factor(found))
    except (_Foreign, StopIteration, sympy.BasePolynomialError):
        return None


def hypergeometric_value(above: Sequence[Term], below: Sequence[Term], z: Term) -> Term | None:
    """The function pFq in closed form."""
    translator = _Translator()
    point = translator.there(z) if isinstance(z, Num | Mul) else translator.symbol(z)
    series = sympy.hyper([*map(translator.there, above)], [*map(translator.there, below)], point)
    found = sympy.hyperexpand(series).rewrite([sympy.sinh, sympy.cosh], sympy.exp).rewrite(sympy.atanh, sympy.log)
    try:
        return translator.back(found)
    except _Foreign:
        return None
