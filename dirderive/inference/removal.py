"""Which draws involve the resampled entry, and how that depends on its position."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from dirderive.errors import Unsupported
from dirderive.inference.draws import Draws, all_of
from dirderive.model.graph import Model
from dirderive.model.variable import Variable
from dirderive.terms.build import eq, in_range, lt, negation, solve_unit, variables, whole
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import ONE, ZERO, Num, Term, Var, call, fresh, substitute
from dirderive.terms.spelling import spell_condition

_MOST_MENTIONS, _MOST_CASES = 8, 200


def position_of(model: Model, name: str) -> Var:
    """A typical entry of the array, in the model's own index names."""
    line = max(model.arrays[name], key=lambda draw: len(draw.loops))
    indices = {loop.index.name for loop in line.loops}
    index: list[Term] = []
    for part in line.entry.index:
        own = min(part.free & indices, default=None)
        spare = next((letter for letter in "itpq" if letter not in model.names and Var(letter) not in index), "i")
        index.append(Var(own) if own and Var(own) not in index else fresh(spare, {*model.names, *map(repr, index)}))
    return Var(name, tuple(index))


def _mentions(draw: Variable, target: Var) -> list[Var]:
    found = [entry for entry in dict.fromkeys(draw.reads) if entry.key == target.key]
    if len(found) > _MOST_MENTIONS or any(target.key in part.free for entry in found for part in entry.index):
        raise Unsupported(
            f"there is no rule for {target.name} as a subscript of itself, or for so many of it", draw.place
        )
    return found


def _elsewhere(entry: Var, target: Var) -> Term:
    return call("differ", *(side for pair in zip(entry.index, target.index, strict=True) for side in pair))


def remaining(draws: Sequence[Variable], target: Var) -> list[Draws]:
    """The draws that do not involve the target."""
    groups = (group.avoiding(target.free) for group in all_of(draws))
    return [g._replace(where=tuple(_elsewhere(entry, target) for entry in _mentions(g.draw, target))) for g in groups]


def other_entries(draws: Sequence[Variable], target: Var) -> list[Draws]:
    """The draws that are not the target itself."""
    groups = (group.avoiding(target.free) for group in all_of(draws))
    return [g._replace(where=(_elsewhere(g.draw.entry, target),)) if g.draw.name == target.name else g for g in groups]


def involving(draws: Sequence[Variable], target: Var, value: Var, facts: Facts) -> Iterator[Draws]:
    """The draws that do, with `value` in its place: one group for each set of mentions that can be the target."""
    for whole_line in all_of(draws):
        group = whole_line.avoiding(target.free | value.free)
        mentions = _mentions(group.draw, target)
        for hits in product((True, False), repeat=len(mentions)):
            hit = [entry for entry, chosen in zip(mentions, hits, strict=True) if chosen]
            where = [eq(a, b) for entry in hit for a, b in zip(entry.index, target.index, strict=True)]
            where += [_elsewhere(entry, target) for entry in mentions if entry not in hit]
            if hit and (
                solved := _solved(group.setting(dict.fromkeys(hit, value))._replace(where=tuple(where)), facts)
            ):
                yield solved


def _solved(group: Draws, facts: Facts) -> Draws | None:
    """Fix each loop index that an equation settles. None if the conditions can't hold."""
    indices = {loop.index.name for loop in group.draw.loops}
    for condition, loop in product(group.where, group.draw.loops):
        if condition.head == "eq" and (at := solve_unit(condition.parts[1] - condition.parts[0], loop.index)):
            if not at.free & indices:
                bounded = group._replace(where=(*group.where, *in_range(loop.index, loop)))
                return _solved(bounded.setting({loop.index: at}), facts)
    where = tuple(dict.fromkeys(condition for condition in group.where if condition != ONE))
    return group._replace(where=where) if facts.given(*group.draw.scope).possible(*where) else None


class Case(NamedTuple):
    """Positions at which the same draws involve the target."""

    name: str
    where: tuple[Term, ...]
    groups: list[Draws]

    @property
    def stated(self) -> list[Term]:
        """The conditions for the reader: t = 2, T = 3, not t = 2, t = T − 1."""
        pinned: dict[Term, Term] = {}
        stated = []
        for condition in self.where:
            index, value = condition.parts
            if condition.head == "eq" and pinned.setdefault(index, value) != value:
                gap = value - pinned[index]
                solved = ((size, solve_unit(gap, size)) for size in variables(gap))
                condition = next((eq(size, root) for size, root in solved if root), condition)
            stated.append(condition)
        return stated


