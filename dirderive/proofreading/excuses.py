"""Reasons why a step that fails as an identity may be right all the same. Each makes it unknown, never true."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from dirderive.errors import Error
from dirderive.kernel.chain import EQUAL, PROPORTIONAL, TENDS, Chain
from dirderive.proofreading.context import Context, Given
from dirderive.proofreading.domain import natural_problem
from dirderive.reading.latex.names import GREEK, as_typed, stem
from dirderive.rendering.boxes import Box
from dirderive.rendering.notation import Notation
from dirderive.rendering.printer import Printer
from dirderive.rules.cost import cost
from dirderive.rules.loops import pull_constants, split
from dirderive.strategies.simplify import simplify
from dirderive.terms.algebra import factor, irreducible_powers
from dirderive.terms.build import GAMMA_FAMILY, eq, exp, linear_in, subterms, variables
from dirderive.terms.nodes import INFINITY, ONE, ZERO, Add, Big, Mul, Num, Term, Var, bits

if TYPE_CHECKING:
    from dirderive.proofreading.judging import TypedStep

NEW_NAME = "new here"
_SUBSTANTIAL = GAMMA_FAMILY | {"integral", "limit", "prod", "sum", "loggamma"}


class _AsTyped(Notation):
    def name(self, name: str, index: list[Box], bold: bool = False) -> Box:
        size = name[0] == "|"  # of a loop without bounds
        tex = rf"\max {name.strip('|')}" if size else as_typed(name, [box.tex for box in index])
        return Box(tex, tex, len(tex))


def typed(term: Term) -> str:
    """A term in LaTeX, in the document's own names."""
    printer = Printer(_AsTyped())
    return printer.condition(term).tex if term.head == "eq" else printer(term).tex


def _names(term: Term) -> dict[object, Var]:
    """Each free name. α₀ or a₁ counts as a name of its own, unless a sum or product runs over its array."""
    entries = [v for v in variables(term) if v.key in term.free and v.name[0] != "|"]
    return {v if v.index and not any(i.free for i in v.index) else (v.key, len(v.index)): v for v in entries}


def _absent(names: dict[object, Var], others: dict[object, Var]) -> list[Var]:
    return [
        v for key, v in names.items() if key not in others and (ZERO in v.index or (v.key, len(v.index)) not in others)
    ]


def excuse(
    step: TypedStep,
    sides: Sequence[Term],
    stated: Sequence[Given],
    context: Context,
    holds: Callable[[TypedStep, list[Given]], bool],
) -> str:
    """`sides` are the step's own, with the definitions that link them put in."""
    left, right = map(_names, sides)
    new, gone = _absent(right, left), _absent(left, right)
    if new := [v for v in new if v.key not in step.right.free & {g.name.key for g in stated if g.name and g.body.free}]:
        subject = f"{', '.join(map(typed, new))} {'are' if new[1:] else 'is'}"
        return f"it fails as it stands, but {subject} {NEW_NAME}; declare it, as in: assume: {typed(new[0])} = …"
    if step.relation == PROPORTIONAL and not any(
        v.name in (n.name for n in (*left.values(), *right.values())) for v in step.varying
    ):
        return "the head of the chain does not say what this is proportional in"
    if doubt := _notation_doubt(step):
        return f"it fails as it was read, but {doubt}"
    if step.parameters and holds(replace(step, varying=step.parameters), []):
        return f"it holds only as a likelihood, in {', '.join(map(typed, step.parameters))}"
    if step.relation == PROPORTIONAL and "log" in step.left.heads:
        if holds(replace(step, left=exp(step.left), right=exp(step.right)), []):
            return "the sides differ by an added constant, not by a factor"
    if step.relation == EQUAL and left and "limit" not in step.left.heads:
        elementary = not step.left.heads & _SUBSTANTIAL and not step.right.heads & _SUBSTANTIAL
        monomial = (
            step.opening and step.left.heads <= {"var", "mul"} and bool(_absent(*map(_names, step.sides)) or step.alone)
        )
        imposed = step.right in (ZERO, ONE) or (step.alone and (not right or (elementary and gone)))
        if monomial or imposed or (step.alone and any(_rearranges(step, *other) for other in step.neighbours())):
            return "it is no identity, but may be an equation that is imposed or is being solved"
    if lost := [v for v in gone if v.key not in step.left.free]:
        return f"it fails under the definitions given, which may be meant at particular values of {typed(lost[0])}"
    for name in (v for v in left.values() if stem(v.name) not in GREEK and ONE - v in subterms(sides[0])):
        if all(holds(step, [Given(name, value, "")]) for value in (ZERO, ONE)):
            return f"it holds if {typed(name)} is 0 or 1, which is not stated"
    for name in gone if step.relation == EQUAL else ():
        if name.key in context.limits and holds(replace(step, relation=TENDS, towards=(name, INFINITY)), []):
            return rf"it holds only in the limit {typed(name)} \to \infty; write it with \to"
    for values in _special_cases(gone) if step.relation == EQUAL else ():
        if holds(step, values):
            text = "; ".join(given.text for given in values)
            return f"it holds in the special case {text}, which is not stated; declare it: assume: {text}"
    for guess in islice(_guesses(sides, gone, stated), 30):
        if holds(step, [guess]):
            return f"it holds if {guess.text}, which is not stated; declare it: assume: {guess.text}"
    return ""


