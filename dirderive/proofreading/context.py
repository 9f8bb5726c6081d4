"""What a document says of its names: definitions and conditions, from its own mathematics or from the user."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dirderive.errors import InputError
from dirderive.reading.latex.chains import Side, split_remarks, split_sides
from dirderive.reading.latex.cleaning import clean
from dirderive.reading.latex.cursor import COMPARE, Opaque, Reading
from dirderive.reading.latex.parser import Parser
from dirderive.reading.latex.tokens import Macro, Unread, expand, tokenize
from dirderive.reading.problem import parse_assumption
from dirderive.reading.tokens import spelled
from dirderive.terms.build import PROPERTIES, eq, linear_in, transform, variables, whole
from dirderive.terms.nodes import ONE, ZERO, Big, Loop, Num, Template, Term, Var, big, substitute

Position = tuple[int, int]  # the cell, and the offset in it


class Given(NamedTuple):
    """`name` stands for `body`; or, with no name, the condition `body` holds. `text` is the user's own."""

    name: Var | None
    body: Term
    text: str
    position: Position = (0, 0)

    def touches(self, term: Term) -> bool:
        try:
            return self.applied(term) != term
        except ZeroDivisionError:
            return False

    def applied(self, term: Term) -> Term:
        name = self.name
        if name is None:
            return term
        parameters = tuple(i for i in name.index if isinstance(i, Var) and not i.index)
        if name.index and len(set(parameters)) == len(name.index):
            if all(len(v.index) == len(parameters) for v in variables(term) if v.key == name.key):
                return substitute(term, {}, {name.key: Template(parameters, self.body)})
        return substitute(term, {name: self.body})


def as_given(left: Term, right: Term, text: str, position: Position = (0, 0)) -> Given | None:
    """An equation as a definition: of a name that stands alone, or of the total that a sum is said to have."""
    for name, body in ((left, right), (right, left)):
        if isinstance(name, Var) and name not in variables(body) and not (isinstance(body, Var) and name is right):
            return Given(name, body, text, position)
    for total, rest in ((left, right), (right, left)):
        if isinstance(total, Big) and total.head == "sum" and "sum" not in rest.heads:
            if rest == ONE and isinstance(total.body, Var):
                return Given(None, eq(total, rest), text, position)
            for name in variables(rest):
                line = linear_in(rest, name) if name.key not in total.free or name.index else None
                if line and isinstance(line[0], Num) and line[0] != ZERO and name not in variables(total):
                    return Given(name, (total - line[1]) / line[0], text, position)
    small = all(side.heads <= {"var", "add"} for side in (left, right))
    for name in variables(right)[::-1] if small and not left.free & right.free else ():  # as in a + b = n − 1
        if line := linear_in(right, name):
            return Given(name, (left - line[1]) / line[0], text, position) if line[0] != ZERO else None
    return None


def statement_givens(sides: list[Side], text: str, position: Position) -> Iterator[Given]:
    """What a statement such as a₁ = a + s, or 0 < x < 1, gives."""
    terms: list[Term | None] = []
    for side in sides[:4]:
        try:
            terms.append(Parser([], Reading({"pi": 1, "e": 1})).read(side.tokens))
        except (Unread, Opaque):
            terms.append(None)
    for place, (side, left, right) in enumerate(zip(sides[1:], terms, terms[1:], strict=False)):
        relation = side.sign
        if left and relation == r"\in" and side.tokens and side.tokens[0].text in ("@Z", "@N", "Z", r"\bold"):
            yield Given(None, whole(left), text, position)
        if left is None or right is None or "oo" in right.heads:
            continue
        if relation in ("=", r"\equiv"):
            stands_alone = isinstance(right, Var) or (place == 0 and (isinstance(left, Var) or len(sides) == 2))
            if stands_alone and (given := as_given(left, right, text, position)):
                yield given
            if place == 1 and isinstance(terms[0], Var) and (given := as_given(terms[0], right, text, position)):
                yield given
        elif relation in COMPARE and (condition := COMPARE[relation](left, right)).free:
            yield Given(None, condition, text, position)


def assumption_givens(text: str, macros: dict[str, Macro]) -> list[Given]:
    """An assumption in LaTeX or in formula spelling."""
    text = text.strip().strip("$").strip()
    if simplex := re.fullmatch(
        r"(?:\\(?:bm|boldsymbol|mathbf)\s*)?\{?\\?(\w+)\}?\s*\\?in\s*simplex\s*\((.+)\)", text, re.IGNORECASE
    ):
        index = Var("#")
        entry, (size,) = Var(spelled(simplex[1]), (index,)), assumption_givens(f"{simplex[2]} > 0", macros)
        total = big("sum", entry, Loop(index, ONE, size.body.parts[1]))
        return [Given(None, eq(total, 1), text)]
    words = re.search(rf"\s((?:(?:{'|'.join(PROPERTIES)})\s*)+)$", text, re.IGNORECASE)
    try:
        if not re.search(r"[\\{]", text):
            conditions = [transform(condition, _subscripted) for condition in parse_assumption(text)]
        else:
            tokens = clean(expand(tokenize(text, 0, words.start() if words else len(text), False), macros))
            parser = Parser([], Reading({"pi": 1}))
            if words:
                subjects = [parser.read(part) for part in split_remarks(tokens)]
                conditions = [PROPERTIES[word](subject) for word in words[1].lower().split() for subject in subjects]
            elif found := [
                g for part in split_remarks(tokens) for g in statement_givens(split_sides(part), text, (0, 0))
            ]:
                return found
            else:
                conditions = [parser.condition(tokens)]
    except (Unread, Opaque) as error:
        raise InputError(f"cannot read the assumption '{text}': {error}") from None
    return [
        (c.head == "eq" and as_given(c.parts[0], c.parts[1], text)) or Given(None, c, text)
        for c in conditions
        if c != ONE
    ]


def _subscripted(node: Term) -> Term:
    """In a document n_k is the entry k of n, so it is in an assumption too."""
    if isinstance(node, Var) and not node.index and (match := re.fullmatch(r"([A-Za-z]+)_([A-Za-z]+|\d+)", node.name)):
        return Var(match[1], (Num(int(match[2])),) if match[2].isdigit() else tuple(map(Var, match[2])))
    return node


class Context:
    """`required` always applies. The document's own statements apply where they help, the nearest first."""

    def __init__(self) -> None:
        self.required: list[Given] = []
        self.limits: set[str] = set()  # the names that tend to infinity somewhere
        self._by_name: dict[str, list[Given]] = {}

    def add(self, given: Given) -> None:
        totals = {key for key in given.body.free if key.endswith("[]")} if "sum" in given.body.heads else set()
        for key in {given.name.key, *totals} if given.name else given.body.free:
            self._by_name.setdefault(key, []).append(given)

    def near(self, keys: Iterable[str], position: Position) -> list[Given]:
        found: dict[tuple[Var | None, Term], Given] = {}
        for key in sorted(keys):
            givens = self._by_name.get(key, [])
            middle = bisect(givens, position, key=lambda given: given.position)
            for given in givens[max(0, middle - 12) : middle + 12]:
                known = found.setdefault(given[:2], given)
                found[given[:2]] = min(known, given, key=lambda g: distance(g.position, position))
        return sorted(found.values(), key=lambda given: distance(given.position, position))


def distance(a: Position, b: Position) -> tuple[int, int]:
    return abs(a[0] - b[0]), abs(a[1] - b[1])
