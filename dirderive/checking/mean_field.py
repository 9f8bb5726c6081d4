"""What the statements about a mean-field q come to in one data set, with random values for the parameters of q."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from random import Random
from typing import Any, NamedTuple, cast

from dirderive.checking.averages import Averages
from dirderive.checking.defined import iterate
from dirderive.checking.laws import LOG_OF_ZERO, density_of, value_in
from dirderive.checking.layout import Use, cells
from dirderive.checking.marginals import Row, prior_at
from dirderive.checking.supports import fit_to, some_number
from dirderive.families import domains
from dirderive.model.factor import Factor
from dirderive.model.graph import Model
from dirderive.model.variable import Variable
from dirderive.numeric.evaluate import Entries, World
from dirderive.numeric.exact import Undefined, Value, minus, product, scaled, total
from dirderive.numeric.functions import agree, exp, log, sign
from dirderive.numeric.matrices import Array, added, multiple
from dirderive.terms.build import is_indicator
from dirderive.terms.matrices import rank, row_of
from dirderive.terms.nodes import ONE, Add, Big, Call, Num, Term, Var, powers


def add_factors(model: Model, world: World, random: Random) -> None:
    """Give each parameter of q a value."""
    for factor in model.factors.values():
        line = factor.line
        for parameter, row in factor.parameters:
            cell = factor.cell(parameter, row)
            indices = cells(world, [Use(cell.index, (*line.loops, *factor.axes(parameter)), line.guard)])
            entries = Entries(row.name, {index: some_number(parameter.domain, random) for index in indices})
            fit_to(parameter.domain, entries, random)
            if line.family.support is domains.DEFINITE and not parameter.domain.rank:
                size = world(line.value_axes[0].high)  # the degrees of freedom must exceed the dimension
                entries.update({index: total((x, size)) for index, x in entries.items()})
            world.arrays[row.name] = entries
            if not cell.index:
                world.scalars[row.name] = entries[()]


class _Summand(NamedTuple):
    """One line of the model, or one factor, at some values of its loops."""

    line: Variable
    scope: tuple[tuple[str, Value], ...]
    factor: Factor | None = None

    def log_density(self, world: World) -> Value:
        inside, line = world.but(dict(self.scope)), self.line
        if self.factor and self.factor.values:
            index = self.factor.values.index
            return log(inside.but({index.name: inside(line.entry)})(self.factor.chance(line.entry, index)))
        if not all(map(inside, line.when)):
            return 0
        density = density_of(line, inside) if _is_in_range(line, inside) else 0
        return LOG_OF_ZERO if density == 0 else log(density)


def _is_in_range(line: Variable, world: World) -> bool:
    if not line.is_finite or line.low is None or line.high is None:
        return True
    x = world(line.entry)
    return sign(minus(x, world(line.low))) >= 0 and sign(minus(world(line.high), x)) >= 0


class UnderQ:
    """The mean of each summand of the bound is kept, with the rows that it depends on."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._means: dict[tuple[int, object], tuple[Value, set[Row]]] = {}
        self._maxima: set[object] = set()

    def __call__(self, node: Term, world: World) -> Value:
        meanings: dict[str, Callable[..., Value]] = {
            "log-zero": lambda world: LOG_OF_ZERO,
            "q": self._density,
            "q-mean": self._mean,
            "elbo": self._bound,
            "log-best": self._log_best,
            "best-chance": lambda chance, event, world: exp(self._log_best(Call("list", event), world)),
            "best-odds": self._best_odds,
            "update": self._update,
        }
        return meanings[node.head](*node.parts, world)

    # The summands of log p and of log q

    def _summands(self, items: Iterable[Term], world: World, of_q: bool) -> Iterator[_Summand]:
        """Those that give the density of these entries or whole arrays."""
        for item in items:
            entry = item if isinstance(item, Var) else item.parts[0]
            assert isinstance(entry, Var)
            factor = self._model.factors[entry.name] if of_q else None
            lines = [factor.line] if factor else [line for line in self._model.statements if line.name == entry.name]
            wanted = tuple(map(world, row_of(entry).index)) if item.head in ("var", "is") else None
            for line in lines:
                inside = world.but({})
                for _ in iterate(inside, line.loops):
                    if all(map(inside, line.guard)) and wanted in (None, tuple(map(inside, line.entry.index))):
                        scope = tuple((loop.index.name, inside(loop.index)) for loop in line.loops)
                        yield _Summand(line, scope, factor)

    def _of_the_bound(self, world: World) -> Iterator[tuple[_Summand, int]]:
        model = self._model
        random = [Call("all", Var(name)) for name, (line, *_) in model.lines.items() if not line.is_given]
        yield from ((summand, 1) for summand in self._summands(random, world, of_q=False))
        latent = [Call("all", Var(name)) for name in model.factors]
        yield from ((summand, -1) for summand in self._summands(latent, world, of_q=True))

    def _kept(self, summand: _Summand, world: World) -> tuple[Value, set[Row]]:
        key = id(summand.line), summand.scope
        if key not in self._means:
            averages = Averages(self._model, world, {})
            self._means[key] = averages.mean(partial(summand.log_density, averages.world)), averages.touched
        return self._means[key]

    def _mean_log(self, summand: _Summand, world: World, held: Mapping[Row, Any]) -> Value:
        mean, touched = self._kept(summand, world)
        if touched.isdisjoint(held):
            return mean
        key = id(summand.line), (summand.scope, *((row, _hashable(value)) for row, value in held.items()))
        if key not in self._means:
            averages = Averages(self._model, world, held)
            self._means[key] = averages.mean(partial(summand.log_density, averages.world)), touched
        return self._means[key][0]

    # The statements

    def _density(self, items: Term, given: Term, world: World) -> Value:
        densities = []
        for item in items.parts:
            if item.head == "is":
                entry, value = item.parts
                assert isinstance(entry, Var)
                world = world.with_row(entry.name, tuple(map(world, entry.index)), world(value))
            densities += [exp(summand.log_density(world)) for summand in self._summands([item], world, of_q=True)]
        return product(densities)

    def _held(self, items: Term, world: World) -> dict[Row, Any]:
        held: dict[Row, Any] = {}
        for item in items.parts:
            entry = item if isinstance(item, Var) else item.parts[0]
            assert isinstance(entry, Var)
            line, index = self._model.factors[entry.name].line, tuple(map(world, entry.index))
            if item.head == "is":
                held[entry.name, index] = world(item.parts[1])
            else:
                inside = world.but(prior_at(line, index).scope)
                held[entry.name, index] = value_in(
                    line.family.support, line.value, line.label and line.label.high, inside
                )
        return held

    def _mean(self, body: Term, items: Term, world: World) -> Value:
        held = self._held(items, world)
        averages = Averages(self._model, world, held)
        means = []
        for *beside, (term, inside) in _products(body, averages.world, (), self._model.factors):
            if term.head in ("log-p", "log-q"):
                means.append(self._mean_of_statement(term, beside, inside, world, held))
            else:
                means.append(averages.mean(partial(_multiplied, [*beside, (term, inside)])))
        return cast(Value, added(means))

    def _mean_of_statement(
        self, statement: Term, beside: list["_Piece"], inside: World, world: World, held: Mapping[Row, Any]
    ) -> Value:
        """What stands beside log p(…) or log q(…) is never random."""
        if (scale := _multiplied(beside)) == 0:
            return 0
        summands = self._summands(statement.parts[0].parts, inside, statement.head == "log-q")
        return product((scale, total(self._mean_log(summand, world, held) for summand in summands)))

    def _bound(self, world: World) -> Value:
        return total(scaled(self._kept(summand, world)[0], side) for summand, side in self._of_the_bound(world))

    def _log_best(self, items: Term, world: World) -> Value:
        """The bound with all the factor's mass at one point, but for the factor's own entropy."""
        held = self._held(items, world)
        (name, _), *_ = held
        others = (pair for pair in self._of_the_bound(world) if not (pair[0].factor and pair[0].line.name == name))
        return total(scaled(self._mean_log(summand, world, held), side) for summand, side in others)

    def _best_odds(self, chance: Term, entry: Term, world: World) -> Value:
        one, zero = (self._log_best(Call("list", Call("is", entry, Num(value))), world) for value in (1, 0))
        return minus(one, zero)

    def _update(self, parameter: Term, entry: Var, values: Term, world: World) -> Value:
        """From the world's factor to the best one, the bound must rise by their divergence, which is never negative."""
        factor, row = self._model.factors[entry.name], (entry.name, tuple(map(world, entry.index)))
        best = _with_parameters(factor, row, values.parts, world)
        if (row, values) not in self._maxima:
            if not agree(self._rise(row, world, best), self._divergence(entry, world, best)):
                raise Undefined(f"the update of {entry.name} is not where the bound is greatest")
            self._maxima.add((row, values))
        return best(parameter)

    def _rise(self, row: Row, world: World, best: World) -> Value:
        rises = []
        for summand, side in self._of_the_bound(world):
            before, touched = self._kept(summand, world)
            if row in touched:
                averages = Averages(self._model, best, {})
                rises.append(scaled(minus(averages.mean(partial(summand.log_density, averages.world)), before), side))
        return total(rises)

    def _divergence(self, entry: Var, world: World, best: World) -> Value:
        (summand,) = self._summands([entry], world, of_q=True)
        averages = Averages(self._model, world, {})
        return minus(self._kept(summand, world)[0], averages.mean(partial(summand.log_density, averages.hiding(best))))


