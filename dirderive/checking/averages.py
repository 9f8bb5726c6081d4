"""Expectations under a mean-field q, found by trying values of the latent variables. No rule of ours is used.

A function is run until it reads a latent entry, and then once for each of a few values of that entry. A label takes
all its values. A continuous variable takes enough values to fix a function that is linear in its family's statistics.
"""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import lru_cache, partial
from itertools import combinations_with_replacement
from typing import Any, cast

from dirderive.checking.laws import parameters_of
from dirderive.checking.marginals import Row, prior_at
from dirderive.families.family import Family, Form
from dirderive.model.factor import Factor
from dirderive.model.graph import Model
from dirderive.model.variable import Variable
from dirderive.numeric.evaluate import Entries, Index, World
from dirderive.numeric.exact import Exact, Undecided, Value, constant, minus, product, scaled, terms_of, total
from dirderive.numeric.functions import log, power, quotient
from dirderive.numeric.matrices import Array, Matrix, added, difference, multiple
from dirderive.terms.nodes import reduced

Function = Callable[[], Array]


class _Unknown(Exception):
    """A latent row was read before it had a value."""

    def __init__(self, row: Row) -> None:
        self.row = row


class _Latent(Entries):
    def __init__(self, name: str, read: Callable[[str, Index], Any]) -> None:
        super().__init__(name)
        self._read = read

    def __missing__(self, index: Index) -> Value:
        return cast(Value, self._read(self.name, index))

    def block(self, row: Index, size: int, rank: int) -> Array:
        return self._read(self.name, row)


class Averages:
    """`world` has the parameters of q. The rows in `held` keep their values. `touched` are those read so far."""

    def __init__(self, model: Model, world: World, held: Mapping[Row, Any]) -> None:
        self._factors, self._values = model.factors, dict(held)
        self._known: dict[tuple[Row, Form], Any] = {}
        self.touched: set[Row] = set()
        self.world = self.hiding(world)

    def hiding(self, world: World) -> World:
        """The world with its latent variables in our hands."""
        hidden = world.but({})
        hidden.arrays = {**world.arrays, **{name: _Latent(name, self._read) for name in self._factors}}
        lone = [name for name, factor in self._factors.items() if not factor.line.cell.index]
        hidden.scalars.defined = {**world.scalars.defined, **{name: partial(self._read, name, ()) for name in lone}}
        for name in lone:
            hidden.scalars.pop(name, None)
        return hidden

    def _read(self, name: str, index: Index) -> Any:
        line = self._factors[name].line
        row, inside = (name, index[: len(line.entry.index)]), index[len(line.entry.index) :]
        self.touched.add(row)
        if row in self._values:
            return _entry(self._values[row], inside)
        if line.family.support.name not in ("simplex", "unit") or line.is_discrete:
            raise _Unknown(row)
        # Such a number stays a symbol, and the means of its logarithms are put in afterwards.
        if line.is_masked and self._parameters(row)[0][cast(int, inside[0]) - 1] == 0:
            return 0
        return constant("x", (row, *inside))

    def _parameters(self, row: Row) -> list[Any]:
        line = self._factors[row[0]].line
        return parameters_of(line, self.world.but(prior_at(line, row[1]).scope))

    def mean(self, f: Function) -> Array:
        try:
            return self._without_symbols(f())
        except _Unknown as unknown:
            return self._over(unknown.row, f)

    def _over(self, row: Row, f: Function) -> Array:
        def at(value: Any) -> Array:
            self._values[row] = value
            try:
                return self.mean(f)
            finally:
                del self._values[row]

        factor = self._factors[row[0]]
        if factor.values:
            return self._over_labels(factor, row, at)
        try:
            parameters = self._parameters(row)
        except _Unknown as parent:
            return self._over(parent.row, f)
        textbook = factor.line.family.textbook
        if factor.line.is_discrete:
            values = self._all_values(factor.line)
            return added(product((at(value), textbook.density(value, *parameters))) for value in values)
        assert textbook.mean
        if not factor.parameters and Form.RECIPROCAL in textbook.expected and _is_linear(at, parameters[-1]):
            return at(textbook.mean(*parameters))
        if Form.SQUARE in textbook.expected:
            return _over_a_gaussian(at, textbook.mean(*parameters), textbook.expected[Form.SQUARE](*parameters))
        mean_log = _expected(factor.line.family, Form.LOG, *parameters)
        if Form.RECIPROCAL in textbook.expected:
            mean = textbook.expected[Form.RECIPROCAL](*parameters)
            return _over_a_scale(lambda y: at(_inverse(y)), mean, scaled(mean_log, -1))
        return _over_a_scale(at, textbook.mean(*parameters), mean_log)

    def _all_values(self, line: Variable) -> Iterable[Any]:
        """Of a distribution that stands by itself: a label, or a vector of counts."""
        world, trials = self.world, line.distribution.total
        if trials is None or line.label is None:
            assert line.low and line.high
            return world.span(world(line.low), world(line.high))
        labels = world.span(1, world(line.label.high))
        draws = combinations_with_replacement(labels, cast(int, world(trials)))
        return ([drawn.count(label) for label in labels] for drawn in draws)

    def _over_labels(self, factor: Factor, row: Row, at: Callable[[Any], Array]) -> Array:
        assert factor.values
        index, low, high = factor.values
        inside, chance = self.world.but(prior_at(factor.line, row[1]).scope), factor.chance(factor.line.entry, index)
        terms = []
        for value in inside.span(inside(low), inside(high)):
            terms.append(multiple(at(value), inside.but({index.name: value})(chance)))
        return added(terms)

    def _without_symbols(self, value: Array) -> Array:
        if not isinstance(value, Exact) or not value.symbolic:
            return value
        terms = []
        for monomial, scale in value.terms.items():
            symbols = [(base, count) for base, count in monomial if base.symbolic]
            if len(symbols) > 1 or any(base.kind != "log" or count != 1 for base, count in symbols):
                raise Undecided("an expectation is not linear in the logarithms of a probability")
            rest = monomial.difference(symbols)
            known = Exact({rest: scale}) if rest else scale
            terms.append(product((known, *(self._mean_of_log(cast(Exact, base.argument)) for base, _ in symbols))))
        return total(terms)

    def _mean_of_log(self, argument: Exact) -> Value:
        symbols = [base for monomial in terms_of(argument) for base, _ in monomial]
        x = constant("x", symbols[0].argument)
        if symbols[0].kind != "x" or argument not in (x, minus(1, x)):
            raise Undecided("an expectation is not linear in the logarithms of a probability")
        row, *inside = cast(tuple[Any, ...], symbols[0].argument)
        form = Form.LOG if argument == x else Form.LOG_COMPLEMENT
        if (row, form) not in self._known:
            parameters = (tuple(value) if isinstance(value, list) else value for value in self._parameters(row))
            self._known[row, form] = _expected(self._factors[row[0]].line.family, form, *parameters)
        return cast(Value, self._known[row, form][inside[0] - 1] if inside else self._known[row, form])


