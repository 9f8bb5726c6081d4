"""Which entries a model's arrays have at given sizes, and those entries as nested lists."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from dirderive.checking.defined import iterate
from dirderive.families import domains
from dirderive.model.graph import Model
from dirderive.model.variable import Variable
from dirderive.numeric.evaluate import Entries, Index, World, compiled
from dirderive.terms.build import variables
from dirderive.terms.matrices import row_of
from dirderive.terms.nodes import ONE, Loop, Term, Var, substitute

_INPUT_DOMAINS = {"distribution": domains.SIMPLEX, "definite": domains.DEFINITE, "real": domains.REAL}


class Use(NamedTuple):
    """Subscripts, the loops that they run over, and the conditions on those loops."""

    subscripts: tuple[Term, ...]
    loops: tuple[Loop, ...]
    where: tuple[Term, ...] = ()


def uses(model: Model) -> dict[str, list[Use]]:
    """For each array, subscripts that between them reach every entry. Sizes come before what they shape."""
    found: dict[str, list[Use]] = {}
    for line in model.statements:
        for place, loop in enumerate(line.loops):
            _collect(model, found, loop[1:], line.loops[:place])
    for line in model.statements:
        counts = [a for p, a in zip(line.family.parameters, line.arguments, strict=True) if p.domain.is_whole]
        _collect(model, found, (*counts, *(line.label[1:] if line.label else ())), line.loops)
    guarding = {name.name for line in model.statements for condition in line.guard for name in variables(condition)}
    for name in sorted(model.arrays, key=lambda name: name not in guarding):
        found[name] = [use_of(line) for line in model.arrays[name]]
    for line in model.statements:
        fixed = tuple(condition for condition in line.conditions if not model.is_random(condition))
        _collect(model, found, line.arguments, line.loops, fixed)
    return found


def domain_of(model: Model, name: str) -> domains.Domain:
    """Of an array. What a size or a probability needs beyond this is among the model's conditions."""
    if name in model.lines:
        return model.lines[name][0].family.support
    return _INPUT_DOMAINS.get(model.inputs[name + "[]"], domains.NONNEGATIVE)


def use_of(line: Variable) -> Use:
    """The numbers that the line defines."""
    return Use(line.cell.index, (*line.loops, *line.value_axes), line.guard)


def _collect(
    model: Model,
    found: dict[str, list[Use]],
    terms: Iterable[Term],
    loops: tuple[Loop, ...],
    where: tuple[Term, ...] = (),
) -> None:
    terms = list(terms)
    known = {key.removesuffix("[]") for term in terms for key in term.free}
    for entry in (variable for term in terms for variable in variables(term)[::-1]):
        is_summed = any(name.name not in known for name in variables(entry))  # another line has these entries
        if entry.index and entry.key in model.inputs and not is_summed:
            # A subscript that is itself data stands for every value that it could take.
            data = [v for part in entry.index for v in variables(part) if v.name in model.arrays]
            spans = {v: Loop(Var(f"#{n}"), *(e or ONE for e in model.values_of(v))) for n, v in enumerate(data)}
            ranges = [
                Loop(Var(f"#range{n}"), *part.parts) for n, part in enumerate(entry.index) if part.head == "range"
            ]
            index = (*row_of(entry).index, *(loop.index for loop in ranges))
            index = tuple(substitute(part, {v: loop.index for v, loop in spans.items()}) for part in index)
            needed = set().union(*(part.free for part in index))
            kept: list[Loop] = []
            for loop in reversed((*loops, *spans.values(), *ranges)):
                if loop.index.name in needed:
                    kept.insert(0, loop)
                    needed |= loop.low.free | loop.high.free
            dropped = {entry.key, *(loop.index.name for loop in loops if loop not in kept)}
            use = Use(index, tuple(kept), tuple(condition for condition in where if not condition.free & dropped))
            if use not in found.setdefault(entry.name, []):
                found[entry.name].append(use)


def cells(world: World, array: list[Use], prefixes: bool = False) -> Iterator[Index]:
    """Every index of an array; with `prefixes`, also those of its rows, even of empty ones."""
    for index, loops, where in array:
        for depth in range(len(loops) + 1) if prefixes else [len(loops)]:
            later = {loop.index.name for loop in loops[depth:]}
            known = next((place for place, part in enumerate(index) if part.free & later), len(index))
            scratch, subscripts = world.but({}), [compiled(part) for part in index[:known]]
            for _ in iterate(scratch, loops[:depth]):
                if depth < len(loops) or all(map(scratch, where)):
                    yield tuple([subscript(scratch) for subscript in subscripts])


def _rows_of(use: Use) -> Use | None:
    """If the last subscript is simply the last loop's index, each row can be listed at once."""
    subscripts, loops, where = use
    if (
        where
        or not loops
        or subscripts[-1:] != (loops[-1].index,)
        or any(loops[-1].index.name in part.free for part in subscripts[:-1])
    ):
        return None
    return Use(subscripts[:-1], loops[:-1])


def tree(world: World, array: list[Use]) -> dict[Index, list[Any]]:
    """For each row of an array, its next subscripts in order."""
    children: dict[Index, Any] = {(): set()}
    for index in cells(world, [_rows_of(use) or use for use in array], prefixes=True):
        for depth in range(len(index)):
            children.setdefault(index[:depth], set()).add(index[depth])
    for use in filter(_rows_of, array):
        inside, (_, low, high) = world.but({}), use.loops[-1]
        for _ in iterate(inside, use.loops[:-1]):
            if values := inside.span(inside(low), inside(high)):
                row = tuple(map(inside, use.subscripts[:-1]))
                children[row] = {*children[row], *values} if row in children else values
    return {prefix: sorted(values) for prefix, values in children.items()}


def as_lists(entries: Entries, world: World, array: list[Use]) -> Any:
    """Nested lists in which entry i is at place i, with None where the model defines none."""
    rows, rank = tree(world, array), len(array[0][0])

    def build(prefix: Index) -> Any:
        if len(prefix) == rank:
            return entries.get(prefix)
        subscripts = rows.get(prefix, [])
        return [build((*prefix, i)) for i in range(min([1, *subscripts]), max([0, *subscripts]) + 1)]

    return build(())
