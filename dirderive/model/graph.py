"""A probabilistic model: priors on parameters, and draws that use them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from dirderive.errors import Place
from dirderive.terms.build import eq, in_range, lt, negation, solve_unit, variables, whole
from dirderive.terms.conditions import Fact
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import ONE, ZERO, Integral, Loop, Term, Var, substitute

CONJUGATE = {"Categorical": "Dirichlet", "Bernoulli": "Beta", "Poisson": "Gamma"}


@dataclass(frozen=True)
class Statement:
    """One line: it defines `entry` for each value of the loops."""

    entry: Var
    loops: tuple[Loop, ...]
    family: str
    place: Place

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def scope(self) -> tuple[Term, ...]:
        """What is true of the loop indices."""
        return tuple(c for loop in self.loops for c in (whole(loop.index), *in_range(loop.index, loop)))

    def solved(self, index: tuple[Term, ...]) -> tuple[dict[Var, Term], list[Term]]:
        """The loop values that give the entry this index, and the conditions that it is defined here."""
        values: dict[Var, Term] = {}
        conditions = []
        for own, wanted in zip(self.entry.index, index, strict=True):
            free = [lp.index for lp in self.loops if lp.index.name in own.free and lp.index not in values]
            hole = Var("#wanted")
            if free and (value := solve_unit(own - hole, free[0])) is not None:
                values[free[0]] = substitute(value, {**values, hole: wanted})
            else:
                conditions.append(eq(substitute(own, values), wanted))
        conditions += [substitute(c, values) for loop in self.loops for c in in_range(loop.index, loop)]
        return values, [condition for condition in conditions if condition != ONE]


@dataclass(frozen=True)
class Prior(Statement):
    """Dirichlet (one hyperparameter, written in `label`), Beta (a, b) or Gamma (shape, rate)."""

    hyperparameters: tuple[Term, ...]
    label: Loop | None = None

    @property
    def axes(self) -> tuple[Loop, ...]:
        """The loops in the order of the subscripts, then the label of a Dirichlet's entries."""
        rows = tuple(loop for index in self.entry.index for loop in self.loops if loop.index == index)
        return (*rows, self.label) if self.label else rows

    @property
    def domain(self) -> str:
        return {"Dirichlet": "simplex", "Beta": "unit", "Gamma": "positive"}[self.family]

    @property
    def parameter(self) -> Var:
        """The typical number that the prior is on: θ[d, k] for a Dirichlet on θ[d]."""
        return Var(self.name, tuple(loop.index for loop in self.axes))

    def integral(self, body: Term) -> Term:
        """The integral over one row."""
        return Integral(body, self.entry, self.domain, self.label.high if self.label else ZERO)


@dataclass(frozen=True)
class Draw(Statement):
    """A random variable, or given data (family "given") with values in `low..high`.

    `source` is the row of the prior that it is drawn from, or the known probabilities or rate.
    A known categorical's source takes the value as one more subscript.
    """

    source: Term = ZERO
    known: bool = False
    exposure: Term = ONE
    low: Term = ZERO
    high: Term | None = None

    @property
    def parameter(self) -> Term:
        """The probability of the value drawn, the chance of a 1, or the rate for one unit of exposure."""
        if self.family == "Categorical" and isinstance(self.source, Var):
            return Var(self.source.name, (*self.source.index, self.entry))
        return self.source

    @property
    def feature_axis(self) -> tuple[int, Loop]:
        """In z[i,k] ~ Bernoulli(pi[k]), the place of k among the subscripts, and its loop."""
        column = self.source.parts[0]
        return self.entry.index.index(column), next(loop for loop in self.loops if loop.index == column)

    @property
    def reads(self) -> list[Var]:
        """Every name and entry that the draw involves, its own first."""
        return [self.entry, *(v for term in (self.source, self.exposure) for v in variables(term))]