def position_cases(model: Model, target: Var, value: Var) -> list[Case]:
    """All the cases, the one with the most draws first."""
    base = model.facts.given(*map(whole, target.index))
    groups = list(involving(model.draws, target, value, base))

    def positional(condition: Term, group: Draws) -> bool:
        loops = {loop.index.name for loop in group.draw.loops}
        return condition.head != "differ" and not condition.free & loops

    def reads_data(condition: Term) -> bool:
        """Such as u[i] = i, where an entry points at itself."""
        return any(variable.name in model.arrays for variable in variables(condition))

    questions = list(dict.fromkeys(c for group in groups for c in group.where if positional(c, group)))
    questions.sort(key=lambda question: (reads_data(question), len(variables(question)) * reads_data(question)))
    cases: list[Case] = []
    for line in model.arrays[target.name]:
        for where in _regions(base, line.solved(target.index)[1], questions, reads_data):
            facts = base.given(*where)
            live = [g for g in groups if all(facts.holds(c) for c in g.where if positional(c, g))]
            live = [g for g in live if not any(_never_differ(c, facts) for c in g.where)]
            live = [
                g._replace(where=tuple(c for c in g.where if not facts.given(*g.draw.scope).holds(c))) for g in live
            ]
            place = _plainest([c for c in where if not reads_data(c)], target, base)
            cases.append(Case("", (*place, *filter(reads_data, where)), live))
            if len(cases) > _MOST_CASES:
                raise Unsupported(f"the conditional of {target.name} has more than {_MOST_CASES} cases")
    cases.sort(key=lambda case: (sum(c.head == "eq" for c in case.where), -len(case.groups)))
    names = ["" if any(map(reads_data, case.where)) else _name(case.where) for case in cases]
    return [
        case._replace(name=name if name and names.count(name) == 1 else ", ".join(map(spell_condition, case.where)))
        for case, name in zip(cases, names, strict=True)
    ]


def _never_differ(condition: Term, facts: Facts) -> bool:
    pairs = zip(condition.parts[::2], condition.parts[1::2], strict=True)
    return condition.head == "differ" and all(facts.holds(eq(a, b)) for a, b in pairs)


def _regions(
    base: Facts, where: list[Term], questions: list[Term], reads_data: Callable[[Term], bool]
) -> Iterator[list[Term]]:
    """Split the positions until each question has one answer."""
    if ZERO in where or not base.possible(*where):
        return
    facts = base.given(*where)
    for place, question in enumerate(questions):
        if not (facts.holds(question) or facts.holds(negation(question))):
            a, b = question.parts
            if reads_data(question):
                answers = [answer for answer in (question, negation(question)) if _consistent(answer, where, facts)]
            elif question.head in ("eq", "ne"):
                answers = [lt(a, b), eq(a, b), lt(b, a)]
            else:
                answers = [question, negation(question)]
            for answer in answers:
                yield from _regions(base, [*where, answer], questions[place + 1 :], reads_data)
            return
    yield where


def _consistent(answer: Term, where: list[Term], facts: Facts) -> bool:
    """Where u[i] = i, u[u[i]] is i too. The prover does not look into subscripts."""
    known = {c.parts[0]: c.parts[1] for c in where if c.head == "eq" and c.parts[0].head == "var" and c.parts[0].parts}
    for _ in variables(answer):
        answer = substitute(answer, known)
    return answer == ONE or facts.possible(answer)


def _plainest(where: list[Term], target: Var, base: Facts) -> tuple[Term, ...]:
    """The same conditions as a reader would state them: t = T, 2 ≤ t ≤ T − 1."""
    facts, pinned, bounds = base.given(*where), [], []
    for condition in where:
        gap = condition.parts[1] - condition.parts[0] - int(condition.head == "lt")
        index = next((i for i in target.index[::-1] if isinstance(i, Var) and solve_unit(gap, i)), None)
        if index is None or (edge := solve_unit(gap, index)) is None:
            bounds.append(condition)
        elif facts.holds(eq(index, edge)):
            pinned.append(eq(index, edge))
        else:
            bounds.append(call("le", edge, index) if gap == index - edge else call("le", index, edge))
    kept = list(dict.fromkeys([*pinned, *bounds]))
    for condition in kept[::-1]:
        if base.given(*(other for other in kept if other != condition)).holds(condition):
            kept.remove(condition)
    return tuple(kept)


def _name(where: tuple[Term, ...]) -> str:
    ends = [condition.parts[1] for condition in where if condition.head == "eq"]
    kinds = sorted("first" if end == ONE else "last" if isinstance(end, Var) else "" for end in ends)
    if any(isinstance(end, Num) and end != ONE for end in ends):
        return ""
    return {(): "middle", ("first",): "first", ("last",): "last", ("first", "last"): "only"}.get(tuple(kinds), "")
