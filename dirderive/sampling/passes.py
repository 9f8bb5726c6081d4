"""The part of a pass that one position has, and the code that adds passes to their tables."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from dirderive.algebra.passes import Pass, solved
from dirderive.sampling.function import Function
from dirderive.terms.build import eq
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import ZERO, Term, Var


def exclusions(one: Pass, position: Sequence[Term]) -> list[Term]:
    """The conditions that a draw is not at the position."""
    names = {key for index in position for key in index.free}
    return [c for c in one.where if c.head in ("ne", "differ") and c.free & names]


def left_out(one: Pass, position: Sequence[Term], facts: Facts) -> Iterator[Pass]:
    """The terms that the pass leaves out at a position: one pass for each set of its exclusions that fail."""
    tests = exclusions(one, position)
    for fails in product((True, False), repeat=len(tests)):
        failing = [test for test, fail in zip(tests, fails, strict=True) if fail]
        pairs = [pair for test in failing for pair in zip(test.parts[::2], test.parts[1::2], strict=True)]
        where = (*(eq(a, b) for a, b in pairs), *(c for c in one.where if c not in failing))
        if failing and (found := solved(one._replace(where=where), facts)):
            yield with_entries_named(found, position)


def with_entries_named(one: Pass, position: Sequence[Term]) -> Pass:
    """Where u[e] = i, the entry z[u[e]] is z[i]."""
    for test in (condition for condition in one.where if condition.head == "eq"):
        entry, index = sorted(test.parts, key=lambda side: side in position)
        if index in position and isinstance(entry, Var) and entry.index:
            moved = one.setting({entry: index})
            one = moved._replace(
                where=tuple(old if old == test else new for old, new in zip(one.where, moved.where, strict=True))
            )
    return one


def write_passes(
    code: Function, passes: Iterable[tuple[str, Pass]], sign: str = "+=", listed: Sequence[str] = ()
) -> None:
    """Add each pass to the table of that name. Passes with the same loops share them."""
    alike: dict[tuple[object, ...], list[tuple[str, Pass]]] = {}
    for name, one in passes:
        alike.setdefault((one.loops, one.where), []).append((name, one))
    for members in alike.values():
        loops, renamed = code.apart(members[0][1].loops)
        moved = [(name, one._replace(loops=()).setting(renamed)) for name, one in members]
        writes = [Var(name, one.cell).key for name, one in moved] + [
            name + end for name in listed for end in ("_list[]", "_has[]")
        ]
        with code.loops(loops, moved[0][1].where, writes):
            for name, one in moved:
                if name in listed:
                    _write_listing(code, name, one.cell[0])
                code.write(Var(name, one.cell), code(one.weight), sign)


def _write_listing(code: Function, name: str, cell: Term) -> None:
    """The list's first entry is its length."""
    length, is_listed = Var(name + "_list", (ZERO,)), Var(name + "_has", (cell,))
    with code.where(eq(is_listed, 0)):
        code.write(is_listed, "1")
        code.write(length, "1", "+=")
        code.write(Var(name + "_list", (length,)), code(cell))
