"""A model's probabilities by Pólya's urn: one draw at a time, with no integral and no gamma function."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from itertools import product as tuples
from math import perm, prod

from dirderive.checking.defined import iterate
from dirderive.checking.laws import LAWS, dirichlet
from dirderive.model.graph import CONJUGATE, Model, Prior
from dirderive.numeric.evaluate import Entries, Index, World
from dirderive.numeric.exact import Undecided, Undefined, Value, minus, product, scaled, total
from dirderive.numeric.functions import power, quotient, rising
from dirderive.terms.build import log
from dirderive.terms.nodes import ONE, ZERO, Call, Term, Var
from dirderive.terms.typed import LITERAL

_MOST_LISTED = 120  # more relabellings than this are counted, as they are equally likely


def hyperparameters(prior: Prior, row: Index, world: World) -> dict[Value, Value]:
    """The prior's weight for each value of a draw; for a gamma prior, the shape at 1 and the rate at 0."""
    inside = world.but(dict(zip(map(repr, prior.entry.index), row, strict=True)))
    if not prior.label:
        return dict(zip((1, 0), map(inside, prior.hyperparameters), strict=True))
    return {inside(prior.label.index): inside(prior.hyperparameters[0]) for _ in iterate(inside, [prior.label])}


class Urn:
    """The balls in one row of a prior."""

    def __init__(self, prior: Prior, row: Index, world: World) -> None:
        self.poisson = prior.family == "Gamma"
        self.balls = hyperparameters(prior, row, world)
        self.total = total(self.balls.values())
        self.factors: list[Value] = []  # the probability of each draw so far
        self.seen: list[tuple[Value, Value]] = []

    def mean(self, value: Value) -> Value:
        return quotient(self.balls[value], self.balls[0] if self.poisson else self.total)

    def draw(self, value: Value, exposure: Value) -> None:
        self.seen.append((value, exposure))
        if not self.poisson:
            self.factors.append(self.mean(value))
            self.balls[value], self.total = total((self.balls[value], 1)), total((self.total, 1))
            return
        shape, rate = self.balls[1], self.balls[0]
        self.balls = {1: total((shape, value)), 0: total((rate, exposure))}
        ways = quotient(rising(shape, value), rising(1, value))
        odds = power(quotient(rate, self.balls[0]), shape), power(quotient(exposure, self.balls[0]), value)
        self.factors += [ways, *odds]


def likelihood(family: str, parameter: Value, value: Value) -> Value:
    """The probability of a value, given its own probability, the chance of a 1, or the rate."""
    if family == "Poisson":
        return LAWS["Poisson"](parameter, value)
    return minus(1, parameter) if family == "Bernoulli" and value == 0 else parameter


def _can_read(entries: list[Var], world: World) -> bool:
    try:
        for entry in entries:
            world(entry)
    except Undefined:
        return False
    return True


