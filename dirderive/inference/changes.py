"""A count as n = n⁻ + Δ: without the draws that involve the resampled entry, and what those add."""

from typing import NamedTuple

from dirderive.algebra.rules.elementary import decide
from dirderive.inference.counts import Counts
from dirderive.inference.draws import Draws, primed
from dirderive.inference.removal import remaining
from dirderive.inference.tallies import Tally
from dirderive.kernel.prose import say
from dirderive.kernel.script import Definition
from dirderive.model.variable import Variable
from dirderive.terms.algebra import expand
from dirderive.terms.build import le, whole
from dirderive.terms.conditions import Each, Fact
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import ZERO, Big, Call, Template, Term, Var, powers, substitute, summands


class Change(NamedTuple):
    """For the priors that the removed draws use: each tally, by its key, without them and as they add to it."""

    priors: list[Variable]
    without: dict[str, Template]
    added: dict[str, Template]
    facts: list[Fact]


class Changes:
    """In a `sequence` the counts already leave out the last draw, so they keep their names."""

    def __init__(self, counts: Counts, target: Var, value: Var, sequence: bool) -> None:
        self.counts, self.target, self.value, self.sequence = counts, target, value, sequence
        self.blocks: dict[Term, Var] = {}  # the name of each sum over removed draws, by its shape
        self._reduced: dict[str, Template] = {}
        self._ones: list[str] = []  # the letters of counts of ones; a count of zeros takes the same one, with a bar

    def __call__(self, removed: list[Draws], facts: Facts) -> Change:
        counts = self.counts
        groups: dict[str, list[Draws]] = {}
        for group in removed:
            for source in counts.model.sources(group.draw):
                if source.name in counts.tallies:
                    groups.setdefault(source.name, []).append(group)
        priors = [prior for name, prior in counts.model.priors.items() if name in groups]
        tallies = {tally.name.key: tally for prior in priors for tally in counts.tallies[prior.name]}
        added = {key: self._increment(tally, groups[tally.prior.name], facts) for key, tally in tallies.items()}
        without = {key: self._without(tally, facts) for key, tally in tallies.items() if key not in counts.known}
        restored = {key: Template(cell, body + added[key].body) for key, (cell, body) in without.items()}
        for key in tallies.keys() & counts.known.keys():
            cell, increment = added[key]
            known = counts.known[key].at(cell)
            without[key] = Template(
                cell, known if self.sequence else expand(substitute(known, {}, restored) - increment)
            )
        bounds: list[Fact] = []
        for first, second in (counts.tallies[prior.name] for prior in priors):
            entry, other = without[first.name.key].body, without[second.name.key].body
            if isinstance(entry, Var) and entry.index and second.name.key in counts.known:
                if second.statistic is None:
                    bounds.append(Each(entry, le(entry, other)))
                elif second.kind in ("zeros", "failures"):
                    bounds.append(Each(entry, le(0, other)))
        return Change(priors, without, added, bounds)

    def named(self, change: Change) -> dict[str, Definition]:
        """Δ for each increment of several terms, which is too wide to stand inside a gamma function."""
        counts, named = self.counts, {}
        for tally in (tally for prior in change.priors for tally in counts.tallies[prior.name]):
            cell, body = change.added[tally.name.key]
            if tally.name.key not in counts.known and sum("eq" in part.heads for part in summands(body)) > 1:
                name = Var(counts.derived(tally.name.name, "change", change=True), (*cell, self.value))
                counts.define(name, body, say("change", count=Var(tally.name.name, cell)))
                named[tally.name.key] = counts.definitions[name.key]
        return named

    def _cell(self, tally: Tally) -> tuple[Var, ...]:
        """Subscripts for a tally that can't be mistaken for the position or the value."""
        axes = tally.prior.axes[: len(tally.name.index)]
        return tuple(loop.index for loop in primed(axes, self.target.free | self.value.free)[1])

    def _without(self, tally: Tally, facts: Facts) -> Template:
        """The tally of the other draws under a name; or 0, if at these positions there are none."""
        key, counts, cell = tally.name.key, self.counts, self._cell(tally)
        name = Var(tally.name.name, cell)
        if self.sequence:
            return Template(cell, name)
        if key not in self._reduced:
            anywhere = counts.model.facts.given(*tally.scope(cell), *map(whole, self.target.index))
            body = tally.of(
                self.counts.model, remaining(counts.model.draws_from[tally.prior.name], self.target), cell, anywhere
            )
            reduced = Var(counts.derived(name.name, "minus", reduced=True), cell)
            self._reduced[key] = Template(
                cell, counts.define(reduced, body, say("reduced", count=name), facts=anywhere)
            )
        reduced_name = self._reduced[key].body
        assert isinstance(reduced_name, Var)
        body = counts.definitions[reduced_name.key].body
        return Template(cell, ZERO) if "sum" not in body.heads and decide(body, facts) == ZERO else self._reduced[key]

    def _increment(self, tally: Tally, groups: list[Draws], facts: Facts) -> Template:
        """What the removed draws add to a tally. Each sum that is left in it gets a name."""
        cell = self._cell(tally)
        facts = facts.given(*tally.scope(cell))
        term = tally.of(self.counts.model, groups, cell, facts)
        inputs = self.counts.model.inputs
        order = [
            name for name in (*self.target.index, self.value, *cell) if isinstance(name, Var) and name.key not in inputs
        ]
        for part in summands(term):
            factors = powers(part)[1]
            pinned = {
                a: b for test in factors if test.head == "eq" for a, b in (test.parts, test.parts[::-1]) if a in cell
            }
            row = Var(tally.prior.name, tuple(pinned.get(i, i) for i in cell[: len(tally.prior.entry.index)]))
            for total in (base for base in factors if isinstance(base, Big)):
                index = tuple(name for name in order if name.name in total.free)
                shape = substitute(total, {name: Var(f"#{place}") for place, name in enumerate(index)})
                if shape not in self.blocks:
                    words = say(f"increment-{tally.kind}", source=Call("row", row), value=cell[-1:])
                    self.blocks[shape] = self.counts.define(Var(self._letter(tally), index), total, words, facts=facts)
                term = substitute(term, {total: Var(self.blocks[shape].name, index)})
        return Template(cell, term)

    def _letter(self, tally: Tally) -> str:
        if tally.kind == "zeros" and self._ones:
            return self.counts.derived(self._ones.pop(0), "zeros", bar=True)
        letter = self.counts.letter()
        self._ones += [letter] * (tally.kind == "ones")
        return letter