@lru_cache(maxsize=1024)
def _expected(family: Family, form: Form, *parameters: Any) -> Any:
    return family.textbook.expected[form](*parameters)


def _entry(value: Any, place: Index) -> Any:
    """Of a list, a vector or a matrix; with no subscripts, all of it."""
    for subscript in place:
        value = (value.as_lists() if isinstance(value, Matrix) else value)[cast(int, subscript) - 1]
    return reduced(value) if isinstance(value, Fraction) else value


def _is_linear(f: Callable[[Array], Array], x: Array) -> bool:
    return bool(added((f(x), f(multiple(x, 3)), multiple(f(multiple(x, 2)), -2))) == 0)


def _inverse(x: Array) -> Array:
    return x.inverse if isinstance(x, Matrix) else power(x, -1)


def _over_a_gaussian(f: Callable[[Array], Array], mean: Array, variance: Array) -> Array:
    """For a quadratic f, it is f(mean) + ½ tr(f″·variance), and differences give f″ exactly."""
    if not isinstance(variance, Matrix):
        centre = f(mean)
        bend = added((f(total((mean, 1))), f(minus(mean, 1)), multiple(centre, -2)))
        return added((centre, multiple(bend, quotient(variance, 2))))
    size, covariances = variance.size, variance.as_lists()

    def moved(*places: int) -> Array:
        return f(added((mean, Matrix.vector(places.count(place) for place in range(size)))))

    centre, near = moved(), [moved(place) for place in range(size)]
    terms = [centre]
    for i, j in combinations_with_replacement(range(size), 2):
        bend = difference(added((moved(i, j), centre)), added((near[i], near[j])))
        terms.append(multiple(bend, covariances[i][j] * (Fraction(1, 2) if i == j else 1)))
    return added(terms)


def _over_a_scale(f: Callable[[Array], Array], mean: Array, mean_log: Value) -> Array:
    """For f(X) = c + a·log|X| + tr(BX), it is f(mean) + a·(E log|X| − log|mean|). Two doublings of X give a."""
    once, twice, four_times = (f(multiple(mean, scale)) for scale in (1, 2, 4))
    doubling = added((multiple(twice, 3), multiple(once, -2), multiple(four_times, -1)))
    if doubling == 0:
        return once
    size, volume = (mean.size, mean.determinant) if isinstance(mean, Matrix) else (1, mean)
    return total((once, product((quotient(doubling, scaled(log(2), size)), minus(mean_log, log(volume))))))