def _notation_doubt(step: TypedStep) -> str:
    """A convention that gives a name another meaning than that of a real number."""
    names = [name for side in step.sides for name in variables(side)]
    i = Var("i")
    if not any(i in name.index for name in names) and "i" in step.left.free | step.right.free:
        if any(
            isinstance(n, Mul) and n.factors.get(i) == ONE and len(n.factors) > 1
            for s in step.sides
            for n in subterms(s)
        ):
            return "i may be the imaginary unit"
    for name in names:
        if name.name.startswith("bar ") and not name.index and any(v.key == name.name[4:] + "[]" for v in names):
            return f"{typed(name)} may be an average"
    numbers = [step.right, *(n.parts[0] for n in subterms(step.right) if n.head in GAMMA_FAMILY)]
    if step.left.free and any(
        isinstance(n, Num) and bits(n.value) > 2 and n not in subterms(step.left) for n in numbers
    ):
        return "numbers may have been put in for its names"
    return ""


def _rearranges(step: TypedStep, left: Term, right: Term) -> bool:
    """Whether the step is another equation times some factor, as when one is solved line by line."""
    own, other = step.left - step.right, left - right
    if (
        step.sides == (left, right)
        or not own.free & other.free
        or cost(own) + cost(other) > 800
        or "integral" in own.heads | other.heads
    ):
        return False
    facts = natural_problem([own, other], []).facts
    with suppress(Error, ZeroDivisionError):
        own, other = (factor(pull_constants(split(side, facts), facts)) for side in (own, other))
        own, other = (simplify(Chain(side, facts)).term for side in (own, other))
        sums = [
            {base for base in irreducible_powers(side)[1] if isinstance(base, Add) and not facts.nonzero(base)}
            for side in (own, other)
        ]
        return any(irreducible_powers(own)[1][base] == ONE for base in sums[0] & sums[1])
    return False


def _special_cases(gone: list[Var]) -> Iterator[list[Given]]:
    """Cases that authors state in words: a cluster that is empty, and a prior that is flat."""
    counts = [name for name in gone if name.index and stem(name.name) in "nmNM"]
    hyperparameters = [name for name in gone if stem(name.name) in ("a", "b", "alpha", "beta")]
    for names, value in ((counts, ZERO), (hyperparameters * (len(hyperparameters) > 1), ONE)):
        if names:
            yield [Given(name, value, f"{typed(name)} = {value}") for name in names]


def _guesses(sides: Sequence[Term], gone: list[Var], stated: Sequence[Given]) -> Iterator[Given]:
    """Definitions that an author might have left unsaid: of a total, or of a name that the step gets rid of."""
    nodes = [[node for node in subterms(side) if node.free <= side.free] for side in sides]
    explained = {key for given in stated if "sum" in given.body.heads for key in given.body.free}
    # A simplex integral sums the arrays that it multiplies over.
    heads = [("sum", "prod") if "integral" in side.heads else ("sum",) for side in sides]
    loops = [
        [n for n in subterms(side) if isinstance(n, Big) and n.head in own]
        for side, own in zip(sides, heads, strict=True)
    ]
    totals = [
        {
            Big("sum", v, n.loop)
            for n in found
            for v in variables(n.body)
            if n.loop.index in v.index and (v.free | n.loop.high.free) - {n.loop.index.name} <= side.free
        }
        for side, found in zip(sides, loops, strict=True)
    ]
    for total in sorted(totals[0] ^ totals[1], key=repr):
        assert isinstance(total, Big)
        if isinstance(total.body, Var) and total.body.key not in explained:
            yield Given(None, eq(total, 1), f"{typed(total)} = 1")
            for name in {
                v: None
                for side in sides
                for v in variables(side)
                if v.free <= side.free and (v.key not in total.free or ZERO in v.index)
            }:
                yield from (Given(name, total + extra, f"{typed(name)} = {typed(total + extra)}") for extra in (0, 1))
    sums = [[node for node in found if isinstance(node, Add | Big)] for found in nodes]
    for name in gone[:3]:
        for twin in _names(sides[1]).values():  # n_k and n_{k,−i} differ by the one draw
            if twin.key != name.key and stem(twin.name) == stem(name.name):
                yield from (Given(name, twin + one, f"{typed(name)} = {typed(twin + one)}") for one in (1, -1))
        for own in (name, *(node for node in sums[0] if name in node.parts)):
            line = linear_in(own, name)
            for other in sums[1] if line and isinstance(line[0], Num) and line[0] != ZERO else ():
                body = (other - line[1]) / line[0] if line else other
                if body.free and isinstance(body, Add | Big):
                    yield Given(name, body, f"{typed(name)} = {typed(body)}")
