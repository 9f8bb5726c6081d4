"""One side of a relation as a term. Where notation has two readings, the parser asks which to take."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TypeVar

from dirderive.reading.latex.chains import CLOSING, OPENING, depth_change, split_remarks, split_sides
from dirderive.reading.latex.cleaning import ACCENTS, BOLD, MOST_DEPTH, ROW
from dirderive.reading.latex.dots import fill_dots
from dirderive.reading.latex.names import GREEK, is_vector, plain
from dirderive.reading.latex.tokens import Token, Unread, argument, text_at
from dirderive.terms.build import eq, exp, le, lt, ne, variables
from dirderive.terms.nodes import (
    EULER,
    HALF,
    INFINITY,
    MAX_BITS,
    ONE,
    PI,
    ZERO,
    Call,
    E,
    Integral,
    Loop,
    Num,
    Term,
    Var,
    add,
    big,
    bits,
    mul,
    powers,
)

Result = TypeVar("Result")
COMPARE: dict[str, Callable[[Term, Term], Term]] = {
    "=": eq,
    r"\ne": ne,
    "<": lt,
    r"\le": le,
    ">": lambda a, b: lt(b, a),
    r"\ge": lambda a, b: le(b, a),
}
_FUNCTIONS = {r"\Gamma": "gamma", r"\log": "log", r"\exp": "exp", r"\sin": "sin", r"\cos": "cos"}
_OFTEN_FUNCTIONS = frozenset("p P q Q f F g G h H L E V I J Z".split())
_MARKS = (r"\neg", "*", "+", "-", "'", ".", r"\star", r"\dagger", r"\sim", "/", "\\\\")
_DOTS = Call("dots")


class Opaque(Exception):
    """The side mentions something without a formula, such as p(…) or E[…]."""


@dataclass
class Reading:
    """The choices made so far, and why a failure under them might not be the author's fault."""

    choices: dict[Hashable, int] = field(default_factory=dict)
    asked: dict[Hashable, int] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)

    def choose(self, question: Hashable, options: int = 2) -> int:
        self.asked.setdefault(question, options)
        return self.choices.get(question, 0)


def readings(parse: Callable[[Reading], Result]) -> Iterator[tuple[Result, Reading]]:
    """Each reading, the likeliest first. Only the first may fail to parse."""
    pending: list[dict[Hashable, int]] = [{}]
    for choices in pending:
        reading = Reading(choices)
        try:
            yield parse(reading), reading
        except (Unread, Opaque):
            if not choices:
                raise
        settled = dict(choices)
        for question, options in reading.asked.items():
            if question not in settled:
                pending += [{**settled, question: option} for option in range(1, options)]
                settled[question] = 0


def open_size(index: Var) -> Var:
    """The size of a loop that states none."""
    return Var(f"|{index.name}|")


