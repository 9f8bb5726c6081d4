"""Which entries a model's arrays have at given sizes, and those entries as nested lists."""

from collections.abc import Iterable, Iterator
from typing import Any

from dirderive.checking.defined import iterate
from dirderive.model.graph import Draw, Model, Prior
from dirderive.numeric.evaluate import Entries, Index, World, compiled
from dirderive.terms.build import variables
from dirderive.terms.nodes import ONE, Loop, Term, Var, substitute

Use = tuple[tuple[Term, ...], tuple[Loop, ...]]  # subscripts, and the loops that they run over


def uses(model: Model) -> dict[str, list[Use]]:
    """For each array, subscripts that between them reach every entry. Sizes come before what they shape."""
    found: dict[str, list[Use]] = {}
    for line in model.statements:
        for place, loop in enumerate(line.loops):
            _collect(model, found, loop[1:], line.loops[:place])
    for line in model.statements:
        if isinstance(line, Prior):
            _collect(model, found, line.label[1:] if line.label else (), line.loops)
        elif isinstance(line, Draw):
            _collect(model, found, (line.low, line.high or ONE), line.loops)
    for name, lines in model.arrays.items():
        found[name] = [(line.entry.index, line.loops) for line in lines]
    for line in model.statements:
        if isinstance(line, Prior):
            _collect(model, found, line.hyperparameters, (*line.loops, *([line.label] if line.label else [])))
        elif isinstance(line, Draw) and line.known and isinstance(line.source, Var) and line.family == "Categorical":
            label = Loop(Var("#"), ONE, line.high or ONE)
            _collect(model, found, [Var(line.source.name, (*line.source.index, label.index))], (*line.loops, label))
        elif isinstance(line, Draw):
            _collect(model, found, (line.source, line.exposure), line.loops)
    return found


def prior_use(prior: Prior) -> Use:
    return prior.parameter.index, (*prior.loops, *([prior.label] if prior.label else []))


def _collect(model: Model, found: dict[str, list[Use]], terms: Iterable[Term], loops: tuple[Loop, ...]) -> None:
    for entry in (variable for term in terms for variable in variables(term)[::-1]):
        if entry.index and entry.key in model.inputs:
            # A subscript that is itself data stands for every value that it could take.
            data = [v for part in entry.index for v in variables(part) if v.name in model.arrays]
            spans = {v: Loop(Var(f"#{n}"), *(e or ONE for e in model.values_of(v))) for n, v in enumerate(data)}
            index = tuple(substitute(part, {v: loop.index for v, loop in spans.items()}) for part in entry.index)
            needed = set().union(*(part.free for part in index))
            kept: list[Loop] = []
            for loop in reversed((*loops, *spans.values())):
                if loop.index.name in needed:
                    kept.insert(0, loop)
                    needed |= loop.low.free | loop.high.free
            found.setdefault(entry.name, []).append((index, tuple(kept)))


def cells(world: World, array: list[Use], prefixes: bool = False) -> Iterator[Index]:
    """Every index of an array; with `prefixes`, also those of its rows, even of empty ones."""
    for index, loops in array:
        for depth in range(len(loops) + 1) if prefixes else [len(loops)]:
            later = {loop.index.name for loop in loops[depth:]}
            known = next((place for place, part in enumerate(index) if part.free & later), len(index))
            scratch, subscripts = world.but({}), [compiled(part) for part in index[:known]]
            for _ in iterate(scratch, loops[:depth]):
                yield tuple([subscript(scratch) for subscript in subscripts])


def tree(world: World, array: list[Use]) -> dict[Index, list[Any]]:
    """For each row of an array, its next subscripts in order."""
    children: dict[Index, set[Any]] = {(): set()}
    for index in cells(world, array, prefixes=True):
        for depth in range(len(index)):
            children.setdefault(index[:depth], set()).add(index[depth])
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
