"""The SymPy classes that results are built from, where SymPy's own fall short.

`Symbol`, `Indexed`, `beta` and `Product` keep the names of their bases, and equal them, so that a user's own find them
in `subs`, `diff` and `==`. The methods with an underscore are the hooks that SymPy documents for subclasses.
"""

import re
from typing import Any

import sympy
from sympy.core.symbol import Str
from sympy.functions.combinatorial.numbers import stirling

from dirderive.kernel.script import Style
from dirderive.rendering.boxes import Box
from dirderive.rendering.notation import Notation

_MARKS = {"minus": "reduced", "total": "total", "zeros": "bar", "change": "change"}
_MARKS |= {"bar": "bar", "n": "updated", "plus": "restored", "star": "removed", "tilde": "tilde"}
_MEANS = {
    "Elog": r"\mathrm{{E}}[\log {}]",
    "Elog1m": r"\mathrm{{E}}[\log(1 - {})]",
    "Elogdet": r"\mathrm{{E}}[\log |{}|]",
}
_SUFFIX = re.compile(r"(?P<stem>.+)_(?P<word>array|exposure|minus|total|zeros|change|bar|n|plus|star|tilde)\d*")


def _as_on_the_page(name: str, subscripts: list[str]) -> str:
    """The marks are read off the name, so that they survive every rebuilding of the expression."""
    stem, marks = name, {}
    while found := _SUFFIX.fullmatch(stem):
        stem = found["stem"]
        if found["word"] in _MARKS:
            marks[_MARKS[found["word"]]] = True
    base, _, owner = stem.partition("_")
    if base in _MEANS and owner:
        return _MEANS[base].format(Notation().name(owner, [Box(tex, tex) for tex in subscripts]).tex)
    style = (Style(base, owner=owner) if "tilde" in marks else Style(stem))._replace(**marks)  # type: ignore[arg-type]
    return Notation(styles={name: style}).name(name, [Box(tex, tex) for tex in subscripts]).tex


class Symbol(sympy.Symbol):
    """A name that the derivation made up, such as n_minus, which is set as on the page."""

    __slots__ = ()
    __hash__ = sympy.Symbol.__hash__

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, sympy.Symbol)
            and type(other) in (Symbol, sympy.Symbol)
            and (self.name, self.assumptions0) == (other.name, other.assumptions0)
        )

    def _eval_subs(self, old: Any, new: Any) -> Any:
        return new if self == old else None

    def _latex(self, printer: Any) -> str:
        return f"{{{_as_on_the_page(self.name, [])}}}"


class _EqualToItsBase:
    base_class: Any
    args: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, self.base_class) and self.args == other.args


class Indexed(_EqualToItsBase, sympy.Indexed):
    """An entry of an array that the derivation made up, which is set as on the page."""

    base_class = sympy.Indexed
    __hash__ = sympy.Indexed.__hash__

    def _eval_subs(self, old: Any, new: Any) -> Any:
        return new if self == old else None

    def _latex(self, printer: Any) -> str:
        if not isinstance(self.base, sympy.IndexedBase):
            return str(printer.doprint(sympy.Indexed(*self.args)))
        return f"{{{_as_on_the_page(self.base.name, [printer._print(index) for index in self.indices])}}}"


class beta(_EqualToItsBase, sympy.beta):
    """SymPy's beta function, whose own LaTeX has its arguments as plain text."""

    base_class = sympy.beta
    __hash__ = sympy.beta.__hash__

    def _eval_subs(self, old: Any, new: Any) -> Any:
        return new if self == old else None

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        tex = rf"\mathrm{{B}}\left({', '.join(map(printer._print, self.args))}\right)"
        return tex if exp is None else f"{tex}^{{{exp}}}"


class _WritesCode:
    """`lambdify` asks for Python source by another name in each of its modules."""

    def _pythoncode(self, printer: Any) -> str:
        raise NotImplementedError

    def _source(self, printer: Any) -> str:
        return self._pythoncode(printer)

    _numpycode = _mpmathcode = _lambdacode = _source


class _StirlingNumber(_WritesCode, sympy.Function):
    """SymPy has these for whole numbers only, and none with symbols in it."""

    kind: int
    is_integer = is_nonnegative = True

    @classmethod
    def eval(cls, n: Any, k: Any) -> Any:
        if n.is_Integer and k.is_Integer and n >= 0:
            return stirling(n, k, kind=cls.kind) if k >= 0 else sympy.S.Zero
        return None

    def _eval_evalf(self, precision: int) -> Any:
        return self.eval(*self.args)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        tex = rf"\mathrm{{{'sS'[self.kind - 1]}}}\left({', '.join(map(printer._print, self.args))}\right)"
        return tex if exp is None else f"{tex}^{{{exp}}}"

    def _pythoncode(self, printer: Any) -> str:
        n, k = map(printer._print, self.args)
        return (
            f"int(__import__('sympy').functions.combinatorial.numbers.stirling(int({n}), int({k}), kind={self.kind}))"
        )


