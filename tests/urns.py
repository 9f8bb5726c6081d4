"""A second reading of models with switches, guards and masks. It shares no code with dirderive.

Python evaluates each right side, as the two languages write a switch alike. The draws are then taken one by one, each
from the urn that the earlier ones have left.
"""

import math
import re
from collections import defaultdict
from fractions import Fraction
from itertools import product
from types import GeneratorType
from typing import NamedTuple

PRIORS = ("Dirichlet", "Beta", "Gamma")


class Row(NamedTuple):
    name: str
    index: tuple = ()

    def __getitem__(self, index):
        return Row(self.name, index if isinstance(index, tuple) else (index,))


class Law(NamedTuple):
    family: str
    args: tuple


class Line(NamedTuple):
    name: str
    subscripts: str
    right: str
    loops: list
    guard: str


class Lookup:
    def __init__(self, read):
        self.read = read

    def __getitem__(self, index):
        return self.read(index if isinstance(index, tuple) else (index,))


def law(family):
    return lambda *args, **named: Law(
        family, tuple(list(a) if isinstance(a, GeneratorType) else a for a in (*args, *named.values()))
    )


LAWS = {name: law(name) for name in (*PRIORS, "Categorical", "Bernoulli", "Poisson", "Uniform", "Normal", "given")}


def parsed(text):
    left, right = re.split(r" ~ | in ", " ".join(text.split()), maxsplit=1)
    cut = next((m.start() for m in re.finditer(" for ", right) if balanced(right[: m.start()])), len(right))
    right, (loops, _, guard) = right[:cut], right[cut + 5 :].partition(" where ")
    right = re.sub(r"in 1\.\.(\w+)", r"in range(1, \1 + 1)", right if " ~ " in text else f"given({right})")
    name, _, subscripts = left.partition("[")
    loops = re.findall(r"(\w+) in (\S+?)\.\.(\S+?)(?:, |$)", loops)
    return Line(name, subscripts.rstrip("]"), right.replace("..", ", "), loops, guard or "True")


def balanced(text):
    return text.count("(") == text.count(")")


class Urns:
    """A model at some sizes and hyperparameters, with a state that was drawn from it."""

    def __init__(self, text, inputs, random):
        code = (line.partition("#")[0].strip() for line in text.splitlines())
        self.lines = [parsed(line) for line in code if line and line.split()[0] not in ("derive", "observed")]
        read = {name for line in self.lines for name in re.findall(r"\w+", line.right)}
        self.priors = {
            line.name
            for line in self.lines
            if line.right.startswith(PRIORS) or (line.right.startswith("Normal") and line.name in read)
        }
        self.inputs, self.random, self.state = inputs, random, {}
        self.names = {**LAWS, **{key: self.nested(value) for key, value in inputs.items()}}
        for line in self.lines:
            if line.name in self.priors:
                self.names[line.name] = Row(line.name)
            else:
                self.names[line.name] = Lookup(lambda index, name=line.name: self.value((name, index)))
        self.entries = {}
        for line in sorted(self.lines, key=lambda line: not line.right.startswith("given")):
            for scope in self.scopes(line, line.loops, {}):
                index = self.run(f"({line.subscripts},)", scope) if line.subscripts else ()
                self.entries[line.name, index] = line, scope
        self.draws = [entry for entry in self.entries if entry[0] not in self.priors]
        for entry in self.draws:
            self.value(entry)

    @staticmethod
    def nested(value):
        def read(index):
            item = value
            for subscript in index:
                item = item[subscript - 1]
            return item

        return Lookup(read) if isinstance(value, list) else value

    def run(self, text, scope):
        return eval(text, {**self.names, **scope})

    def scopes(self, line, loops, scope):
        if not loops:
            yield from [scope] if self.run(line.guard, scope) else []
            return
        index, low, high = loops[0]
        for value in range(self.run(low, scope), self.run(high, scope) + 1):
            yield from self.scopes(line, loops[1:], {**scope, index: value})

    def law_of(self, entry):
        line, scope = self.entries[entry]
        found = self.run(line.right, scope)
        return found if isinstance(found, Law) else Law("point", (found,))

    def start_of(self, row):
        family, args = self.law_of(tuple.__getitem__(row, slice(None)))
        if family == "Dirichlet":
            return list(args[0]) if len(args) == 1 else [args[0]] * args[1]
        return list(args[::-1] if family == "Beta" else args)

    def value(self, entry):
        if entry not in self.state:
            family, args = self.law_of(entry)
            options = {"point": args, "Poisson": [0, 1, 3], "Normal": [Fraction(n, 4) for n in (-5, 1, 6)]}.get(family)
            if family in ("given", "Uniform"):
                options = [*range(args[0], args[1] + 1), args[1]]
            elif options is None:
                options = [v for v, w in enumerate(self.start_of(args[0]), family == "Categorical") if w]
            self.state[entry] = self.random.choice(options)
        return self.state[entry]

    def chance(self, entry, urns):
        (family, args), x = self.law_of(entry), self.state[entry]
        if family in ("given", "point"):
            return int(family == "given" or x == args[0])
        if family == "Uniform":
            return Fraction(1, args[1] - args[0] + 1)
        row = args[0]
        if isinstance(row, Row) and row not in urns:
            urns[row] = self.start_of(row)
        urn = urns[row] if isinstance(row, Row) else [row, 0]
        if family == "Normal":
            (mean, spread), noise = urn, args[1]
            urn[:] = mean + spread / (spread + noise) * (x - mean), spread * noise / (spread + noise)
            return math.exp(-((x - mean) ** 2) / (spread + noise) / 2) / math.sqrt(2 * math.pi * (spread + noise))
        if family == "Poisson":
            shape, rate = urn
            urn[:] = shape + x, rate + 1
            orders = math.prod(shape + j for j in range(x)) / Fraction(math.factorial(x))
            return orders * (rate / (rate + 1)) ** shape / (rate + 1) ** x
        colour = x - (family == "Categorical")
        chance = Fraction(urn[colour]) / sum(urn)
        urn[colour] += 1
        return chance

    def joint(self, without=()):
        urns = {}
        return math.prod(self.chance(entry, urns) for entry in self.draws if entry not in without)

    def weights(self, names, index, values):
        """The joint at each choice of values for these arrays' entries."""
        entries, before, found = [(name, index) for name in names], dict(self.state), {}
        for choice in product(*values):
            self.state.update(zip(entries, choice, strict=True))
            found[choice] = self.joint()
        self.state = before
        return found

    def conditional(self, names, index, values, kept=slice(None)):
        """The distribution of the `kept` ones among the arrays' entries."""
        weights, totals = self.weights(names, index, values), defaultdict(int)
        for choice, weight in weights.items():
            totals[choice[kept] if len(choice[kept]) > 1 else choice[kept][0]] += weight / sum(weights.values())
        return dict(totals)

    def positions(self, names):
        return [
            index for name, index in self.draws if name == names[0] and all((n, index) in self.state for n in names)
        ]

    def data(self):
        """None stands for each entry that a guard leaves out."""
        data = dict(self.inputs)
        for line in (line for line in self.lines if line.name not in self.priors):
            data[line.name] = self.filled(line, (), {})
        return data

    def filled(self, line, index, scope):
        if len(index) == len(line.loops):
            return self.state.get((line.name, index))
        name, _, high = line.loops[len(index)]
        return [self.filled(line, (*index, i), {**scope, name: i}) for i in range(1, self.run(high, scope) + 1)]