class Oracle:
    """Gives P(…), p(θ) and E[…] their meaning in a model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._known: dict[object, Value] = {}

    def __call__(self, node: Term, world: World) -> Value:
        meanings = {
            "P": self._conditional,
            "E": self._expectation,
            "density": self.density,
            "law": self._law,
            "named": self._information,
            "unused-labels": self._unused,
            "over-the-rest": self._over_the_rest,
        }
        if node.head not in meanings:
            raise Undecided(f"{node.head} cannot be evaluated")
        return meanings[node.head](node, world)

    def _conditional(self, node: Term, world: World) -> Value:
        event, given = (part.parts for part in node.parts)
        if isinstance(event[0], Var):
            self._require_whole(given, world)
            return self._posterior(event[0], world)
        self._require_whole((*event, *given), world)
        joint = self.probability((*event, *given), world)
        if not given:
            return joint
        self._require_whole(given, world)
        return quotient(joint, self.probability(given, world))

    def _require_whole(self, items: tuple[Term, ...], world: World) -> None:
        """The urn runs through all the draws, so an event must name them all to mean what is evaluated."""
        named = {entry.name for item in items if isinstance(entry := item.parts[0], Var)}
        for draw in self.model.draws:
            if draw.name not in named and (draw.entry.index or draw.name in world.scalars):
                raise Undefined(f"the event leaves out {draw.name}")

    def _expectation(self, node: Term, world: World) -> Value:
        body, given = node.parts[0], node.parts[1].parts
        self._require_whole(given, world)
        if isinstance(body, Var) and given:
            index = tuple(map(world, body.index))
            if self.model.priors[body.name].label:
                return self._urn(body.name, index[:-1], world).mean(index[-1])
            return self._urn(body.name, index, world).mean(1)
        return self._mean(body, world)

    def _mean(self, body: Term, world: World) -> Value:
        prior = next(iter(self.model.priors.values()))
        return world(prior.integral(LITERAL.product([(Call("density", prior.entry), ONE), (body, ONE)])))

    def _information(self, node: Term, world: World) -> Value:
        """The entropy of the first prior, or its divergence from the second."""
        first, *others = self.model.priors.values()
        entropy = scaled(self._mean(log(Call("density", first.entry)), world), -1)
        if node.parts[0].head == "entropy":
            return entropy
        cross_entropy = scaled(self._mean(log(Call("density", first.entry, others[0].entry)), world), -1)
        return minus(cross_entropy, entropy)

    def _unused(self, node: Term, world: World) -> Value:
        (size,) = node.parts
        return minus(world(size), len(self._labels(size, world)))

    def _over_the_rest(self, node: Term, world: World) -> Value:
        """A joint, over that of the draws which do not involve the entry that the world leaves out."""
        if "rest" not in self._known:
            urns, known = self._run(world, only_readable=True)
            self._known["rest"] = product((*known, *(factor for urn in urns.values() for factor in urn.factors)))
        return quotient(world(node.parts[0]), self._known["rest"])

    def _law(self, node: Term, world: World) -> Value:
        law, at = node.parts
        if law.head != "Dirichlet":
            return LAWS[law.head](*map(world, law.parts), world(at))
        assert isinstance(at, Var)
        if law.parts[0].head == "list":
            weights = [world(entry) for entry in law.parts[0].parts]
        else:
            weight, label, size = law.parts
            weights = [world.but({repr(label): value})(weight) for value in world.span(1, world(size))]
        labels = hyperparameters(self.model.priors[at.name], tuple(map(world, at.index)), world)
        return dirichlet(weights, [self._parameter(at, (value,), world) for value in labels])

    def _parameter(self, row: Var, label: Index, world: World) -> Value:
        index = (*map(world, row.index), *label)
        return world.arrays[row.name][index] if index else world.scalars[row.name]

    def density(self, node: Term, world: World) -> Value:
        at, owner = node.parts[0], node.parts[-1]
        assert isinstance(at, Var) and isinstance(owner, Var)
        prior = self.model.priors[owner.name]
        weights = hyperparameters(prior, tuple(map(world, at.index)), world)
        if prior.label:
            return dirichlet(list(weights.values()), [self._parameter(at, (value,), world) for value in weights])
        return LAWS[prior.family](weights[1], weights[0], self._parameter(at, (), world))

    def _posterior(self, row: Var, world: World) -> Value:
        urn = self._urn(row.name, tuple(map(world, row.index)), world)
        family = next(f for f, prior in CONJUGATE.items() if prior == self.model.priors[row.name].family)
        chances = [
            likelihood(
                family, product((self._parameter(row, (value,) * (family == "Categorical"), world), exposure)), value
            )
            for value, exposure in urn.seen
        ]
        return quotient(product((self.density(Call("density", row), world), *chances)), product(urn.factors))

    def _urn(self, name: str, row: Index, world: World) -> Urn:
        return self._run(world)[0].get((name, row)) or Urn(self.model.priors[name], row, world)

    def _run(self, world: World, only_readable: bool = False) -> tuple[dict[tuple[str, Index], Urn], list[Value]]:
        """Every urn after all the draws, and the probabilities of the draws that need none."""
        urns: dict[tuple[str, Index], Urn] = {}
        known = []
        for draw in self.model.draws:
            inside = world.but({})
            data = [entry for entry in draw.reads if entry.name in self.model.arrays] if only_readable else []
            for _ in iterate(inside, draw.loops):
                if not _can_read(data, inside):
                    continue
                value = inside(draw.entry)
                if draw.known:
                    known.append(likelihood(draw.family, inside(draw.parameter), value))
                    continue
                assert isinstance(draw.source, Var)
                key = (draw.source.name, tuple(map(inside, draw.source.index)))
                if key not in urns:
                    urns[key] = Urn(self.model.priors[key[0]], key[1], world)
                urns[key].draw(value, inside(draw.exposure))
        return urns, known

    def joint(self, world: World, changes: dict[str, dict[Index, Value]]) -> Value:
        """The probability of the world's data, with some entries set."""
        sizes = [world.scalars.get(key) for key in self.model.inputs]
        key = (*sizes, *((name, *entries.items()) for name, entries in changes.items()))
        if key not in self._known:
            changed = world.but({name: entries[()] for name, entries in changes.items() if () in entries})
            arrays = {name: Entries(name, {**world.arrays.get(name, {}), **new}) for name, new in changes.items()}
            urns, known = self._run(replace(changed, arrays={**world.arrays, **arrays}))
            self._known[key] = product((*known, *(factor for urn in urns.values() for factor in urn.factors)))
        return self._known[key]

    def probability(self, items: tuple[Term, ...], world: World) -> Value:
        """The most specific item says which completions of the data the event holds in."""
        for head in ("is", "unused", "adds", "class", "rows", "others", "before"):
            for item in items:
                if item.head == head:
                    return total(scaled(self.joint(world, c), count) for c, count in self._completions(item, world))
        # A lone variable that the world leaves out is summed over, like an entry among "others".
        missing = [d.entry for d in self.model.draws if not d.entry.index and d.name not in world.scalars]
        return self.probability((Call("others", missing[0]),), world) if missing else self.joint(world, {})

    def _completions(self, item: Term, world: World) -> Iterator[tuple[dict[str, dict[Index, Value]], int]]:
        entry = item.parts[0]
        assert isinstance(entry, Var)
        if item.head == "class":
            yield from self._relabellings(entry.name, world(item.parts[1]), world)
            return
        index = tuple(map(world, entry.index))
        if item.head in ("adds", "rows"):
            yield from (({entry.name: row}, 1) for row in self._rows(item, entry, index, world))
            return
        low, high = self.model.values_of(entry)
        values = [world(item.parts[1])] if item.head == "is" else world.span(world(low), world(high or low))
        used = self._labels(high, world) if item.head == "unused" and high else set()
        yield from (({entry.name: {index: value}}, 1) for value in values if value not in used)

    def _labels(self, size: Term, world: World) -> set[Value]:
        return {value for name in self.model.labelled_by(size) for value in world.arrays[name].values()}

    def _rows(self, item: Term, entry: Var, index: Index, world: World) -> Iterator[dict[Index, Value]]:
        """Each choice of features for one row; for "adds", those with so many that no other row has."""
        axis, columns = self.model.arrays[entry.name][0].feature_axis
        size = world(columns.high)
        own = [(*index[:axis], column, *index[axis + 1 :]) for column in world.span(1, size)]
        used = {cell[axis] for cell, value in world.arrays[entry.name].items() if value and cell not in own}
        world.budget.spend(2 ** len(own))
        for values in tuples((0, 1), repeat=len(own)):
            added = sum(value for cell, value in zip(own, values, strict=True) if cell[axis] not in used)
            if item.head == "rows" or added == world(item.parts[1]):
                yield dict(zip(own, values, strict=True))

    def _relabellings(
        self, name: str, size: Value, world: World
    ) -> Iterator[tuple[dict[str, dict[Index, Value]], int]]:
        """Each distinct data set that differs from this one only in its labels, or its order of columns."""
        line, labels = self.model.arrays[name][0], world.span(1, size)
        if line.family == "Bernoulli":
            axis, entries = line.feature_axis[0], world.arrays[name]
            if perm(len(labels)) > _MOST_LISTED:
                alike = Counter(tuple(v for c, v in sorted(entries.items()) if c[axis] == k) for k in labels)
                yield {}, perm(len(labels)) // prod(map(perm, alike.values()))
                return
            orders = (dict[Value, Value](zip(labels, order, strict=True)) for order in permutations(labels))
            shuffled = (
                frozenset(((*c[:axis], order[c[axis]], *c[axis + 1 :]), value) for c, value in entries.items())
                for order in orders
            )
            yield from (({name: dict(cells)}, 1) for cells in dict.fromkeys(shuffled))
            return
        used = list(self._labels(line.high or ZERO, world))
        if perm(len(labels), len(used)) > _MOST_LISTED:
            yield {}, perm(len(labels), len(used))
            return
        for images in permutations(labels, len(used)):
            new: dict[Value, Value] = dict(zip(used, images, strict=True))
            arrays = self.model.labelled_by(line.high or ZERO)
            yield {a: {cell: new[value] for cell, value in world.arrays[a].items()} for a in arrays}, 1
