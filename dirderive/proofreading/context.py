"""What a document says of its names, and which of it a given step may rely on."""

from bisect import bisect, insort
from collections.abc import Iterable
from typing import NamedTuple

from dirderive.proofreading.givens import Given, Handle, handles
from dirderive.proofreading.steps import TypedStep
from dirderive.terms.build import subterms, variables
from dirderive.terms.nodes import ZERO, Big, Num, Term, Var

_NEARBY = 600  # characters; a value such as K = 1 from further off belongs to some example
_A_SENTENCE, _WINDOW, _LONGEST_SUM = 25, 12, 30


class Statements(NamedTuple):
    """Those that a step may rely on, and those that it may not. The nearest come first."""

    usable: list[Given]
    doubtful: list[Given]


class DocumentContext:
    def __init__(self) -> None:
        self.limits: set[str] = set()  # the names that tend to infinity somewhere
        # Whether the words tell of any.
        self.has_matrices = self.has_binaries = self.has_signs = self.has_complex_numbers = False
        self.has_another_base = self.has_groups = False
        self._assumed: dict[Handle, list[Given]] = {}
        self._stated: dict[Handle, list[Given]] = {}

    def assume(self, given: Given) -> None:
        """An assumption always applies."""
        for handle in given.about:
            self._assumed.setdefault(handle, []).append(given)

    def add(self, given: Given) -> None:
        """One of the document's own statements applies where it helps."""
        if given.body.head in ("lt", "le", "ne") and given.body.heads & {"abs", "mul", "log", "sum"}:
            return  # it is a result, such as |a_n − a| < ε, and no range of a name
        totals = {key for key in given.body.free if key.endswith("[]")} if "sum" in given.body.heads else set()
        for handle in given.about | totals:
            insort(self._stated.setdefault(handle, []), given, key=lambda other: other.position)

    def assumed(self, terms: Iterable[Term]) -> list[Given]:
        """The assumptions on the terms' names, and on the names that those bring in."""
        found: dict[Given, None] = {}
        pending = [handle for term in terms for handle in sorted(handles(term), key=repr)]
        seen = set(pending)
        for handle in pending:
            for given in self._assumed.get(handle, ()):
                found[given] = None
                pending += (further := sorted(handles(given.body) - seen, key=repr))
                seen.update(further)
        return list(found)

    def statements(self, step: TypedStep) -> Statements:
        own = handles(step.left) | handles(step.right)
        near = [given for given in self._near(own, step.position) if _bears_on(given, step)]
        near.sort(key=lambda given: not (given.name and given.name.key in step.one_sided))
        further = {handle for given in near if given.name for handle in handles(given.body)} - own
        near += [g for g in self._near(further, step.position) if g.name and g.body.free and g not in near]
        usable = [given for given in near if _is_usable(given, step, near)]
        return Statements(usable, [given for given in near if given not in usable])

    def _near(self, wanted: set[Handle], position: int) -> list[Given]:
        """A statement that is repeated counts once: where it last applied before the position, if it ever did."""
        around: list[Given] = []
        for handle in sorted(wanted, key=repr):
            givens = self._stated.get(handle, [])
            middle = bisect(givens, position, key=lambda given: given.position)
            around += givens[max(0, middle - _WINDOW) : middle + _WINDOW]
        found: dict[object, Given] = {}
        for given in sorted(around, key=lambda given: (given.since > position, abs(given.position - position))):
            if given.position != position:
                found.setdefault((given.name, given.body), given)
        return list(found.values())


def _bears_on(given: Given, step: TypedStep) -> bool:
    name = given.name
    if name is None:
        return not _rules_out_a_case(given, step)
    if not any(map(given.touches, step.sides)):
        return False
    ends = (node.loop.high for side in step.sides for node in subterms(side) if isinstance(node, Big))
    if isinstance(given.body, Num) and given.body.value > _LONGEST_SUM and name in ends:
        return False  # the size of some data set, at which nothing can be tried quickly
    # α = 1 in some example says nothing of a step that keeps α.
    is_example = not given.body.free and name.key not in step.one_sided and not name.index
    is_example = is_example and not given.since <= step.position < given.position  # unless it explains the step
    # N = Σ n_k, over K labels, is held fixed as K grows.
    lengths = (node.loop.high for node in subterms(given.body) if isinstance(node, Big))
    grows = step.towards and any(step.towards[0].key in length.free for length in lengths)
    return not is_example and not grows


def _rules_out_a_case(condition: Given, step: TypedStep) -> bool:
    """An earlier i ≠ j does not bind a step that lists the case i = j."""
    cases = (node for side in step.sides if "cases" in side.heads for node in subterms(side) if node.head == "cases")
    tests = (test for node in cases for test in subterms(node) if test.head in ("eq", "ne", "lt", "le"))
    return condition.body.head in ("eq", "ne") and any(test.free == condition.body.free for test in tests)


def _is_usable(given: Given, step: TypedStep, others: list[Given]) -> bool:
    if given.since > step.position or _is_replaced(given, step.position, others):
        return False
    if given.name is None:
        return True
    if given.position == step.position + 1 and given.body == step.right:
        return False  # the next link of its chain names this very side, and would fit whatever it was
    if any(given.name in v.index for side in step.sides for v in variables(side)):
        return False  # k = 1 says where a subscript starts, and not that it stays there
    if not given.body.free:
        is_on_both_sides = given.name.key not in step.one_sided and not given.name.index
        if is_on_both_sides and given.position > step.position + _A_SENTENCE:
            return False  # a later sentence may put the value in, but the step still speaks of the name
        return abs(given.position - step.position) <= _NEARBY or not step.right.free
    if isinstance(given.body, Var) and all({given.name, given.body} <= set(variables(side)) for side in step.sides):
        return False  # α = β was some special case, since both sides still tell them apart
    # An equation that is no explicit definition may be a conclusion, so it must not rewrite a name on both sides.
    is_kept = all(map(given.touches, step.sides))
    return not is_kept or given.stipulated or "sum" in given.body.heads


def _is_replaced(given: Given, position: int, others: list[Given]) -> bool:
    """A range lasts until a later sentence gives another. A definition lasts until it is made anew or denied."""
    since = (other for other in others if given.since < other.since <= position)
    if given.name is None:
        return any(_is_another_range(other, given) for other in since)
    return any((other.name == given.name and other.stipulated) or _denies(other, given) for other in since)


def _is_another_range(later: Given, earlier: Given) -> bool:
    """Two bounds in one sentence go together, but two sets of integers do not."""
    if later.name is not None:
        return False
    if _whole_names(earlier) & _whole_names(later):
        return True
    return later.about == earlier.about and earlier.since + _A_SENTENCE < later.since


def _whole_names(condition: Given) -> set[Term]:
    return {node.parts[0] for node in subterms(condition.body) if node.head == "integer"}


def _denies(condition: Given, definition: Given) -> bool:
    """As "if i ≠ j" ends an earlier "if i = j"."""
    return condition.name is None and definition.touches(condition.body) and definition.applied(condition.body) == ZERO