class stirling1(_StirlingNumber):
    """The unsigned Stirling number of the first kind."""

    kind, own_head = 1, "stirling1"


class stirling2(_StirlingNumber):
    """The Stirling number of the second kind."""

    kind, own_head = 2, "stirling2"


class NumberPi(_WritesCode, sympy.UnevaluatedExpr):
    """The number π beside a variable named pi, which `lambdify` would take it for."""

    def _pythoncode(self, printer: Any) -> str:
        return "__import__('math').pi"


class Product(_EqualToItsBase, _WritesCode, sympy.Product):
    """SymPy's product, which `lambdify` has no code for."""

    __slots__ = ()
    base_class = sympy.Product
    __hash__ = sympy.Product.__hash__

    def _eval_subs(self, old: Any, new: Any) -> Any:
        return new if self == old else super()._eval_subs(old, new)

    def doit(self, **hints: Any) -> Any:
        """SymPy's own recurses without end on a product of products that has no closed form."""
        *inner, (index, low, high) = self.limits
        body = Product(self.function, *inner) if inner else self.function
        if not body.has(sympy.Product):
            return super().doit(**hints)
        if low.is_Integer and high.is_Integer and low <= high + 1:
            return sympy.Mul(*(body.subs(index, value).doit(**hints) for value in range(low, high + 1)))
        return Product(body.doit(**hints), (index, low, high))

    def _latex(self, printer: Any) -> str:
        """A condition on the index goes under the sign, not into a list of cases."""
        body = self.function
        if not (isinstance(body, sympy.Piecewise) and body.args[1:] == ((1, True),) and len(self.limits) == 1):
            return str(printer._print(sympy.Product(*self.args)))
        (factor, condition), (index, low, high) = body.args[0], map(printer._print, self.limits[0])
        shown = rf"\left({printer._print(factor)}\right)" if factor.is_Add else printer._print(factor)
        return rf"\prod_{{{index}={low},\, {printer._print(condition)}}}^{{{high}}} {shown}"

    def _pythoncode(self, printer: Any) -> str:
        loops = ""
        for limit in reversed(self.limits):
            index, low, high = map(printer._print, limit)
            loops += f" for {index} in range(int({low}), int({high}) + 1)"
        return f"__import__('math').prod({printer._print(self.function)}{loops})"


class Statement(sympy.Expr):
    """Something that only a model gives a value to, such as P(…). Its arguments are its text and its LaTeX."""

    is_commutative = True

    def __new__(cls, text: Any, tex: Any) -> Any:
        return super().__new__(cls, Str(str(text)), Str(str(tex)))

    def _sympystr(self, printer: Any) -> str:
        return str(self.args[0].name)

    def _latex(self, printer: Any) -> str:
        return str(self.args[1].name)


class RegionIntegral(sympy.Integral):
    """An integral over a simplex, or over all the rows of an array. SymPy would take it for one over a line."""

    def doit(self, **hints: Any) -> Any:
        return self


class Line(_WritesCode, sympy.Expr):
    """A line with a probability, an expectation or an integral in it.

    It is shown as it stands. Whatever needs its value takes `checked_value`, the plain formula that the derivation
    goes on to give for it.
    """

    is_commutative = True

    @property
    def shown(self) -> Any:
        return self.args[0]

    @property
    def checked_value(self) -> Any:
        return self.args[1]

    @property
    def free_symbols(self) -> Any:
        return self.checked_value.free_symbols

    @property
    def is_number(self) -> bool:
        return bool(self.checked_value.is_number)

    def doit(self, **hints: Any) -> Any:
        return self.checked_value.doit(**hints)

    def _eval_derivative(self, name: Any) -> Any:
        return self.checked_value.diff(name)

    def _eval_evalf(self, precision: int) -> Any:
        return self.checked_value.evalf(precision // 3)

    def _sympystr(self, printer: Any) -> str:
        return self._bracketed(printer, "({})")

    def _latex(self, printer: Any) -> str:
        return self._bracketed(printer, r"\left({}\right)")

    def _bracketed(self, printer: Any, brackets: str) -> str:
        text: str = printer._print(self.shown)
        return brackets.format(text) if self.shown.is_Add else text

    def _pythoncode(self, printer: Any) -> str:
        return f"({printer._print(self.checked_value)})"
