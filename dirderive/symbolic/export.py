"""Terms as SymPy expressions."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cmp_to_key
from typing import Any

import sympy

from dirderive.families.distribution import Distribution
from dirderive.reading import importer
from dirderive.rendering.boxes import Box
from dirderive.symbolic import nodes
from dirderive.symbolic.matrices import MATRIX_HEADS, MatrixSum, as_matrix_expression
from dirderive.terms.build import GAMMA_FAMILY, integer, le, subterms, ungroup
from dirderive.terms.facts import Facts
from dirderive.terms.matrices import rank, sizes_in
from dirderive.terms.nodes import (
    CONDITIONS,
    ENDLESS,
    ONE,
    TWO_PI,
    ZERO,
    Add,
    Big,
    Call,
    Definite,
    Integral,
    Mul,
    Num,
    Rational,
    Term,
    Var,
    absolute,
    mul,
    substitute,
)

_FUNCTIONS = {head: function for function, (head, _) in importer.FUNCTIONS.items()} | {"beta": nodes.beta}
_FUNCTIONS |= {"stirling1": nodes.stirling1, "stirling2": nodes.stirling2}
_RELATIONS = {head: relation for relation, head in importer.RELATIONS.items()}
_CONSTANTS = {term: constant for constant, term in importer.CONSTANTS.items()} | {ENDLESS: sympy.oo}
_INERT = GAMMA_FAMILY | {"var", "add", "mul"}  # SymPy leaves these as we build them
_ORDER = cmp_to_key(sympy.Basic.compare)


def _spelled(term: Term) -> Box:
    return Box(repr(term), repr(term))


@dataclass(frozen=True)
class Names:
    """What the names of one derivation become."""

    symbols: Mapping[str, Any] = field(default_factory=dict)  # the user's own, by `Var.key`
    arrays: Mapping[str, str] = field(default_factory=dict)  # those that go out under another name
    marked: Collection[str] = ()  # those that the page sets with marks
    label: Callable[[Term], Box] = _spelled  # how the page sets a node that SymPy has no class for

    def scalar(self, name: str) -> Any:
        if name in self.symbols:
            return self.symbols[name]
        return nodes.Symbol(name) if name in self.marked else sympy.Symbol(name)

    def entry(self, array: str, subscripts: list[Any]) -> Any:
        if array + "[]" in self.symbols:
            return self.symbols[array + "[]"][tuple(subscripts)]
        kind = nodes.Indexed if array in self.marked or array in self.arrays else sympy.Indexed
        return kind(sympy.IndexedBase(self.arrays.get(array, array)), *subscripts)


def to_sympy(term: Term, names: Names | None = None, facts: Facts | None = None) -> Any:
    """`facts` show which ranges cannot run backwards."""
    return _Export(names or Names(), facts or Facts())(ungroup(term))


class _Export:
    def __init__(self, names: Names, facts: Facts) -> None:
        self.names, self.facts = names, facts
        self._built: dict[int, tuple[Term, Any]] = {}  # by `id`, since equal terms may name their indices differently

    def __call__(self, node: Term) -> Any:
        if id(node) not in self._built:
            self._built[id(node)] = node, self._node(node)
        return self._built[id(node)][1]

    def _node(self, node: Term) -> Any:
        if isinstance(node, Num):
            return _number(node.value)
        if rank(node) and node.head == "q-mean":
            size = self(sizes_in(node)[0])
            return sympy.MatrixSymbol(self.names.label(node).text, size, size if rank(node) == 2 else 1)
        if rank(node) and isinstance(node, Big):
            return self._sum_of_arrays(node)
        if rank(node) or node.head in MATRIX_HEADS:
            return as_matrix_expression(node, self)
        if isinstance(node, Var):
            return (
                self.names.entry(node.name, list(map(self, node.index))) if node.index else self.names.scalar(node.name)
            )
        if isinstance(node, Add):
            parts = [self(part if scale == 1 else part * scale) for part, scale in node.terms.items()]
            return _collected(sympy.Add, parts) if _is_inert(node) else sympy.Add(*parts, evaluate=True)
        if isinstance(node, Mul):
            return self._product(node)
        if isinstance(node, Big):
            return self._loop(node)
        if isinstance(node, Integral):
            return self._integral(node)
        return self._call(node)

    def _call(self, node: Term) -> Any:
        if node.head == "eq":
            return sympy.KroneckerDelta(*map(self, node.parts))
        if node.head in _FUNCTIONS:
            # Evaluating rf(a, 1000) or gamma(10**6) takes seconds, and the rules have done the rest.
            return _FUNCTIONS[node.head](*map(self, node.parts), evaluate=False)
        if node.head in CONDITIONS:
            return sympy.Piecewise((1, self._truth(node)), (0, True))
        if node.head == "cases":
            return sympy.Piecewise(*zip(map(self, node.parts[::2]), map(self._truth, node.parts[1::2]), strict=True))
        if node.head in ("min", "max"):
            return (sympy.Min if node.head == "min" else sympy.Max)(*map(self, node.parts))
        if node.head == "derivative":
            return sympy.Derivative(*map(self, node.parts))
        if node.head == "slope":
            body, t = map(self, node.parts)
            return sympy.Subs(sympy.Derivative(body, t), t, 0)
        if node == TWO_PI:
            return 2 * sympy.pi
        if node.head == "law":
            return self(ungroup(Distribution.of(node.parts[0]).density(node.parts[1])))
        if node.head == "average":
            total, weight = map(self, node.parts)
            return sympy.Piecewise((0, sympy.Eq(weight, 0)), (total / weight, True))
        if node.head == "multigamma":
            size, x = map(self, node.parts)
            step = sympy.Dummy("j", integer=True)
            return sympy.pi ** (size * (size - 1) / 4) * nodes.Product(sympy.gamma(x - step / 2), (step, 0, size - 1))
        if node in _CONSTANTS:
            return _CONSTANTS[node]
        label = self.names.label(node)
        return nodes.Statement(label.text, label.tex)

    def _truth(self, condition: Term) -> Any:
        if condition.head in _RELATIONS:
            return _RELATIONS[condition.head](*map(self, condition.parts))
        if condition.head == "differ":
            sides = list(map(self, condition.parts))
            return sympy.Or(*map(sympy.Ne, sides[::2], sides[1::2]))
        if isinstance(condition, Mul) and all(base.head in CONDITIONS for base in condition.factors):
            return sympy.And(*map(self._truth, condition.factors))
        return sympy.Ne(self(condition), 0)

    def _product(self, node: Mul) -> Any:
        factors = [_number(node.coefficient)] if node.coefficient != 1 else []
        inert = _is_inert(node)
        for base, exponent in node.factors.items():
            huge = isinstance(base, Num) and isinstance(exponent, Num) and absolute(exponent.value) > 100
            if exponent == ONE:
                factors.append(self(base))
            else:
                factors.append(sympy.Pow(self(base), self(exponent), evaluate=not (huge or inert)))
        return _collected(sympy.Mul, factors) if inert else sympy.Mul(*factors, evaluate=True)

    def _loop(self, node: Big) -> Any:
        node = _with_identifier(node, self.names)
        inside = _Export(self.names, self.facts.inside(node.loop, node.where))
        body = inside(node.body)
        kind, neutral = (sympy.Sum, 0) if node.head == "sum" else (nodes.Product, 1)
        if node.where:
            body = sympy.Piecewise((body, sympy.And(*map(inside._truth, node.where))), (neutral, True))
        index, low, high = map(self, node.loop)
        if node.loop.high != ENDLESS and not self.facts.holds(le(node.loop.low - 1, node.loop.high)):
            high = sympy.Max(high, low - 1)  # SymPy does not take a reversed range as empty
        return kind(body, (index, low, high))

    def _sum_of_arrays(self, node: Big) -> Any:
        node = _with_identifier(node, self.names)
        return MatrixSum(self(mul(*node.where, node.body)), sympy.Tuple(*map(self, node.loop)))

    def _integral(self, node: Integral) -> Any:
        if isinstance(node, Definite):
            return sympy.Integral(self(node.body), tuple(map(self, (node.variable, node.low, node.high))))
        name = node.variable.name
        if node.domain == "simplex" or node.size != ZERO or (not node.variable.index and name + "[]" in node.body.free):
            return nodes.RegionIntegral(self(node.body), sympy.Symbol(_flat_name(node.variable)))
        variable = Var(_flat_name(node.variable))
        body = substitute(node.body, {node.variable: variable})
        body = substitute(body, {Call("density", variable): Call("density", node.variable)})
        ends = {"unit": (0, 1), "positive": (0, sympy.oo), "real": (-sympy.oo, sympy.oo)}[node.domain]
        return sympy.Integral(self(body), (self(variable), *ends))


def _flat_name(entry: Var) -> str:
    """rate_k for rate[k], since SymPy integrates over a symbol alone."""
    return "_".join([entry.name, *map(repr, entry.index)])


def _with_identifier(node: Big, names: Names) -> Big:
    """j′ as jprime, which SymPy sets as j′ and `lambdify` can write."""
    index = node.loop.index
    if "'" not in index.name or index.name in names.symbols:
        return node
    name = index.name.replace("'", "prime")
    taken = {part.name for part in subterms(node) if isinstance(part, Var)}
    while name in taken:
        name += "prime"
    body, *where = (substitute(part, {index: Var(name)}) for part in (node.body, *node.where))
    return Big(node.head, body, node.loop._replace(index=Var(name)), tuple(where))


def _is_inert(term: Term) -> bool:
    return term.heads <= _INERT and _whole_powers(term)


def _whole_powers(term: Term) -> bool:
    if isinstance(term, Mul) and any(isinstance(b, Num) or integer(e) is None for b, e in term.factors.items()):
        return False
    return all(_whole_powers(part) for part in term.parts if "mul" in part.heads)


def _collected(operation: Any, args: list[Any]) -> Any:
    """What SymPy would build, in its order, without its costly search for like terms: ours are collected."""
    others = sorted([arg for arg in args if not arg.is_Number], key=_ORDER)
    return operation(*[arg for arg in args if arg.is_Number], *others, evaluate=False)


def _number(value: Rational) -> Any:
    return sympy.Integer(value) if isinstance(value, int) else sympy.Rational(value.numerator, value.denominator)