def _hashable(value: Any) -> object:
    return tuple(value) if isinstance(value, list) else value


def _with_parameters(factor: Factor, row: Row, values: Sequence[Term], world: World) -> World:
    """The world in which the row's factor has these parameters. A list's are given by their typical entry."""
    best, label = world, factor.line.label
    for (parameter, name), term in zip(factor.parameters, values, strict=True):
        value: Any
        if label and parameter.domain.is_listed:
            entries = (world.but({label.index.name: place}) for place in world.span(1, world(label.high)))
            value = [inside(term) if inside(factor.mask) else 1 for inside in entries]
        else:
            value = world(term)
        best = best.with_row(name.name, row[1], value)
    return best


_Piece = tuple[Term, World]


def _products(
    term: Term, world: World, beside: tuple[_Piece, ...], latent: Collection[str]
) -> Iterator[tuple[_Piece, ...]]:
    """The term as a sum of products, so that the labels of all its summands need not be tried together."""
    if isinstance(term, Add):
        for part, scale in term.terms.items():
            yield from _products(part, world, (*beside, (Num(scale), world)), latent)
    elif isinstance(term, Big) and term.head == "sum":
        for value in world.span(world(term.loop.low), world(term.loop.high)):
            inside = world.but({term.loop.index.name: value})
            if _may_hold(term.where, inside, latent):
                yield from _products(term.body, inside, (*beside, *((test, inside) for test in term.where)), latent)
    elif term.head == "mul" and (inner := _inner_sum(term)):
        if _may_hold(filter(is_indicator, powers(term)[1]), world, latent):
            yield from _products(inner, world, (*beside, (term / inner, world)), latent)
    else:
        yield (*beside, (term, world))


def _may_hold(tests: Iterable[Term], world: World, latent: Collection[str]) -> bool:
    """A sum behind a false condition need not have a range."""
    for test in (test for test in tests if not any(key.removesuffix("[]") in latent for key in test.free)):
        with suppress(Undefined):
            if not world(test):
                return False
    return True


def _inner_sum(term: Term) -> Term | None:
    factors = powers(term)[1].items()
    return next((base for base, n in factors if n == ONE and base.head in ("add", "sum", "log-p", "log-q")), None)


def _multiplied(pieces: Sequence[_Piece]) -> Array:
    """A factor after one that is 0 is not read, as it need not exist."""
    values = []
    for term, world in pieces:
        values.append(world(term))
        if values[-1] == 0:
            return 0
    if pieces and rank(pieces[-1][0]):
        return multiple(values[-1], product(values[:-1]))
    return product(values)
