"""A user's formulas with their assumptions, from text or SymPy."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any

from dirderive.errors import InputError, suggestion
from dirderive.kernel.script import Definition
from dirderive.reading.formula import RELATIONS, Parser, parse_formula
from dirderive.reading.implied import implied_facts
from dirderive.terms.build import PROPERTIES, linear_in, subterms, variables
from dirderive.terms.facts import Each, Fact, Facts
from dirderive.terms.nodes import CONDITIONS, ONE, ZERO, Big, Num, Term, Var, substitute
from dirderive.terms.spelling import spell_condition

if TYPE_CHECKING:
    from dirderive.terms.bridge import Importer

Formula = Any  # text, a number or a SymPy expression
Assumptions = str | Iterable[Any] | None


@dataclass(frozen=True)
class Problem:
    terms: tuple[Term, ...]
    facts: Facts
    stated: tuple[Fact, ...]  # what the user declared, which the page repeats
    definitions: tuple[Definition, ...]
    symbols: dict[str, Any]  # the user's SymPy symbols, by `Var.key`


class Reader:
    """Reads the formulas of one call, so that they share their symbols."""

    def __init__(self, variables: tuple[str, ...] = ()) -> None:
        self.variables = variables
        self.importer: Importer | None = None

    def term(self, formula: Formula, source: str = "") -> Term:
        if isinstance(formula, str):
            return parse_formula(formula, source, self.variables)
        if isinstance(formula, Term):
            return formula
        if isinstance(formula, int | Fraction | float) and not isinstance(formula, bool):
            return parse_formula(str(formula).replace("inf", "oo"), source) if formula == formula else _refuse(formula)
        if not hasattr(type(formula), "free_symbols") or getattr(formula, "is_Matrix", False):
            return _refuse(formula)
        from dirderive.terms.bridge import Importer

        self.importer = self.importer or Importer()
        return self.importer.read(formula)

    def problem(self, terms: Sequence[Term], assume: Assumptions = (), given: Iterable[Fact] = ()) -> Problem:
        assume = () if assume is None else assume
        items = [assume] if isinstance(assume, str) or not isinstance(assume, Iterable) else list(assume)
        conditions = [condition for item in items for condition in self._conditions(item)]
        importer = self.importer

        def declared() -> Iterator[Fact]:
            for variable in _generic([*terms, *conditions]) if importer else ():
                for condition in importer.declared(variable) if importer else ():
                    yield Each(variable, condition) if variable.index else condition
            yield from given

        stated = list(lift_conditions(conditions, terms)) if conditions else []
        return pose(terms, stated, Facts(declared), importer.symbols if importer else {})

    def _conditions(self, item: Any) -> list[Term]:
        conditions = parse_assumption(item) if isinstance(item, str) else [self.term(item)]
        if ZERO in conditions:
            raise InputError(f"the assumption '{item}' is false")
        if any(condition.head not in CONDITIONS for condition in conditions if condition != ONE):
            raise InputError(f"'{item}' is not an assumption; write one like 'a > 0' or 'n integer'")
        return conditions


def _refuse(formula: object) -> Term:
    raise InputError(f"a formula is text, a number or a SymPy expression, not {formula!r:.60}")


def parse_assumption(text: str) -> list[Term]:
    """`a > 0`, `1 <= i <= c`, `n, m positive integer` or `N = Sum(...)`; commas may join several."""
    parser = Parser(text, "assumption")
    conditions: list[Term] = []
    while True:
        subjects = [parser.sum()]
        while parser.accept(","):
            subjects.append(parser.sum())
        if parser.next.text in RELATIONS:
            while parser.next.text in RELATIONS:
                relation, right = RELATIONS[parser.take().text], parser.sum()
                conditions += [relation(subject, right) for subject in subjects]
                subjects = [right]
        elif parser.next.kind != "name":
            raise parser.unexpected("a comparison such as '> 0', or a word such as 'integer'")
        while parser.next.kind == "name" and parser.next.text.lower() != "and":
            word = parser.take()
            if word.text.lower() not in PROPERTIES:
                hint = suggestion(word.text, PROPERTIES) or f"; use one of {', '.join(PROPERTIES)}"
                raise InputError(f"unknown property '{word.text}'{hint}", parser.place(word))
            conditions += map(PROPERTIES[word.text.lower()], subjects)
        if not (parser.accept(",") or parser.accept("and")):
            parser.finish()
            return conditions


def _generic(terms: Iterable[Term]) -> list[Var]:
    """Each scalar, and each array with placeholders for subscripts."""
    found = (variable for term in terms for variable in variables(term) if variable.key in term.free)
    return list(dict.fromkeys(Var(v.name, tuple(map(_placeholder, range(len(v.index))))) for v in found))


def _placeholder(place: int) -> Var:
    return Var("jklmpq"[place % 6] + "'" * (place // 6) + "#")


def lift_conditions(conditions: Sequence[Term], terms: Sequence[Term]) -> Iterator[Fact]:
    """A condition on an array's name, or on `n[k]` for a k that is not free, holds for each entry."""
    scalars = {key for term in terms for key in term.free}
    scalars |= {
        side.name for c in conditions if c.head == "eq" for side in c.parts if isinstance(side, Var) and not side.index
    }
    arrays = [variable for variable in _generic([*terms, *conditions]) if variable.index]
    for condition in conditions:
        named = [array for array in arrays if array.name in condition.free]
        summed = {entry for node in subterms(condition) if isinstance(node, Big) for entry in variables(node)}
        entries = [
            entry
            for entry in variables(condition)
            if entry.index
            and entry not in summed
            and all(isinstance(i, Var) and i.key in condition.free - scalars for i in entry.index)
        ]
        if entries:
            yield from (Each(entry, condition) for entry in entries)
            continue
        if all(array.name in scalars for array in named):
            yield condition
        if condition.head == "eq" and all(array.name in scalars for array in named):
            continue
        for array in named:
            alike = {Var(other.name): other for other in named if other.index == array.index}
            yield Each(array, substitute(condition, alike))


