"""The conditional of one entry given all the others: a ratio of joints, in which nearly all cancels."""

from dataclasses import replace
from typing import NamedTuple

from dirderive.algebra.layout import paired, regrouped
from dirderive.algebra.rules import factorials, gamma, indicators, loops
from dirderive.families import domains
from dirderive.inference.changes import Changes
from dirderive.inference.conjugacy import likelihood
from dirderive.inference.counts import Counts
from dirderive.inference.joint import Joint, derive_joint, is_counted_draw, updated_groups
from dirderive.inference.removal import Case, involving, position_cases, position_of
from dirderive.kernel.chain import EQUAL, PROPORTIONAL, Chain, Detail
from dirderive.kernel.events import observed, probability
from dirderive.kernel.prose import Described, Dropped, say
from dirderive.kernel.rule import Context, Rule, rule
from dirderive.model.graph import Model
from dirderive.terms.build import group, in_range, nest, rebound, ungroup, variables, whole
from dirderive.terms.nodes import (
    ONE,
    ZERO,
    Call,
    Loop,
    Num,
    Template,
    Term,
    Var,
    fresh,
    from_powers,
    mul,
    powers,
    substitute,
)


class Conditional(NamedTuple):
    """The chain at one kind of position. `weight` is its result before constants are dropped.

    It cites the `predictions`, which are the densities of its real-valued draws.
    """

    case: Case
    chain: Chain
    weight: Term
    predictions: list[Chain]

    @property
    def normalised(self) -> bool:
        return all(step.relation == EQUAL for step in self.chain.steps)


def is_sequence(model: Model) -> bool:
    """One run of draws from one urn. By symmetry, any draw can then be taken as the last."""
    draw = model.draws[0]
    if len(model.statements) != 2 or len(model.draws) != 1 or len(draw.loops) != 1 or not model.sources(draw):
        return False
    ((index, low, high),) = draw.loops
    are_alike = not any(index.name in argument.free for argument in draw.arguments)
    return are_alike and draw.entry.index == (index,) and low == ONE and isinstance(high, Var | Num)


