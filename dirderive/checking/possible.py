"""Data of probability 0, under a known value in a switch or a weight of 0: finding it, and mending it."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from dirderive.checking.defined import iterate
from dirderive.checking.supports import some_number
from dirderive.model.graph import Model
from dirderive.model.variable import Variable
from dirderive.numeric.evaluate import Entries, World
from dirderive.numeric.exact import Undefined, Value
from dirderive.numeric.functions import quotient
from dirderive.terms.build import eq, lt
from dirderive.terms.matrices import component, row_of
from dirderive.terms.nodes import Term, Var, big, substitute

_PASSES = 6  # mending one entry may break another that depends on it


class _Demand(NamedTuple):
    """Each draw of the line must meet the condition."""

    line: Variable
    condition: Term


def demands(model: Model) -> Iterator[_Demand]:
    for line in model.draws:
        if line.is_constraint:
            yield _Demand(line, line.distribution.kernel(line.entry))
        if line.is_masked:
            yield _Demand(line, _avoids_zeros(line, line.arguments[0]))
        for row in (row_of(entry) for entry in line.reads[1:] if entry.name in model.lines):
            prior = model.lines[row.name][0]
            if prior.is_masked:
                yield _Demand(line, _avoids_zeros(line, substitute(prior.arguments[0], prior.solved(row.index)[0])))


def _avoids_zeros(line: Variable, weights: Term) -> Term:
    assert line.label
    if not line.family.support.rank:
        return lt(0, component(weights, line.entry))
    label = line.label._replace(index=Var("#value"))
    return eq(big("sum", component(line.value, label.index) * eq(component(weights, label.index), 0), label), 0)


class Possible:
    def __init__(self, model: Model) -> None:
        self._model, self._demands = model, list(demands(model))

    def _broken(self, world: World) -> Iterator[tuple[_Demand, World]]:
        for demand in self._demands:
            inside = world.but({})
            for _ in iterate(inside, demand.line.loops):
                if _fails(demand, inside):
                    yield demand, inside

    def first_impossible(self, world: World) -> str:
        """The entry that has probability 0, or nothing."""
        for (line, _), inside in self._broken(world):
            index = ", ".join(str(inside(subscript)) for subscript in line.entry.index)
            entry = f"{line.name}[{index}]" if index else line.name
            value = "" if line.family.support.rank else f" = {inside(line.entry)}"
            return f"{entry}{value} has probability 0 under line {line.place.line}"
        return ""

    def mend(self, world: World, random: Random) -> None:
        for _ in range(_PASSES):
            is_whole = True
            for demand, inside in self._broken(world):
                is_whole = False
                if demand.line.is_masked:
                    zero_out(demand.line, world)
                elif not demand.line.family.support.rank:
                    self._redraw(demand, world, inside, random)
            if is_whole:
                return
        raise Undefined("this data has probability 0")

    def _redraw(self, demand: _Demand, world: World, inside: World, random: Random) -> None:
        line, condition = demand
        candidates: list[Value]
        if line.high is not None:
            candidates = list(inside.span(1, inside(line.high)))
            random.shuffle(candidates)
        elif condition.head == "eq":
            candidates = [inside(line.arguments[0])]
        else:
            candidates = [some_number(self._model.arrays[line.name][0].family.support, random)]
        for value in candidates:
            if line.entry.index:
                world.arrays[line.name][tuple(map(inside, line.entry.index))] = value
            else:
                world.scalars[line.name] = inside.scalars[line.name] = value
            if inside(condition):
                return


def _fails(demand: _Demand, world: World) -> bool:
    try:
        return all(map(world, demand.line.conditions)) and not world(demand.condition)
    except Undefined:  # it reads the entry that is being resampled
        return False


def zero_out(prior: Variable, world: World) -> None:
    """Take from each of the prior's vectors the values whose weight is 0."""
    assert prior.label
    inside, weight = world.but({}), component(prior.arguments[0], prior.label.index)
    entries = Entries(prior.name, world.arrays[prior.name])
    for _ in iterate(inside, prior.axes):
        if inside(weight) == 0:
            entries[tuple(map(inside, prior.cell.index))] = 0
    masses = entries.row_sums()
    world.arrays[prior.name] = Entries(prior.name, {c: quotient(x, masses[c[:-1]]) for c, x in entries.items()})
