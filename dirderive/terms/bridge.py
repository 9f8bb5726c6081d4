"""Terms to and from SymPy. This is the only module that builds SymPy expressions."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cmp_to_key, partial
from typing import Any

import sympy

from dirderive.errors import InputError, Unsupported
from dirderive.terms import build
from dirderive.terms.build import PROPERTIES, whole
from dirderive.terms.nodes import (
    CONDITIONS,
    EULER,
    INFINITY,
    MAX_BITS,
    ONE,
    PI,
    ZERO,
    Add,
    Big,
    Call,
    E,
    Integral,
    Loop,
    Mul,
    Num,
    Rational,
    Term,
    Var,
    absolute,
    add,
    big,
    bits,
    call,
    from_powers,
    mul,
    power,
)

_FUNCTIONS = {
    "gamma": sympy.gamma,
    "loggamma": sympy.loggamma,
    "polygamma": sympy.polygamma,
    "factorial": sympy.factorial,
    "rf": sympy.RisingFactorial,
    "ff": sympy.FallingFactorial,
    "binomial": sympy.binomial,
    "beta": sympy.beta,
    "harmonic": sympy.harmonic,
    "log": sympy.log,
    "sin": sympy.sin,
    "cos": sympy.cos,
    "abs": sympy.Abs,
    "eq": sympy.KroneckerDelta,
}
_RELATIONS = {"eq": sympy.Eq, "ne": sympy.Ne, "lt": sympy.Lt, "le": sympy.Le}
_CONSTANTS = {E: sympy.E, PI: sympy.pi, EULER: sympy.EulerGamma, INFINITY: sympy.oo}
_HEADS = {function: head for head, function in (*_FUNCTIONS.items(), *_RELATIONS.items())}
_TERMS = {constant: term for term, constant in _CONSTANTS.items()}
_UNSAMPLED = ("prime", "composite", "irrational", "noninteger", "imaginary")
_NAMES = (sympy.Symbol, sympy.Idx)
_MOST_DEPTH = 120
_INERT = build.GAMMA_FAMILY | {"var", "add", "mul"}  # SymPy leaves these as we build them
_ORDER = cmp_to_key(sympy.Basic.compare)


class Importer:
    """Reads SymPy expressions, and keeps the user's symbols with what they declare."""

    def __init__(self) -> None:
        self.symbols: dict[str, Any] = {}
        self._seen: dict[Any, Term] = {}

    def declared(self, variable: Var) -> list[Term]:
        """What the variable's SymPy symbol assumes of it."""
        known = self.symbols[variable.key].assumptions0 if variable.key in self.symbols else {}
        if odd := [word for word in _UNSAMPLED if known.get(word)]:
            raise Unsupported(f"there are no rules for {variable.name} being {odd[0]}")
        parity = [whole((variable + int(word == "odd")) / 2) for word in ("even", "odd") if known.get(word)]
        signs = ("positive", "negative", "nonnegative", "nonpositive", "nonzero")
        words = ["integer"] * bool(known.get("integer")) + [word for word in signs if known.get(word)][:1]
        return [PROPERTIES[word](variable) for word in words] + parity

    def read(self, expr: Any, depth: int = 0) -> Term:
        if depth > _MOST_DEPTH:
            raise InputError(f"the expression is nested more than {_MOST_DEPTH} deep")
        if (term := self._seen.get(expr)) is None:
            term = self._seen[expr] = self._read(expr, partial(self.read, depth=depth + 1))
        return term

    def _name(self, symbol: Any, index: tuple[Term, ...] = ()) -> Var:
        variable = Var(symbol.name, index)
        if self.symbols.setdefault(variable.key, symbol) != symbol:
            raise InputError(f"two different SymPy symbols are both called '{symbol.name}'")
        return variable

    def _read(self, expr: Any, read: Callable[[Any], Term]) -> Term:
        if expr.is_Rational or expr.is_Float:
            number = Fraction(str(expr)) if expr.is_Float else Fraction(expr.p, expr.q) if expr.q > 1 else expr.p
            if bits(number) > MAX_BITS:
                raise InputError("a number has more than 3,900 digits")
            return Num(number)
        if isinstance(expr, _NAMES):
            return self._name(expr)
        if expr.is_Add:
            args = expr.args  # SymPy keeps the number first; a textbook puts it last
            return add(*map(read, (*args[1:], args[0]) if args[0].is_Number else args))
        if expr.is_Mul:
            return from_powers([(read(f.base), read(f.exp)) if f.is_Pow else (read(f), ONE) for f in expr.args])
        if expr.is_Pow or isinstance(expr, sympy.exp):
            return power(read(expr.base), read(expr.exp))
        if isinstance(expr, sympy.Indexed):
            return self._name(expr.base, tuple(map(read, expr.indices)))
        if type(expr) in _HEADS:
            return call(_HEADS[type(expr)], *map(read, expr.args))
        if isinstance(expr, sympy.Gt | sympy.Ge):
            return read(expr.reversed)
        if isinstance(expr, sympy.Sum | sympy.Product) and all(len(limit) == 3 for limit in expr.limits):
            body = read(expr.function)
            for index, low, high in expr.limits:
                if high.is_infinite or low.is_infinite:
                    raise Unsupported("there are no rules for infinite sums and products")
                if (high - low).is_Number and high - low < -1:
                    raise Unsupported(f"the range of {expr} is reversed, which SymPy reads as an inverse, not as empty")
                head = "sum" if isinstance(expr, sympy.Sum) else "prod"
                body = big(head, body, Loop(self._name(index), read(low), read(high)))
            return body
        if isinstance(expr, sympy.Piecewise):
            return Call("cases", *(read(part) for pair in expr.args for part in pair))
        if isinstance(expr, sympy.And):
            return mul(*map(read, expr.args))
        if expr in (sympy.true, sympy.false, -sympy.oo):
            return ONE if expr == sympy.true else ZERO if expr == sympy.false else -INFINITY
        if expr in _TERMS:
            return _TERMS[expr]
        if expr in (sympy.nan, sympy.zoo):
            raise InputError(f"the expression is undefined: it contains {expr}")
        raise Unsupported(f"there are no rules for {expr}")