def pose(terms: Sequence[Term], stated: Sequence[Fact], given: Facts, symbols: dict[str, Any]) -> Problem:
    """Settle the definitions and the implied facts, and refuse assumptions that contradict each other."""
    declared = Facts(lambda: (*stated, *given.all))
    for condition in (fact.condition if isinstance(fact, Each) else fact for fact in stated):
        alone = not symbols and sum(not condition.free.isdisjoint(f.free) for f in stated if _orders(f)) < 2
        if not alone and not declared.possible(condition):
            raise InputError(f"the assumption {spell_condition(condition).replace('#', '')} contradicts the others")
    definitions = _definitions(stated)

    def complete() -> Iterable[Fact]:
        facts = implied_facts([*terms, *(d.body for d in definitions if not d.name.index)], declared)
        for name, body, _ in definitions:
            properties = (PROPERTIES[word] for word in ("integer", "nonnegative", "positive"))
            inherited = [has(name) for has in properties if facts.holds(has(body))]
            facts = facts.given(*(Each(name, condition) if name.index else condition for condition in inherited))
        return facts.all

    return Problem(tuple(terms), Facts(complete), tuple(stated), definitions, symbols)


def _orders(fact: Fact) -> bool:
    return (fact.condition if isinstance(fact, Each) else fact).head != "integer"


def _definitions(stated: Sequence[Fact]) -> tuple[Definition, ...]:
    """Each equation solved for one name, every name after those that it uses."""
    found: dict[str, Definition] = {}
    for fact in stated:
        condition = fact.condition if isinstance(fact, Each) else fact
        if condition.head != "eq":
            continue
        left, right = condition.parts
        bound = {node.loop.index for node in subterms(condition) if isinstance(node, Big)}
        for name in (left, right, *variables(condition)):
            generic = isinstance(fact, Each) and name == fact.entry
            if not isinstance(name, Var) or name.key in found or name in bound or bool(name.index) != generic:
                continue
            if (line := linear_in(right - left, name)) and isinstance(line[0], Num) and line[0] != ZERO:
                body = right if name == left else left if name == right else -line[1] / line[0]
                found[name.key] = Definition(name, body)
                break
    if len(found) < 2:
        return tuple(found.values())
    try:
        order = TopologicalSorter({key: d.body.free for key, d in found.items()}).static_order()
        return tuple(found[key] for key in order if key in found)
    except CycleError as error:
        raise InputError(f"the definitions are circular: {' uses '.join(error.args[1])}") from None
