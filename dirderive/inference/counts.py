"""Counts: tallies of a model's draws, with their names and definitions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import count, permutations
from typing import NamedTuple

from dirderive.algebra.rules.elementary import decide
from dirderive.algebra.rules.indicators import sift_sum
from dirderive.algebra.rules.loops import length
from dirderive.kernel.prose import Message, say
from dirderive.kernel.rule import Context, rule
from dirderive.kernel.script import Definition, Style
from dirderive.model.graph import Draw, Model, Prior
from dirderive.terms.build import eq, le, nest, separate, variables, whole, with_body
from dirderive.terms.conditions import Each, Fact
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import ONE, Big, Call, Loop, Template, Term, Var, add, fresh, mul, substitute


class Draws(NamedTuple):
    """Some of the draws of one line: those for which the conditions hold. `value` is what each drew."""

    draw: Draw
    value: Term
    where: tuple[Term, ...] = ()

    def setting(self, values: dict[Term, Term]) -> Draws:
        """The same with names or entries replaced; a loop whose index is set to a value goes away."""
        draw = self.draw
        loops = tuple(
            Loop(lp.index, *(substitute(end, values) for end in lp[1:])) for lp in draw.loops if lp.index not in values
        )
        entry = Var(draw.name, tuple(substitute(part, values) for part in draw.entry.index))
        source, exposure = substitute(draw.source, values), substitute(draw.exposure, values)
        draw = replace(draw, entry=entry, loops=loops, source=source, exposure=exposure)
        return Draws(draw, substitute(self.value, values), tuple(substitute(c, values) for c in self.where))

    def avoiding(self, names: Iterable[str]) -> Draws:
        """The same with its loop indices primed where they would clash."""
        renamed, loops = primed(self.draw.loops, names)
        moved = self.setting(renamed)
        return moved._replace(draw=replace(moved.draw, loops=tuple(loops)))


def primed(loops: Sequence[Loop], names: Iterable[str]) -> tuple[dict[Term, Term], list[Loop]]:
    """The loops with new indices in place of those among the names, and the renaming."""
    clashing = set(names)
    taken = clashing | {loop.index.name for loop in loops}
    renamed: dict[Term, Term] = {}
    result = []
    for index, low, high in loops:
        new = fresh(index.name, taken) if index.name in clashing else index
        result.append(Loop(new, substitute(low, renamed), substitute(high, renamed)))
        if new != index:
            renamed[index] = new
            taken.add(new.name)
    return renamed, result


def all_of(draws: Iterable[Draw]) -> list[Draws]:
    return [Draws(draw, draw.entry) for draw in draws]


class Tally(NamedTuple):
    """One kind of count of the draws from a prior: `name`'s subscripts are a row, and for a "count" a value."""

    name: Var
    prior: Prior
    kind: str  # count, total, ones, zeros, sum or exposure

    def of(self, model: Model, groups: Iterable[Draws], index: Sequence[Term], facts: Facts) -> Term:
        """The tally of these draws in the cell `index`."""
        parts = []
        for group in groups:
            draw, value, where = group.avoiding(name for part in index for name in part.free)
            keys = (*draw.source.parts, *[value] * (self.kind == "count"))
            weight = {"ones": value, "sum": value, "zeros": 1 - value, "exposure": draw.exposure}.get(self.kind, ONE)
            parts.append(tally_sum(model, draw.loops, zip(keys, index, strict=True), weight, facts, where))
        return add(*parts)

    def scope(self, index: Sequence[Var]) -> list[Term]:
        """That the subscripts are in range."""
        names = dict(zip((loop.index for loop in self.prior.axes), index, strict=False))
        loops = [
            Loop(new, *(substitute(end, names) for end in loop[1:]))
            for loop, new in zip(self.prior.axes, index, strict=False)
        ]
        return [c for new, low, high in loops for c in (whole(new), le(low, new), le(new, high))]


def tally_sum(
    model: Model,
    loops: Sequence[Loop],
    tests: Iterable[tuple[Term, Term]],
    weight: Term,
    facts: Facts,
    where: Iterable[Term] = (),
) -> Term:
    """Σ weight over the draws for which each pair is equal, without the loops that such a test settles."""

    @rule("sum")
    def pull_factors(term: Term, context: Context) -> Term | None:
        assert isinstance(term, Big)
        # Outside a sum that may be empty, an entry must be one that exists regardless.
        risky = [
            entry.key
            for entry in variables(separate(term.body, term.loop.index.free)[0])
            if entry.index
            and not (
                model.defines(entry, context.facts)
                if entry.name in model.arrays
                else model.inputs.get(entry.key) == "size"
            )
        ]
        constant, moving = separate(term.body, [term.loop.index.name, *risky])
        return constant * ((length(term, context) if moving == ONE else None) or with_body(term, moving))

    term = nest("sum", mul(*(eq(part, key) for key, part in tests), weight), loops, where)
    return decide(pull_factors(sift_sum(term, facts), facts), facts)