class Parser:
    def __init__(self, tokens: list[Token], reading: Reading, depth: int = 0) -> None:
        if depth > MOST_DEPTH:
            raise Unread(f"the formula is nested more than {MOST_DEPTH} deep")
        self.tokens, self.reading, self.depth, self.position = tokens, reading, depth, 0

    @property
    def next(self) -> str:
        return text_at(self.tokens, self.position)

    def accept(self, *texts: str) -> bool:
        found = self.next in texts
        self.position += found
        return found

    def group(self) -> list[Token]:
        found, self.position = argument(self.tokens, self.position)
        return found

    def bracket(self) -> list[Token]:
        """What stands between the bracket here and its partner, of whatever shape."""
        depth, start = 0, self.position
        for self.position in range(start, len(self.tokens)):  # noqa: B020
            depth += depth_change(self.next)
            if not depth:
                self.position += 1
                return self.tokens[start + 1 : self.position - 1]
        raise Unread("a bracket is never closed")

    def read(self, tokens: list[Token]) -> Term:
        inner = Parser(tokens, self.reading, self.depth + 1)
        try:
            term = inner.sum()
        except ZeroDivisionError:
            raise Unread("it divides by zero") from None
        if inner.next:
            raise (Opaque if inner.next in ("|", ";") else Unread)(f"{inner.next.lstrip('@')} is not expected here")
        return term

    def choose_here(self, kind: str, options: int = 2) -> int:
        """A choice for this one place."""
        return self.reading.choose(
            (kind, self.tokens[min(self.position, len(self.tokens) - 1)], self.position), options
        )

    # Sums and products

    def sum(self) -> Term:
        parts = [self.signed()]
        while self.next in ("+", "-"):
            parts.append(self.signed())
        return add(*_without_dots("sum", [_DOTS if part == -_DOTS else part for part in parts]))

    def signed(self) -> Term:
        sign = 1
        while self.next in ("+", "-"):
            sign *= -1 if self.accept("-") or not self.accept("+") else 1
        if self.next == r"\dots" and text_at(self.tokens, self.position + 1) in ("+", "-", ""):
            self.position += 1
            return _DOTS
        return _product(self.factors()) * sign

    def _starts_factor(self) -> bool:
        return bool(self.next) and self.next not in ("+", "-", ",", ";", ":", "|", *CLOSING, *COMPARE)

    def factors(self) -> list[Term]:
        found: list[Term] = []
        while self._starts_factor() or (self.next == "|" and not found):
            explicit = self.accept("*", "/") and self.tokens[self.position - 1].text
            if explicit == "*" and self.next == "-":
                self.position += 1
                found.append(-ONE)
            if self.accept(r"\dots"):
                found.append(_DOTS)
            elif self.next in (r"\sum", r"\prod", r"\int", r"\lim") and explicit != "/":
                found += self.operator()
            elif explicit == "/":
                if not found:
                    raise Unread("a / has nothing before it")
                below = self.operator() if self.next in (r"\sum", r"\prod", r"\int") else [self.factor()]
                # a/bc may be a/(bc).
                while self._starts_factor() and self.next not in ("*", "/", r"\dots") and self.reading.choose("slash"):
                    below += self.operator() if self.next in (r"\sum", r"\prod", r"\int") else [self.factor()]
                found.append(1 / _product(below))
            else:
                found.append(self.factor())
        if not found:
            raise Unread(f"a term is missing before {self.next}" if self.next else "a term is missing")
        return found

    def operator(self) -> list[Term]:
        """A Σ, ∏, ∫ or lim, and then the factors that it does not reach."""
        kind, self.depth = self.next[1:], self.depth + 1
        if self.depth > MOST_DEPTH:
            raise Unread(f"the formula is nested more than {MOST_DEPTH} deep")
        self.position += 1
        below, above = self.scripts()
        if kind == "int":
            return [self._integral(below, above)]
        if kind == "lim":
            sides = split_sides(below or [])
            if len(sides) != 2 or not isinstance(variable := self.read(sides[0].tokens), Var):
                raise Unread("a limit needs its variable and point")
            point = [token for token in sides[1].tokens if token.text != "^"]
            one_sided = text_at(point, len(point) - 2) in ("+", "-") and text_at(point, len(point) - 1) == "}"
            body = self.sum() if not self.reading.choose(("limit", self.tokens[self.position - 1])) else self.signed()
            return [Call("limit", body, variable, self.read(point[:-3] if one_sided else sides[1].tokens))]
        place = self.position
        factors = self.factors()
        loop, where = self._loop(below, above, factors)
        reach = max([1, *(n + 1 for n, factor in enumerate(factors) if loop.index.name in factor.free)])
        if (
            kind == "prod"
            and reach < len(factors)
            and self.reading.choose(("reach", self.tokens[place], place)) == (factors[reach].head == "prod")
        ):
            reach = len(factors)
        if kind == "prod" or _DOTS in factors:
            return [big(kind, _product(factors[:reach]), loop, where), *factors[reach:]]
        body = _product(factors)
        while self.next in ("+", "-") and text_at(self.tokens, self.position + 1) != r"\dots":
            start, further = self.position, self.signed()
            own_sum = "sum" in further.heads and loop.index.name not in further.free
            if own_sum or self.reading.choose(("reach", self.tokens[start], start)) == (
                loop.index.name in further.free
            ):
                self.position = start
                break
            body += further
        return [big(kind, body, loop, where)]

    def scripts(self) -> tuple[list[Token] | None, list[Token] | None]:
        found: dict[str, list[Token]] = {}
        while self.next in ("_", "^") and self.next not in found:
            mark, self.position = self.next, self.position + 1
            found[mark] = self.group()
        return found.get("_"), found.get("^")

    def _loop(
        self, below: list[Token] | None, above: list[Token] | None, factors: list[Term]
    ) -> tuple[Loop, list[Term]]:
        subscripts = {
            i: None for f in factors for v in variables(f) for i in v.index if isinstance(i, Var) and i.key in f.free
        }
        parts = split_remarks([t._replace(text=",") if t.text in (":", ROW) else t for t in below or []])
        if not parts and len(subscripts) != 1:
            raise Unread("a sum or product does not say what its index is")
        first = split_sides(parts[0]) if parts else []
        index = self.read(first[0].tokens) if first else next(iter(subscripts))
        relations = [side.relation.text for side in first[1:] if side.relation]
        low, high = ONE, self.read(above) if above else None
        if relations == [r"\le", r"\le"]:
            low, index, high = index, self.read(first[1].tokens), self.read(first[2].tokens)
        elif relations == ["="]:
            low = self.read(first[1].tokens)
        where = [self.condition(part) for part in parts[relations in ([], ["="], [r"\le", r"\le"]) :]]
        if (
            not isinstance(index, Var)
            or index.index
            or is_vector(index.name)
            or (high is None and index not in subscripts and not where)
        ):
            raise Unread("a sum or product does not run over a range of integers")
        if high is not None and "oo" in high.heads:
            raise Unread("an infinite sum or product is beyond the checker")
        if len(parts) > 1 and not relations and not any(t.text in COMPARE for t in parts[1]):
            raise Unread("a sum or product has several indices")
        return Loop(index, low, high or open_size(index)), where

    def condition(self, tokens: list[Token]) -> Term:
        sides = split_sides(tokens)
        if len(sides) < 2 or any(side.relation.text not in COMPARE for side in sides[1:] if side.relation):
            raise Unread("a condition is not a comparison")
        terms = [self.read(side.tokens) for side in sides]
        return mul(
            *(
                COMPARE[s.relation.text](a, b)
                for s, a, b in zip(sides[1:], terms, terms[1:], strict=False)
                if s.relation
            )
        )

    def _integral(self, below: list[Token] | None, above: list[Token] | None) -> Term:
        while self.accept(r"\dots") or self.next == r"\int":  # ∫⋯∫ is one integral over a vector
            if self.tokens[self.position - 1].text != r"\dots" and not self._only_entries():
                break
            self.accept(r"\int")
            self.scripts()
            below = above = None
        start, end = self.position, self._differential()
        self.position = end + 1
        variable = self._variable_of_integration()
        if self._only_entries(end):
            variable = Var(variable.name) if isinstance(variable, Var) else variable
            while self.accept(r"\dots", "*") or (self.accept("d") and self.name()):
                pass
        body = (
            self.read(self.tokens[start:end])
            if end > start
            else _product(self.factors())
            if self._starts_factor()
            else ONE
        )
        if not isinstance(variable, Var):
            raise Unread("the variable of an integral is not a name")
        variable = plain(variable)
        ranks = {len(v.index) for v in variables(body) if v.name == variable.name}
        ends = tuple(self.read(end) for end in (below, above) if end and above)
        if ranks == {len(variable.index) + 1}:
            return Integral(body, variable, "simplex")
        if ranks - {len(variable.index)} or (ends and ends not in ((ZERO, ONE), (ZERO, INFINITY))):
            raise Unread("an integral is not over (0, 1), (0, ∞) or the simplex")
        if not ends:
            self.reading.doubts.append("an integral states no bounds")
        unit = ends == (ZERO, ONE) or (not ends and not self.reading.choose(("domain", variable)))
        return Integral(body, variable, "unit" if unit else "positive")

    def _variable_of_integration(self) -> Term:
        name = self.name()
        if name == PI:
            self.reading.choices["pi"] = 1
            return Var("pi")
        return name

    def _differential(self) -> int:
        """The position of the d that closes the integral that starts here."""
        depth = inner = 0
        for place in range(self.position, len(self.tokens)):
            text = self.tokens[place].text
            depth, inner = depth + depth_change(text), inner + (text == r"\int" and not depth)
            if not depth and text == "d" and self._is_letter(place + 1) and (inner := inner - 1) < 0:
                return place
        raise Unread("an integral has no differential")

    def _only_entries(self, place: int | None = None) -> bool:
        """Whether the differentials read dθ₁⋯dθ_K."""
        texts = [token.text for token in self.tokens[self.position if place is None else place :]]
        firsts = [n for n, text in enumerate(texts) if text == "d" and texts[n + 2 : n + 5] == ["_", "{", "1"]]
        return bool(firsts) and (place is None or firsts[0] == 0) and r"\dots" in texts[firsts[0] : firsts[0] + 14]

    # Factors

    def factor(self) -> Term:
        term = self.atom()
        while self.next in ("^", "!", "_"):
            if self.accept("!"):
                if self.next == "!":
                    raise Unread("a double factorial is beyond the checker")
                term = Call("factorial", term)
            elif self.accept("_"):  # Pochhammer's symbol, which some authors let fall
                term = Call("ff" if self.reading.choose("pochhammer") else "rf", term, self.read(self.group()))
            else:
                self.position += 1
                term = self._raised(term, self.group())
        return term

    def _raised(self, base: Term, tokens: list[Token]) -> Term:
        first = text_at(tokens, 0)
        whole = len(tokens) > 2 and len(list(_top(tokens[first in (r"\overline", r"\underline") :]))) == 1
        if whole and first in (r"\overline", r"\underline"):
            return Call("rf" if first == r"\overline" else "ff", base, self.read(tokens[2:-1]))
        if first in ("T", r"\top", r"\intercal") and len(tokens) == 1:
            self.reading.doubts.append("a T may mark a transpose")
        exponent = self.read(tokens)
        if whole and first in ("(", "[") and self.reading.choose("rising power") == (first == "("):
            return Call("rf", base, exponent)
        if isinstance(exponent, Num) and (bits(powers(base)[0]) - 1) * abs(exponent.value.numerator) > MAX_BITS:
            raise Unread("a number is too large")
        return base**exponent

    def atom(self) -> Term:
        text = self.next
        if text.isdigit() and text.isascii():
            return self._number()
        if text in OPENING:
            inner = self.bracket()
            if any(token.text in COMPARE for token in _top(inner)):
                return self.condition(inner)
            if any(token.text in (",", "|", ";") for token in _top(inner)):
                raise Opaque("a list or a set")
            return self.read(inner)
        if self._is_letter(self.position) and not self._is_digamma():
            return self._applied(self.name())
        self.position += 1
        if text in (r"\frac", r"\binom"):
            above, below = self.group(), self.group()
            if (
                text_at(above, 0) in ("d", r"\partial")
                and text_at(below, 0) == above[0].text
                and self._is_letter(1, below)
            ):
                raise Opaque("a derivative")
            return (
                self.read(above) / self.read(below)
                if text == r"\frac"
                else Call("binomial", self.read(above), self.read(below))
            )
        if text == r"\sqrt":
            degree = 1 / self.read(self.bracket()) if self.next == "[" else HALF
            return self.read(self.group()) ** degree
        if text == "|":
            end = next((n for n in range(self.position, len(self.tokens)) if self.tokens[n].text == "|"), 0)
            inner, self.position = self.tokens[self.position : end], end + 1
            self.reading.doubts.append("bars may mean a size or a determinant")
            return Call("abs", self.read(inner))
        if text in (r"\prescript", "_"):  # the Japanese ₙCₖ
            self.position -= text == "_"
            n, letter = self.scripts()[0], self.next
            self.position += 1
            if letter in ("C", "P") and n and (k := self.scripts()[0]):
                return Call("binomial" if letter == "C" else "ff", self.read(n), self.read(k))
        if text in _FUNCTIONS or text in (r"\psi", r"\Psi"):
            return self._function(text)
        if text == r"\infty":
            return INFINITY
        if text in (r"\partial", r"\nabla", r"\Pr", r"\arg", r"\max", r"\min", r"\langle", r"\det", r"\|"):
            raise Opaque(text)
        raise Unread(f"{text or 'the end'} is not a notation that the reader knows")

    def _number(self) -> Term:
        digits = ""
        while (self.next.isdigit() and self.next.isascii()) or (
            self.next == "." and "." not in digits and text_at(self.tokens, self.position + 1).isdigit()
        ):
            digits, self.position = digits + self.next, self.position + 1
        if len(digits) > 1000:
            raise Unread("a number is too large")
        if "." in digits:
            self.reading.doubts.append("a decimal may be rounded")
        if (
            digits == "1"
            and self.next in ("_", r"\{")
            and (self.next == "_" or any(t.text in COMPARE for t in self.tokens[self.position :]))
        ):
            self.accept("_")
            return self.condition(_unwrapped(self.bracket()))
        return Num(Fraction(digits))

    def _is_digamma(self) -> bool:
        return self.next in (r"\psi", r"\Psi") and text_at(self.tokens, self.position + 1) in ("(", "'")

    def _function(self, text: str) -> Term:
        order = 0
        while self.accept("'"):
            order += 1
        below, above = self.scripts()
        if (order and text in _FUNCTIONS) or (below and text != r"\log"):
            raise Opaque(f"a variant of {text}")
        if text == r"\exp" and above and not self._starts_factor():
            return exp(self.read(above))
        if self.next in OPENING:
            inner = self.bracket()
            if any(token.text == "," for token in _top(inner)):
                raise Opaque(f"{text} of two arguments")
            x = self.read(inner)
            if text == r"\log" and self.next == "^" and self.choose_here("log of a power"):
                self.position += 1
                x = self._raised(x, self.group())
        elif self.next in (r"\sum", r"\prod", r"\int"):
            x = _product(self.operator())
        else:
            self.depth += 1
            x = self.factor()
            while (
                self._starts_factor()
                and self.next not in (r"\log", r"\sum", r"\prod", "*", "/")
                and not self.choose_here("argument")
            ):
                x *= self.factor()
        value = (
            exp(x)
            if text == r"\exp"
            else Call(_FUNCTIONS[text], x)
            if text in _FUNCTIONS
            else Call("polygamma", Num(order), x)
        )
        value = value / Call("log", self.read(below)) if below else value
        return value ** self.read(above) if above else value

    # Names

    def _is_letter(self, place: int, tokens: list[Token] | None = None) -> bool:
        text = text_at(self.tokens if tokens is None else tokens, place)
        return (
            (len(text) == 1 and text.isalpha() and text.isascii())
            or text[1:] in GREEK
            or text[:1] == "@"
            or text in (*ACCENTS, BOLD, r"\overline")
        )

    def name(self) -> Term:
        """A letter with its accents and scripts."""
        accents = ""
        while self.next in ACCENTS or self.next == BOLD:
            accents, self.position = accents + self.next[1:] + " ", self.position + 1
        if self.accept(r"\overline"):
            inner = self.read(self.group())
            if not isinstance(inner, Var):
                raise Opaque("an average")
            name, index = f"bar {inner.name}", list(inner.index)
        elif self._is_letter(self.position) or self.next == "1":
            name, index = accents + self.next.lstrip("\\@"), []
            if not re.fullmatch(r"[\w -]*\w[.:]?", name) or "_" in name:
                raise Opaque("a phrase")
            self.position += 1
        else:
            raise Unread("an accent is not on a letter")
        exponent, below, above = None, "", ""
        while self.next in ("'", "_", "^") and not (self.next == "^" and (exponent or above)):
            mark, self.position = self.next, self.position + 1
            tokens = self.group() if mark != "'" else [Token("'", 0, 0)]
            if tokens and all(token.text == "'" for token in tokens):
                name += "'" * len(tokens)
            elif mark == "_":
                own: list[Term] = []
                below, index = self._marks(tokens, own), own + index
            elif self._is_mark(name, tokens, bool(below) or self.next == "_"):
                above = self._marks(tokens, index)
            else:
                exponent = tokens
        if set(below) - set("#,") or above:
            name += f"_{{{below}}}" * bool(below) + f"^{{{above}}}" * bool(above)
        term = self._constant(Var(name, tuple(index)), exponent)
        return self._raised(term, exponent) if exponent is not None and term.head != "binomial" else term

    def _constant(self, name: Var, exponent: list[Token] | None) -> Term:
        """What a name means by convention, if anything."""
        if name.key == "e" and (exponent or not self.reading.choose("e")):
            return E
        if name.key == "pi" and not self.reading.choose("pi"):
            return PI
        if name.key == "H[]" and len(name.index) == 1 and not self.reading.choose("H"):
            return Call("harmonic", *name.index)
        if name.key == "delta[]" and len(name.index) == 2:
            return eq(*name.index)
        if name.key == "C[]" and len(name.index) == 1 and exponent and (order := self.reading.choose("C", 3)) < 2:
            return Call("binomial", *(name.index[0], self.read(exponent))[:: 1 - 2 * order])
        return EULER if name == Var("gamma", (Var("E"),)) else name

    def _is_mark(self, name: str, tokens: list[Token], subscripted: bool) -> bool:
        """Whether a superscript is a label, as in n^{-i}, θ^{(t)} or x^*, and no power."""
        texts = [token.text for token in tokens]
        if not texts or texts[-1] in _MARKS or any(t == r"\neg" or t[0] == "@" or t == "," for t in texts):
            return True
        letters = [text for text in texts if text not in "()-_{}"]
        short = all(len(text) == 1 and text.isalpha() for text in letters) and 0 < len(letters) <= 3
        counted = texts[0] == "(" and texts[-1] == ")" and len(texts) <= 5 and len(list(_top(tokens))) == 1
        left_out = texts[0] == "-" and short and subscripted and texts.count("-") == 1
        if name == "e" or not (counted or left_out or "".join(texts) in ("new", "old")):
            return False
        return not self.reading.choose(("label", *texts))

    def _marks(self, tokens: list[Token], index: list[Term]) -> str:
        """A script as a pattern, with # for each subscript that it adds to `index`."""
        patterns = []
        for part in split_commas(tokens):
            texts = [token.text for token in part]
            arithmetic = (
                any(token.text in ("+", "-") for token in _top(part[1:-1] if len(part) > 2 else []))
                and texts[0] not in _MARKS
            )
            if (
                arithmetic
                and texts[0] != "("
                and (term := self.read(part)).free
                and not any(t in ("i", "j") for t in texts[2:] if texts[1] == "-" and len(texts) == 3)
            ):
                index.append(term)
                patterns.append("#")
                continue
            inner, pattern = Parser(part, self.reading, self.depth + 1), ""
            while inner.next:
                if (
                    inner.next[0] != "@"
                    and inner.next.isascii()
                    and (inner.next.isdigit() or inner._is_letter(inner.position))
                ):
                    index.append(inner._number() if inner.next.isdigit() else inner.name())
                    pattern += ",#" if pattern.endswith("#") else "#"
                else:
                    pattern += {"*": r"\cdot ", ".": r"\cdot ", r"\neg": r"\neg "}.get(
                        inner.next, inner.next.lstrip("@")
                    )
                    inner.position += 1
            patterns.append(pattern)
        return ",".join(patterns)

    def _applied(self, term: Term) -> Term:
        """A name before a bracket is a function, or a factor."""
        name = term if isinstance(term, Var) else None
        if name and is_vector(name.name) and name.name != "bold 1":
            self.reading.doubts.append("a bold letter is a vector")
        word = name is not None and len(name.name) > 1 and name.name.isalpha() and name.name not in GREEK
        if name is None or self.next not in OPENING:
            if name and (
                name.name == "1" or (word and name.name.lower().startswith("const")) or not name.name.isascii()
            ):
                raise Opaque(name.name)
            return term
        start, inner = self.position, self.bracket()
        top = [token.text for token in _top(inner)]
        if name.key in ("I", "1", "bold 1", "delta") and any(text in COMPARE for text in top):
            return self.condition(inner)
        if (
            name.key in ("B", "Beta", "beta", "cal B", "mathcal B", "delta")
            and top.count(",") == 1
            and "|" not in top
            and ";" not in top
        ):
            self.reading.doubts += ["Beta(a, b) may be the distribution"] * (name.name == "Beta")
            a, b = map(self.read, split_commas(inner))
            return eq(a, b) if name.name == "delta" else Call("beta", a, b)
        is_sum = any(text in ("+", "-") for text in top[1:])
        function_like = name.name.split()[-1] in _OFTEN_FUNCTIONS or name.name in ("B", "Delta", "delta", "C", "D")
        own_argument = name.name in (token.text.lstrip("\\") for token in inner) and is_sum
        indicator = self.tokens[start].text == "[" and not function_like and any(text in COMPARE for text in top)
        simple = not is_sum and not any(text in (r"\frac", "/", r"\sum", r"\prod") for text in top)
        listed = any(text in (",", "|", ";", *COMPARE) for text in top)
        if not indicator and (
            word or listed or simple or (function_like and not own_argument and (not is_sum or name.name in "pPE"))
        ):
            raise Opaque(f"{name.name.split()[-1]}(…)")
        if function_like and not own_argument and name.name != "V":
            self.reading.doubts.append(f"{name.name}(…) may be a function")
        self.position = start
        return term


def _top(tokens: list[Token]) -> Iterator[Token]:
    depth = 0
    for token in tokens:
        if not depth:
            yield token
        depth += depth_change(token.text)


def split_commas(tokens: list[Token]) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += depth_change(token.text)
        if token.text == "," and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


def _unwrapped(tokens: list[Token]) -> list[Token]:
    return tokens[1:-1] if text_at(tokens, 0) in OPENING and len(list(_top(tokens))) == 1 else tokens


def _without_dots(head: str, parts: list[Term]) -> list[Term]:
    while _DOTS in parts:
        place = parts.index(_DOTS)
        following = [*parts[place + 1 :], _DOTS].index(_DOTS) + place + 1
        parts = [*fill_dots(head, parts[:place], parts[place + 1 : following]), *parts[following:]]
    return parts


def _product(factors: list[Term]) -> Term:
    return mul(*_without_dots("prod", factors))