class Resampling:
    """The conditionals of one array's entries. The joint that they start from is derived once."""

    def __init__(self, model: Model, name: str) -> None:
        self.model, self.sequence = model, is_sequence(model)
        if self.sequence:
            (draw,) = model.draws
            (loop,) = draw.loops
            earlier = replace(draw, loops=(loop._replace(high=loop.high - 1),))
            statements = tuple(earlier if line is draw else line for line in model.statements)
            self.counts = Counts(replace(model, statements=statements), n_is_free=draw.family.support is domains.LABELS)
            self.target = Var(name, (loop.high,))
            self.given: list[Term] = [Call("before", self.target)]
        else:
            self.counts, self.target = Counts(model), position_of(model, name)
            self.given = [*[Call("others", self.target)] * bool(self.target.index), *observed(model, name)]
        low, high = model.values_of(self.target)
        self.value = self._value_name()
        self.counts.taken.add(self.value.name)
        assert low is not None and high is not None
        self.varying = Loop(self.value, low, high)
        self.joint: Joint = derive_joint(probability(self.given if self.sequence else observed(model)), self.counts)
        self._changes = Changes(self.counts, self.target, self.value, self.sequence)
        self._predictions = []
        for priors in updated_groups(model):
            from dirderive.inference.prediction import Prediction

            self._predictions.append(Prediction(self.counts, priors, self.target, self.value))

    def _value_name(self) -> Var:
        """The letter that the model gives to such values, unless the position has it."""
        lines = self.model.arrays[self.target.name]
        sources = (self.model.priors[source.name] for line in lines for source in self.model.sources(line))
        labels = [prior.label.index.name for prior in sources if prior.label and not self.sequence]
        high = lines[0].high
        labels += [
            lp.index.name
            for p in self.model.statements
            if not p.is_discrete
            for lp in p.loops
            if lp.high == high and not self.sequence
        ]
        spare = "ivu" if self.sequence and lines[0].low == ONE else "vuj" if lines[0].low == ZERO else "jku"
        options = [n for n in labels if n not in self.target.free] + [
            n for n in spare if n not in self.counts.taken | self.model.names
        ]
        return Var(options[0]) if options else fresh("v", self.counts.taken | self.model.names)

    def event(self, value: Term | None = None) -> Term:
        """That the target has the value."""
        return Call("is", self.target, value or self.value)

    def conditionals(self) -> list[Conditional]:
        if self.sequence:
            cases = [Case("", (), list(involving(self.model.draws, self.target, self.value, self.model.facts)))]
            cases = [case._replace(groups=[g._replace(where=()) for g in case.groups]) for case in cases]
        else:
            cases = position_cases(self.model, self.target, self.value)
        return [self._conditional(case, main=case is cases[0]) for case in cases]

    def scope(self, case: Case) -> tuple[Term, ...]:
        return (*map(whole, self.target.index), *case.where, whole(self.value), *in_range(self.value, self.varying))

    def _conditional(self, case: Case, main: bool) -> Conditional:
        counts, scope = self.counts, self.scope(case)
        change = self._changes(case.groups, self.model.facts.given(*scope))
        priors, without, added, bounds = change
        named = self._changes.named(change) if main else {}
        shown = {
            key: Template(cell, body + (named[key].name if key in named else added[key].body))
            for key, (cell, body) in without.items()
        }
        factors = [rebound(self.joint.factors[prior.name], self.target.free | self.value.free) for prior in priors]
        ratios = [group(substitute(factor, {}, shown)) / group(substitute(factor, {}, without)) for factor in factors]
        for draw, value, where in case.groups:
            if is_counted_draw(counts, draw) and (factor := likelihood(counts.model, draw, value)[1]) != ONE:
                ratios.append(nest("prod", factor, draw.loops, where))
        chain = Chain(
            probability([self.event()], self.given),
            counts.facts.given(*scope, *bounds),
            where=tuple(case.stated),
            resampled=self.target,
            varying=self.varying,
        )
        involved = (one for one in self._predictions if any(map(one.involves, case.groups)))
        predictions = [one.chain(case.groups, chain) for one in involved]
        ratios += [prediction.head for prediction in predictions]
        chain = replace(chain, facts=chain.facts.given(*counts.facts.all))
        both = [*self.given, self.event()] if self.sequence else [self.event(), *self.given]
        if self.given:
            chain = chain.then(say("conditional-probability"), probability(both) / probability(self.given))
        leaf = (
            len(case.groups) == 1
            and case.groups[0].value == self.value
            and not any(self.value.name in argument.free for argument in case.groups[0].draw.arguments)
        )
        if self.sequence:
            reason = say("one-more-draw", count=self._own_count())
        elif leaf:
            reason = say("ratio-of-joints")
        else:
            reason = say("over-the-rest", value=self.value, line=Described(Call("over-the-rest", probability(both))))
        chain = chain.then(reason, regrouped(ratios), EQUAL if leaf else PROPORTIONAL)
        chain = self._cancelled(chain, ratios, {d.name.key: d.template for d in named.values()})
        if predictions:
            chain = chain.then(say("recall"), substitute(chain.term, {one.head: one.term for one in predictions}))
        weight = chain.term
        if not leaf:
            constant, moving = split_constants(weight, self.value.free)
            if constant != ONE:
                dropped = ungroup(constant)
                below = all(exponent == -ONE for exponent in powers(dropped)[1].values()) and powers(dropped)[0] == 1
                reason = say(
                    "drop-denominator" if below else "drop-constant",
                    factor=Dropped(1 / dropped if below else dropped, below),
                    value=self.value,
                )
                chain = chain.then(reason, moving, PROPORTIONAL)
        return Conditional(case, chain.amended(detail=Detail.BRIEF), weight, predictions)

    def _own_count(self) -> Term:
        (tallies,) = self.counts.tallies.values()
        return Var(tallies[0].name.name, (self.value,)) if tallies[0].kind == "count" else tallies[0].name

    def _cancelled(self, chain: Chain, ratios: list[Term], changes: dict[str, Template]) -> Chain:
        merged = [loops.merge(ungroup(ratio), chain.facts) for ratio in ratios]
        if regrouped(merged) != chain.term:
            chain = chain.then(
                say("common-factors"), regrouped(merged), detail=Detail.NORMAL if changes else Detail.FULL
            )
        if changes:
            chain = chain.then(say("insert-changes"), substitute(chain.term, {}, changes), detail=Detail.FULL)
        start = len(chain.steps)
        sifted = chain.apply(_isolating())
        if sifted is chain:
            chain = chain.amended(detail=Detail.NORMAL)
        elif self.sequence:
            (prior,) = self.model.priors.values()
            chain = sifted.amended(reason=say("cancel-others", index=prior.axes[0].index, value=self.value))
        else:
            chain = sifted
        chain = chain.apply(
            loops.short_range, self._opening_betas(), gamma.recurrence, gamma.to_rising, factorials.binary_rising
        )
        steps = [replace(step, term=paired(step.term, chain.facts)) for step in chain.steps[start:]]
        return replace(chain, steps=(*chain.steps[:start], *steps))

    def _opening_betas(self) -> Rule:
        increments = {name.key for name in self._changes.blocks.values()}

        @rule("mul", needs="beta", cites={"": "beta(a, b) = gamma(a)*gamma(b)/gamma(a + b) if a, b > 0"})
        def to_gamma(term: Term, context: Context) -> Term | None:
            """Papers keep a ratio of beta functions only where a whole block of draws moves."""
            scale, factors = powers(term)
            blocks = [base for base in factors if base.head == "beta" and base.free & increments]
            kept = {
                frozenset(v for v in variables(base) if v.key in self.counts.definitions and v.key not in increments)
                for base in blocks
            }

            def opened(base: Term) -> Term:
                own = frozenset(
                    v for v in variables(base) if v.key in self.counts.definitions and v.key not in increments
                )
                return factorials.gamma_ratio(base) if base.head == "beta" and own not in kept else base

            return from_powers(((opened(base), exponent) for base, exponent in factors.items()), scale)

        return to_gamma


def _isolating() -> Rule:
    @rule("prod", needs="eq", outermost_first=True)
    def cancel_unchanged(term: Term, context: Context) -> Term | None:
        return indicators.cancel_unchanged.rewrite(term, context) or indicators.set_apart.rewrite(term, context)

    return cancel_unchanged


def split_constants(term: Term, names: frozenset[str]) -> tuple[Term, Term]:
    """The factors that are free of the names, and the others, looking into groups."""
    scale, factors = powers(term)
    constant, moving = [Num(scale) * ONE], []
    for base, exponent in factors.items():
        if base.head == "group" and exponent == ONE:
            fixed, rest = split_constants(base.parts[0], names)
            constant.append(fixed)
            moving.append(group(rest))
        else:
            (moving if names & (base.free | exponent.free) else constant).append(base**exponent)
    return mul(*constant), mul(*moving)