class Counts:
    """The names that a derivation introduces, and what is known of them."""

    def __init__(self, model: Model, n_is_free: bool = False) -> None:
        self.model, self.facts = model, model.facts
        self.taken = {*model.names, *(name.partition("_")[0] for name in model.names)} - (
            {"n"} if n_is_free and not any(key[:2] in ("n[", "n_") for key in model.inputs) else set()
        )
        self.definitions: dict[str, Definition] = {}
        self.styles: dict[str, Style] = {}
        self.tallies: dict[str, list[Tally]] = {}
        self.sums: dict[str, Term] = {}  # each tally written as a sum, whether or not it keeps its name
        self.known: dict[str, Template] = {}  # the tallies that need no name of their own
        self._by_reads: dict[frozenset[str], list[Definition]] = {}
        priors = list(model.priors.values())
        for prior in priors:
            self.tallies[prior.name] = [self._first_tally(prior)]
        for prior in priors:
            self.tallies[prior.name].append(self._second_tally(prior))

    @property
    def defined(self) -> tuple[Definition, ...]:
        return tuple(self.definitions.values())

    def letter(self, preferred: str = "") -> str:
        options = (*preferred, *"nmrquhgs", *(f"n{number}" for number in range(1, len(self.taken) + 2)))
        name = next(option for option in options if option not in self.taken)
        self.taken.add(name)
        return name

    def derived(self, name: str, suffix: str, **marks: bool) -> str:
        """A name for a variant of another, which prints as that one with marks."""
        new = next(option for n in count() if (option := f"{name}_{suffix}{n or ''}") not in self.taken)
        self.taken.add(new)
        self.styles[new] = self.styles.get(name, Style(name))._replace(**marks)  # type: ignore[arg-type]
        return new

    def define(
        self, name: Var, body: Term, words: Message | None, scope: Iterable[Term] = (), facts: Facts | None = None
    ) -> Var:
        self.definitions[name.key] = Definition(name, body, words)
        inside = (facts or self.model.facts).given(*scope)
        self.know(name, le(0, name), *[whole(name)] * inside.integer(body))
        return name

    def know(self, name: Var, *conditions: Term) -> None:
        new: list[Fact] = [Each(name, condition) if name.index else condition for condition in conditions]
        self.facts = self.facts.given(*new)

    def _sum(self, tally: Tally) -> Term:
        index = [part for part in tally.name.index if isinstance(part, Var)]
        facts = self.model.facts.given(*tally.scope(index))
        return tally.of(self.model, all_of(self.model.draws_from[tally.prior.name]), index, facts)

    def _named(self, tally: Tally, body: Term) -> Tally:
        prior, index = tally.prior, [part for part in tally.name.index if isinstance(part, Var)]
        users = [Var(name) for name in dict.fromkeys(draw.name for draw in self.model.draws_from[prior.name])]
        value = self.shown_value(repr(users[0]), index[-1]) if tally.kind == "count" and users else index[-1:]
        words = say(f"tally-{tally.kind}", source=Call("row", prior.entry), value=value)
        self.define(tally.name, body, words, tally.scope(index))
        self._by_reads.setdefault(self._reads(body), []).append(self.definitions[tally.name.key])
        self.sums[tally.name.key] = body
        return tally

    def shown_value(self, array: str, value: Term) -> Term:
        """ω_i for the value i, if the model names its values."""
        return Var(self.model.value_names[array], (value,)) if array in self.model.value_names else value

    def _reads(self, term: Term) -> frozenset[str]:
        return frozenset(key for key in term.free if key.removesuffix("[]") in self.model.arrays)

    def _first_tally(self, prior: Prior) -> Tally:
        kind, preferred = {"Dirichlet": ("count", ""), "Beta": ("ones", "m"), "Gamma": ("sum", "s")}[prior.family]
        if not prior.parameter.index:
            self.taken |= self.model.names
        tally = Tally(Var(self.letter(preferred), prior.parameter.index), prior, kind)
        return self._named(tally, self._sum(tally))

    def _second_tally(self, prior: Prior) -> Tally:
        """A row's total, its zeros or its exposure, which is often known from the sizes or the other counts."""
        first = self.tallies[prior.name][0].name
        kind = {"Dirichlet": "total", "Beta": "zeros", "Gamma": "exposure"}[prior.family]
        draft = Tally(Var("#", prior.entry.index), prior, kind)
        body = self._sum(draft)
        known = self._recognised(
            self._sum(draft._replace(kind="total")) if kind == "zeros" else body, prior.entry.index
        )
        if kind == "exposure":
            name = self.letter() if known is None else self.derived(first.name, "exposure")
        else:
            name = (
                self.derived(first.name, "total", total=True)
                if kind == "total"
                else self.derived(first.name, "zeros", bar=True)
            )
        tally = draft._replace(name=Var(name, prior.entry.index))
        if known is None:
            return self._named(tally, body)
        self.sums[tally.name.key] = body
        self.known[tally.name.key] = Definition(tally.name, known - first if kind == "zeros" else known).template
        if kind != "exposure":
            self.know(first, le(first, known))
        return tally

    def _recognised(self, body: Term, index: tuple[Term, ...]) -> Term | None:
        if "sum" not in body.heads and not self._reads(body):
            return body
        for other in self._by_reads.get(self._reads(body), ())[:8]:
            for subscripts in permutations(index, len(other.name.index)):
                if (
                    other.body.free
                    and "sum" not in (ratio := body / other.template.at(subscripts)).heads
                    and not self._reads(ratio)
                ):
                    return ratio * Var(other.name.name, subscripts)
        return None

    def shown(self, term: Term) -> Term:
        """The term with each known tally replaced by its value."""
        return substitute(term, {}, self.known)

    def used_by(self, terms: Iterable[Term], keep: Callable[[Definition], bool] = lambda _: True) -> list[Definition]:
        """The definitions that the terms need, directly or not, in the order that they were made."""
        needed = set().union(*(term.free for term in terms))
        for definition in reversed(self.definitions.values()):
            if definition.name.key in needed:
                needed |= definition.template.free
        return [d for key, d in self.definitions.items() if key in needed and keep(d)]
