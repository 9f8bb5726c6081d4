"""Definitions that notation itself supplies: a dot for a total, a bar for a mean, and the end of an open sum."""

import math
import re
from collections.abc import Iterator, Sequence

from dirderive.proofreading.domain import may_be_size, open_sizes
from dirderive.proofreading.givens import Given
from dirderive.proofreading.spelling import typed
from dirderive.reading.latex.names import open_size
from dirderive.terms.build import subterms, variables
from dirderive.terms.nodes import ONE, Big, Loop, Num, Term, Var, big, fresh

_USUAL_ENDS = {"i": "InNmMK", "j": "JnNmMKk", "w": "WV", "v": "VW", "t": "TV"}
_DOT = "\\cdot "


def by_convention(sides: Sequence[Term]) -> list[Given]:
    names = [name for side in sides for name in variables(side)]
    loops = [node for side in sides for node in subterms(side) if isinstance(node, Big)]
    found = {name.key: body for name in names if (body := _total(name, names) or _mean(name, loops))}
    return [Given(name, body, f"{typed(name)} = {typed(body)}", stipulated=True) for name, body in found.values()]


def is_over_another_range(convention: Given, stated: Sequence[Given]) -> bool:
    """Once the text has made x̄ the mean of n values, it is not the mean of the m in some other sum."""
    nearest = next((given for given in stated if given.name == convention.name), None)
    if nearest is None:
        return False
    own, other = _stated_ends(convention.body), _stated_ends(nearest.body)
    return bool(own and other) and own.isdisjoint(other)


def _stated_ends(term: Term) -> set[str]:
    """Authors often switch between n and N, so they count as one."""
    ends = (node.loop.high for node in subterms(term) if isinstance(node, Big))
    return {end.name.lower() for end in ends if isinstance(end, Var) and not open_sizes([end])}


def dots_as_averages(sides: Sequence[Term]) -> list[Given]:
    """The other meaning of a dot."""
    totals = (given for given in by_convention(sides) if given.name and _DOT in given.name.name)
    return [given._replace(body=given.body / math.prod(open_sizes([given.body]), start=ONE)) for given in totals]


def _total(dotted: Var, names: list[Var]) -> tuple[Var, Term] | None:
    """n_{k·} is the sum of n_{kv} over v, if the step has such an array."""
    marks = re.findall(r"#|\\cdot ", dotted.name)
    if _DOT not in marks:
        return None
    full = re.sub(r"#(?=#)", "#,", dotted.name.replace(_DOT, "#"))
    full = re.sub(r"_\{[#,]*\}$", "", full)
    entry = next((name for name in names if name.name == full and len(name.index) == len(marks)), None)
    if entry is None:
        return None
    taken = {"#"}
    letters = []
    for subscript in entry.index:
        letters.append(fresh(subscript.name if isinstance(subscript, Var) else "j", taken))
        taken.add(letters[-1].name)
    body: Term = Var(full, tuple(letters))
    for letter, mark in zip(letters, marks, strict=True):
        body = big("sum", body, Loop(letter, ONE, open_size(letter))) if mark == _DOT else body
    return Var(dotted.name, tuple(letter for letter, mark in zip(letters, marks, strict=True) if mark == "#")), body


def _mean(barred: Var, loops: list[Big]) -> tuple[Var, Term] | None:
    """x̄ or x̄ₙ is the mean of the x_i, if the step runs over them from 1 to n."""
    for node in loops if barred.name.startswith("bar ") else ():
        entry = Var(barred.name.removeprefix("bar "), (node.loop.index,))
        runs_over_all = node.loop.low == ONE and barred.index in ((), (node.loop.high,))
        has_a_size = isinstance(node.loop.high, Var | Num) and not open_sizes([node.loop.high])
        if runs_over_all and has_a_size and entry in variables(node.body):
            return barred, big("sum", entry, node.loop) / node.loop.high
    return None


def runs_to(size: Var, end: Term) -> Given:
    """That a sum without bounds ends here."""
    return Given(size, end, f"{size.name.strip('|')} runs to {typed(end)}")


def size_guesses(left: Term, right: Term) -> Iterator[tuple[Given, bool]]:
    """Names that may end a sum without bounds, each with whether the author plainly means it.

    That is so for the capital of the sum's letter, and for the other ends that the letter usually has.
    """
    names = {v: None for term in (left, right) for v in variables(term) if v.key in term.free}
    letters = [name for name in names if not name.index and len(name.name) == 1 and may_be_size(name)]
    for size in open_sizes([left, right])[:2]:
        index = size.name.strip("|")
        for name in sorted(letters, key=lambda name: name.name != index.upper())[:4]:
            is_plain = name.name in _USUAL_ENDS.get(index, index.upper())
            yield runs_to(size, name), is_plain
