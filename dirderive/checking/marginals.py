"""The probability of a data set, with the priors integrated out, from the families' textbook descriptions alone.

Each draw is filed under the first row of a prior that it depends on. A row is then integrated out by its family's
one-step predictive where there is one, as in Pólya's urn, and otherwise numerically, with the rows below it inside.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dirderive.checking.defined import iterate
from dirderive.checking.laws import density_of, parameters_of, value_of
from dirderive.model.graph import Model
from dirderive.model.variable import Variable
from dirderive.numeric.evaluate import Index, World
from dirderive.numeric.exact import Undecided, Undefined, Value, product
from dirderive.numeric.integrals import symbolic_integral
from dirderive.numeric.probing import probed_integral
from dirderive.terms.nodes import Var

Row = tuple[str, Index]
Known = dict[object, Value]  # costly integrals, kept for other data sets that differ only in their labels


class Draw(NamedTuple):
    """A line, at some values of its loops."""

    line: Variable
    scope: dict[str, Value]

    def density(self, world: World) -> Value:
        return density_of(self.line, world.but(self.scope))

    def entry(self, world: World) -> Row:
        return self.line.name, tuple(map(world.but(self.scope), self.line.entry.index))


@dataclass
class Bucket:
    """What depends on one row: draws, and rows that are integrated out before it. `above` are those that come after."""

    prior: Draw
    draws: list[Draw] = field(default_factory=list)
    below: list[Row] = field(default_factory=list)
    above: set[Row] = field(default_factory=set)


def draws_of(model: Model, lines: Iterable[Variable], world: World, only_readable: bool = False) -> Iterator[Draw]:
    """With `only_readable`, those that involve an entry which the world lacks are left out."""
    for line in lines:
        inside, indices = world.but({}), [loop.index.name for loop in line.loops]
        labels = _labels_read(model, line) if only_readable else []
        for _ in iterate(inside, line.loops):
            if all(map(inside, line.guard)) and _can_read(labels, inside) and all(map(inside, line.when)):
                yield Draw(line, {index: inside.scalars[index] for index in indices})


def _labels_read(model: Model, line: Variable) -> list[Var]:
    return [entry for entry in line.reads if model.is_finite(entry.name)]


def _can_read(entries: list[Var], world: World) -> bool:
    try:
        for entry in entries:
            world(entry)
    except Undefined:
        return False
    return True


def _row(model: Model, entry: Var) -> Var:
    return Var(entry.name, entry.index[: len(model.priors[entry.name].entry.index)])


def prior_at(prior: Variable, index: Index) -> Draw:
    return Draw(prior, dict(zip(map(repr, prior.entry.index), index, strict=True)))


class Evidence:
    """Some draws, sorted under the rows that they depend on. The `fixed` rows keep the values that the world gives."""

    def __init__(self, model: Model, world: World, draws: Iterable[Draw], fixed: Collection[Row] = ()) -> None:
        self._model, self._world, self._fixed = model, world, fixed
        self._order = {prior.name: place for place, prior in enumerate(p for group in model.groups for p in group)}
        self._sources = {id(line): [_row(model, source) for source in model.sources(line)] for line in model.statements}
        self._buckets: dict[Row, Bucket] = {}
        self._plain: list[Draw] = []
        self._roots: list[Row] = []
        for draw in draws:
            self._file(draw)
        for name in self._order:
            for row in [row for row in self._buckets if row[0] == name]:
                self._pass_up(row)

    def _rows_of(self, draw: Draw) -> set[Row]:
        inside = self._world.but(draw.scope)
        rows = ((source.name, tuple(map(inside, source.index))) for source in self._sources[id(draw.line)])
        return {row for row in rows if row not in self._fixed}

    def _first(self, rows: set[Row]) -> Bucket:
        """The bucket of the row that is integrated out first, which now knows of the others."""
        row = min(rows, key=lambda row: self._order[row[0]])
        if row not in self._buckets:
            prior = prior_at(self._model.priors[row[0]], row[1])
            self._buckets[row] = Bucket(prior, above=self._rows_of(prior))
        self._buckets[row].above |= rows - {row}
        return self._buckets[row]

    def _file(self, draw: Draw) -> None:
        rows = self._rows_of(draw)
        (self._first(rows).draws if rows else self._plain).append(draw)

    def _pass_up(self, row: Row) -> None:
        above = self._buckets[row].above
        if any(name == row[0] for name, _ in above):
            raise Undecided(f"the rows of {row[0]} cannot be integrated out one by one")
        (self._first(above).below if above else self._roots).append(row)

    def total(self, known: Known) -> Value:
        plain = (draw.density(self._world) for draw in self._plain)
        return product((*plain, *(self.marginal(row, self._world, known) for row in self._roots)))

    def marginal(self, row: Row, world: World, known: Known) -> Value:
        """The density of all that depends on the row, at the world's values of the rows above it."""
        if row not in self._buckets:
            return 1
        if self._buckets[row].above or self._has_one_step(row):
            return self._integral(row, world)
        key = (*(world.scalars.get(name) for name in self._model.inputs), self._contents(row))
        if key not in known:
            known[key] = self._integral(row, world)
        return known[key]

    def _contents(self, row: Row) -> tuple[Any, ...]:
        """All that a row's integral depends on and that may change: its draws, and the whole numbers that they read."""
        bucket, model = self._buckets[row], self._model
        draws = []
        for line, scope in (bucket.prior, *bucket.draws):
            draws.append((id(line), *scope.values(), *map(self._world.but(scope), _labels_read(model, line))))
        return (*draws, *map(self._contents, bucket.below))

    def _has_one_step(self, row: Row) -> bool:
        """Whether the row is each draw's first parameter, just as it is."""
        bucket = self._buckets[row]
        prior = bucket.prior.line
        for line in {id(draw.line): draw.line for draw in bucket.draws}.values():
            first, *others = line.arguments
            is_bare = isinstance(first, Var) and first.name == prior.name and not (line.spelling and not others)
            if not is_bare or prior.family.name not in line.family.textbook.one_step:
                return False
            if any(prior.value.key in other.free for other in others):
                return False
        return not bucket.below

    def _integral(self, row: Row, world: World) -> Value:
        bucket = self._buckets[row]
        if self._has_one_step(row):
            return _step_by_step(bucket, world)

        def integrand(value: Any) -> Value:
            inside = world.with_row(*row, value)
            densities = (draw.density(inside) for draw in (bucket.prior, *bucket.draws))
            return product((*densities, *(self._integral(below, inside) for below in bucket.below)))

        line, scope = bucket.prior
        domain, size = line.family.support.name, world.but(scope)(line.label.high) if line.label else 0
        assert isinstance(size, int)
        has_matrices = any(draw.line.label for draw in bucket.draws)
        if domain in ("real", "definite") or (domain == "positive" and (bucket.below or has_matrices)):
            return probed_integral(integrand, domain, size)
        return symbolic_integral(integrand, domain, size)


def _step_by_step(bucket: Bucket, world: World) -> Value:
    prior = bucket.prior.line
    parameters, factors = parameters_of(prior, world.but(bucket.prior.scope)), []
    for line, scope in bucket.draws:
        inside, step = world.but(scope), line.family.textbook.one_step[prior.family.name]
        factors.append(step(parameters, value_of(line, inside), *parameters_of(line, inside, first=1)))
    return product(factors)