def to_sympy(term: Term, symbols: Mapping[str, Any], label: Callable[[Term], str] = repr) -> Any:
    """Plain SymPy, in the user's `symbols`. What SymPy has no node for is a symbol named by `label`."""

    def name(variable: Var) -> Any:
        if variable.key in symbols:
            return symbols[variable.key]
        if not variable.index:
            return sympy.Symbol(variable.name)
        # SymPy's `subs` of the scalar n would otherwise reach into n[j].
        clash = variable.name in term.free
        return sympy.IndexedBase(sympy.Symbol(variable.name, **({"real": True} if clash else {})))

    def truth(condition: Term) -> Any:
        if condition.head in _RELATIONS:
            return _RELATIONS[condition.head](*map(visit, condition.parts))
        if condition.head == "differ":
            sides = list(map(visit, condition.parts))
            return sympy.Or(*map(sympy.Ne, sides[::2], sides[1::2]))
        return sympy.And(*map(truth, condition.factors)) if isinstance(condition, Mul) else condition == ONE

    built: dict[Term, Any] = {}

    def visit(node: Term) -> Any:
        if (expr := built.get(node)) is None:
            expr = built[node] = build_node(node)
        return expr

    def build_node(node: Term) -> Any:
        if isinstance(node, Num):
            return _number(node.value)
        if isinstance(node, Var):
            return name(node)[tuple(map(visit, node.index))] if node.index else name(node)
        if isinstance(node, Add):
            parts = [visit(t if c == 1 else Num(c) if t is ONE else t * c) for t, c in node.terms.items()]
            return _collected(sympy.Add, parts) if node.heads <= _INERT and _whole_powers(node) else sympy.Add(*parts)
        if isinstance(node, Mul):
            return product(node)
        if isinstance(node, Big):
            body, neutral = visit(node.body), int(node.head == "prod")
            if node.where:
                body = sympy.Piecewise((body, sympy.And(*map(truth, node.where))), (neutral, True))
            return (sympy.Product if neutral else sympy.Sum)(body, tuple(map(visit, node.loop)))
        if isinstance(node, Integral):
            ends = {"unit": (0, 1), "positive": (0, sympy.oo)}.get(node.domain, ())
            return sympy.Integral(visit(node.body), (sympy.Symbol(repr(node.variable)), *ends))
        if node.head in _FUNCTIONS:
            # Evaluating rf(a, 1000) or gamma(10**6) takes seconds, and the rules have done the rest.
            return _FUNCTIONS[node.head](*map(visit, node.parts), **({} if node.head == "eq" else {"evaluate": False}))
        if node.head in CONDITIONS:
            return sympy.Piecewise((1, truth(node)), (0, True))
        if node.head == "cases":
            return sympy.Piecewise(*zip(map(visit, node.parts[::2]), map(truth, node.parts[1::2]), strict=True))
        return _CONSTANTS[node] if node in _CONSTANTS else sympy.Symbol(label(node))

    def product(node: Mul) -> Any:
        factors = [_number(node.coefficient)] if node.coefficient != 1 else []
        inert = node.heads <= _INERT and _whole_powers(node)
        for base, exponent in node.factors.items():
            huge = isinstance(base, Num) and isinstance(exponent, Num) and absolute(exponent.value) > 100
            factors.append(
                visit(base)
                if exponent == ONE
                else sympy.Pow(visit(base), visit(exponent), evaluate=not (huge or inert))
            )
        return _collected(sympy.Mul, factors) if inert else sympy.Mul(*factors)

    return visit(build.ungroup(term))


def _whole_powers(term: Term) -> bool:
    if isinstance(term, Mul) and any(isinstance(b, Num) or build.integer(e) is None for b, e in term.factors.items()):
        return False
    return all(_whole_powers(part) for part in term.parts if "mul" in part.heads)


def _collected(operation: Any, args: list[Any]) -> Any:
    """What SymPy would build, in its order, without its costly search for like terms: ours are collected."""
    others = sorted([arg for arg in args if not arg.is_Number], key=_ORDER)
    return operation._from_args([arg for arg in args if arg.is_Number] + others, is_commutative=True)


def _number(value: Rational) -> Any:
    return sympy.Integer(value) if isinstance(value, int) else sympy.Rational(value.numerator, value.denominator)
