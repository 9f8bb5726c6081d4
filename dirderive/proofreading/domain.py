"""The values that a document's names are meant to take, where it does not say."""

from collections.abc import Iterator, Sequence

from dirderive.model.graph import placeholders
from dirderive.reading.latex.names import stem
from dirderive.reading.problem import Problem, lift_conditions, pose
from dirderive.terms.build import le, lt, subterms, variables, whole
from dirderive.terms.conditions import Each, Fact
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import ZERO, Big, Integral, Loop, Num, Term, Var, substitute

_COUNTS = frozenset("i j k l m n I J K L M N V D W".split())


def natural_problem(terms: Sequence[Term], conditions: Sequence[Term]) -> Problem:
    """Names are positive, the usual letters for counts are integers, and gamma arguments are positive."""
    stated = list(lift_conditions(conditions, terms))
    bounds = (variables(c) for c in conditions if c.head in ("lt", "le"))
    bounded = {name.key for name, *others in filter(None, bounds) if set(others) <= set(name.index)}
    nodes = [node for term in terms for node in subterms(term)]
    tested = {
        side.key
        for n in nodes
        if n.head in ("eq", "lt") and ZERO in n.parts
        for side in n.parts
        if isinstance(side, Var)
    }
    counted = {v.key for node in nodes if node.head == "factorial" for v in variables(node) if len(stem(v.name)) == 1}
    counted |= {side.key for node in nodes if node.head == "eq" for side in node.parts if isinstance(side, Var)}
    counted |= {i.key for node in nodes if isinstance(node, Var) for i in node.index if isinstance(i, Var)}
    facts: list[Fact] = []
    for name in {
        placeholders(v.name, len(v.index)): None for term in terms for v in variables(term) if v.key in term.free
    }:
        integer = stem(name.name) in _COUNTS or name.key in counted | tested or name.name[0] == "|"
        own = [whole(name)] * integer
        own += [(le if name.key in tested else lt)(0, name)] * (name.key not in bounded and name.name not in bounded)
        facts += [Each(name, condition) if name.index else condition for condition in own]
    bound = {node.loop.index.name for node in nodes if isinstance(node, Big)}
    bound |= {node.variable.key for node in nodes if isinstance(node, Integral)}
    known = Facts([*stated, *facts, *_within_open_sizes(terms)])
    for node in nodes:
        wanted = {"gamma": lambda x: lt(0, x), "factorial": lambda x: le(0, x)}.get(node.head)
        condition = (
            le(node.loop.low, node.loop.high + int(node.loop.low != ZERO))
            if isinstance(node, Big)
            else wanted(node.parts[0])
            if wanted
            else None
        )
        condition = le(node.parts[1], node.parts[0]) if node.head == "binomial" else condition
        if (
            condition
            and condition.free
            and not condition.free & bound
            and not known.holds(condition)
            and known.possible(condition)
        ):
            known = known.given(condition)
    return pose(terms, stated, known, {})


def open_sizes(terms: Sequence[Term]) -> list[Var]:
    return [Var(key) for key in sorted({key for term in terms for key in term.free}) if key[0] == "|"]


def _is_open(loop: Loop) -> bool:
    return isinstance(loop.high, Var) and loop.high.name[0] == "|"


def _ties(node: Big) -> set[object]:
    """The loop's letter, and each array and place that it runs over."""
    entries = variables(node.body)
    return {node.loop.index, *((v.name, n) for v in entries for n, i in enumerate(v.index) if i == node.loop.index)}


def may_be_size(term: Term) -> bool:
    """Whether a bound may end a whole range. One like k or K − 1 ends a part of it."""
    return isinstance(term, Num) or (isinstance(term, Var) and term.name not in ("i", "j", "k", "l", "t"))


def shared_sizes(terms: Sequence[Term], elsewhere: Sequence[Term] = ()) -> dict[Var, Term]:
    """A loop without bounds takes those of the loops with its letter or over its array, if they agree."""
    loops = [node for term in (*terms, *elsewhere) for node in subterms(term) if isinstance(node, Big)]
    indices = {node.loop.index.name for node in loops}
    own = open_sizes(terms)
    sizes: dict[Var, Term] = {}
    for node in loops:
        if not isinstance(size := node.loop.high, Var) or size not in own or size in sizes:
            continue
        related = [other.loop for other in loops if _ties(other) & _ties(node) and other.loop.low == Num(1)]
        closed = {loop.high for loop in related if not _is_open(loop) and not loop.high.free & indices}
        if len(closed) == 1 and may_be_size(high := closed.pop()):
            sizes[size] = high
        elif first := next((loop.high for loop in related if _is_open(loop)), None):
            sizes[size] = substitute(first, sizes)
    return {size: high for size, high in sizes.items() if size != high}


def _within_open_sizes(terms: Sequence[Term]) -> Iterator[Term]:
    """A free subscript of an array lies in the range of a sum over all of it."""
    entries = [v for term in terms for v in variables(term) if v.free <= term.free]
    for node in (node for term in terms for node in subterms(term)):
        if isinstance(node, Big) and _is_open(node.loop):
            ties = _ties(node)
            subscripts = (i for v in entries for n, i in enumerate(v.index) if (v.name, n) in ties)
            yield from (le(i, node.loop.high) for i in subscripts if i != node.loop.index)