class Question(NamedTuple):
    kind: str  # conditional, joint, posterior or partition
    target: str | None = None
    limit: str | None = None
    place: Place | None = None


@dataclass(frozen=True)
class Model:
    title: str
    statements: tuple[Statement, ...]
    conditions: tuple[Fact, ...]  # what the lines say of their names: that sizes are whole, and so on
    inputs: dict[str, str]  # `Var.key` to size, hyperparameter, probability, distribution or exposure
    value_names: dict[str, str]
    question: Question | None
    # The same model with a name for each large fixed size, and the numbers that those names stand for.
    general: "tuple[Model, dict[Var, Term]] | None" = None
    as_typed: tuple[tuple[Term, Term], ...] = ()  # each formula in the lines, literally and collected

    @cached_property
    def facts(self) -> Facts:
        return Facts(self.conditions)

    @cached_property
    def priors(self) -> dict[str, Prior]:
        return {line.name: line for line in self.statements if isinstance(line, Prior)}

    @cached_property
    def arrays(self) -> dict[str, list[Draw]]:
        """The lines of each random or given array."""
        lines: dict[str, list[Draw]] = {}
        for line in self.statements:
            if isinstance(line, Draw):
                lines.setdefault(line.name, []).append(line)
        return lines

    @cached_property
    def draws(self) -> list[Draw]:
        return [line for line in self.statements if isinstance(line, Draw) and line.family != "given"]

    @cached_property
    def draws_from(self) -> dict[str, list[Draw]]:
        """The draws that use each prior."""
        users: dict[str, list[Draw]] = {name: [] for name in self.priors}
        for draw in self.draws:
            if not draw.known and isinstance(draw.source, Var):
                users[draw.source.name].append(draw)
        return users

    @cached_property
    def names(self) -> frozenset[str]:
        """Every name in use, loop indices included."""
        indices = (loop.index.name for line in self.statements for loop in line.loops)
        labels = (prior.label.index.name for prior in self.priors.values() if prior.label)
        inputs = (key.removesuffix("[]") for key in self.inputs)
        return frozenset((*self.priors, *self.arrays, *inputs, *indices, *labels, *self.value_names.values()))

    def values_of(self, entry: Var) -> tuple[Term, Term | None]:
        """The least and greatest value of an entry; a Poisson count has no greatest."""
        line = max(self.arrays[entry.name], key=lambda draw: len(draw.loops))
        values = line.solved(entry.index)[0]
        return substitute(line.low, values), line.high and substitute(line.high, values)

    def defines(self, entry: Var, facts: Facts) -> bool:
        """Whether the facts show that some line defines this entry."""
        domains = [line.solved(entry.index)[1] for line in self.arrays[entry.name]]
        return all(map(facts.integer, entry.index)) and not _escapes(facts, domains)

    def prior_alone(self, name: str) -> "Model":
        """The model of one prior and the inputs that it mentions; all of this one, if the prior reads any data."""
        prior = self.priors[name]
        keys = {
            key for term in (*prior.hyperparameters, *(end for lp in prior.axes for end in lp)) for key in term.free
        }
        if any(key.removesuffix("[]") in self.arrays for key in keys):
            return self
        return replace(
            self, statements=(prior,), inputs={key: kind for key, kind in self.inputs.items() if key in keys}
        )

    def labelled_by(self, size: Term) -> list[str]:
        """The arrays whose values are the labels 1..size."""
        return [name for name, lines in self.arrays.items() if lines[0].high == size and lines[0].low == ONE]


def _escapes(facts: Facts, domains: Sequence[list[Term]]) -> bool:
    """Whether the facts leave room outside every domain."""
    if not domains:
        return True
    for condition in domains[0]:
        sides = condition.parts
        failures = [lt(*sides), lt(*sides[::-1])] if condition.head == "eq" else [negation(condition)]
        if any(facts.possible(f) and _escapes(facts.given(f), domains[1:]) for f in failures):
            return True
    return False
