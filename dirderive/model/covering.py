"""One set of loops for an array that is written on several lines."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dirderive.errors import Place, Unsupported
from dirderive.terms.build import le
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import Loop, Term, Var, fresh, substitute, summands


class Shape(NamedTuple):
    """The entries that one line defines."""

    entry: Var
    loops: tuple[Loop, ...]
    place: Place


def covering_loops(lines: Sequence[Shape], facts: Facts, names: Iterable[str]) -> tuple[Loop, ...]:
    """For each subscript, a loop from the least value that any line gives it to the greatest.

    A new index gets a letter that is not among the names.
    """
    widest, taken = max(lines, key=lambda line: len(line.loops)), set(names)
    loops: list[Loop] = []
    for place, subscript in enumerate(widest.entry.index):
        unused = [lp.index for lp in widest.loops if all(lp.index != other.index for other in loops)]
        own = [index for index in unused if index.name in subscript.free]
        index = own[0] if own else fresh("klmn"[place % 4], taken)
        taken.add(index.name)
        lows, highs = zip(*(_ends(line, place, loops) for line in lines), strict=True)
        low = next((low for low in lows if all(facts.holds(le(low, other)) for other in lows)), None)
        high = next((high for high in highs if all(facts.holds(le(other, high)) for other in highs)), None)
        if low is None or high is None:
            raise Unsupported(f"cannot tell which rows '{widest.entry.name}' has in all", lines[-1].place)
        loops.append(Loop(index, low, high))
        facts = facts.inside(loops[-1])
    return tuple(loops)


def _ends(line: Shape, place: int, earlier: Sequence[Loop]) -> tuple[Term, Term]:
    """The least and the greatest value of one subscript, in terms of the indices of the earlier ones."""
    own = {loop.index: loop for loop in line.loops}
    pairs = zip(line.entry.index[:place][::-1], earlier[::-1], strict=True)
    renamed: dict[Term, Term] = {subscript: loop.index for subscript, loop in pairs if subscript in own}
    low = high = subscript = line.entry.index[place]
    for index, first, last in line.loops:
        if index.name in subscript.free and index not in renamed:
            ends = (first, last) if summands(subscript).get(index, 0) > 0 else (last, first)
            low, high = (substitute(subscript, {index: end}) for end in ends)
    if {index.name for index in own if index not in renamed} & (low.free | high.free):
        raise Unsupported(f"write the loops of {line.entry} in the order of its subscripts", line.place)
    return substitute(low, renamed), substitute(high, renamed)
