"""The joint probability of a model's draws, with every parameter integrated out."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from dirderive.algebra.rules.conjugacy import conjugate_integral, density, inserting_density, likelihood
from dirderive.algebra.rules.loops import pull_constants
from dirderive.errors import Unsupported
from dirderive.inference.counts import Counts, primed, tally_sum
from dirderive.kernel.chain import Chain, Detail
from dirderive.kernel.prose import Equation, say
from dirderive.kernel.rule import Context, Rule, rule
from dirderive.kernel.script import Block, Definition, Heading
from dirderive.model.graph import Prior
from dirderive.terms.algebra import expand
from dirderive.terms.build import addends, exp, group, nest, unnest, variables, with_body
from dirderive.terms.nodes import ONE, ZERO, Big, Call, E, Integral, Term, Var, big, mul, powers, substitute


class Joint(NamedTuple):
    """`factors` holds each prior's factor with every tally by name, even one that the chain shows as known."""

    chain: Chain
    factors: dict[str, Term]


def prior_density(prior: Prior) -> Term:
    return Call("density", prior.entry)


def integrated(prior: Prior, counts: Counts) -> Term:
    """The integral, over all of a prior's rows, of its density times its draws."""
    draws = (nest("prod", likelihood(draw)[0], draw.loops) for draw in counts.model.draws_from[prior.name])
    body = mul(nest("prod", prior_density(prior), prior.loops), *draws)
    return Integral(body, Var(prior.name), prior.domain) if prior.loops else prior.integral(body)


def collecting_counts(counts: Counts) -> Rule:
    @rule("integral")
    def collect_counts(term: Term, context: Context) -> Term | None:
        """Equal factors gather into powers, and then each row's integral stands alone."""
        assert isinstance(term, Integral)
        prior = counts.model.priors[term.variable.name]
        tallies, parameter = counts.tallies[prior.name], prior.parameter
        if term.variable.index or any(tally.name.key in term.free for tally in tallies):
            return None
        facts = counts.model.facts.given(*tallies[0].scope([loop.index for loop in prior.axes]))
        found: dict[Term, Term] = {}
        for factor, outer in powers(term.body)[1].items():
            body, loops, _ = unnest(factor, "prod")
            renamed, loops = primed(loops, parameter.free)
            body = substitute(body, renamed)
            for base, exponent in powers(body**outer)[1].items() if body.head != "density" else ():
                for part in addends(exponent) if base == E else [exponent]:
                    entry = next(v for v in variables(part if base == E else base) if v.name == prior.name)
                    generic = exp(-parameter) if base == E else substitute(base, {entry: parameter})
                    weight = -part / entry if base == E else part
                    total = tally_sum(
                        counts.model, loops, zip(entry.index, parameter.index, strict=True), weight, facts
                    )
                    found[generic] = found.get(generic, ZERO) + total
        # The first tally is the power of the parameter itself, the second that of the other factor.
        own = {base: tallies[base != parameter].name for base in found}
        if any(expand(found[base] - counts.sums[name.key]) != ZERO for base, name in own.items()):
            raise Unsupported(f"the draws from {prior.name} do not gather into its counts")
        kernel = mul(*(base**name for base, name in own.items()))
        kernel = big("prod", kernel, prior.label) if prior.label else kernel
        return nest("prod", prior.integral(prior_density(prior) * kernel), prior.loops)

    return collect_counts


def summing_counts(counts: Counts) -> Rule:
    totals = {first.name.key: second.name for first, second in counts.tallies.values() if first.kind == "count"}

    @rule("sum")
    def sum_counts(term: Term, context: Context) -> Term | None:
        """A row's counts add up to its total."""
        assert isinstance(term, Big)
        for part in addends(term.body):
            if isinstance(part, Var) and part.key in totals and part.index[-1] == term.loop.index:
                total = Var(totals[part.key].name, part.index[:-1])
                return total + pull_constants(with_body(term, term.body - part), context.facts)
        return None

    return sum_counts


def _totals(counts: Counts, priors: Iterable[Prior]) -> list[Equation]:
    equations = []
    for prior in priors:
        count, total = counts.tallies[prior.name]
        if prior.label:
            equations.append(Equation(big("sum", count.name, prior.label), counts.shown(total.name), prior.loops))
    return equations


def integrate(chain: Chain, counts: Counts, priors: list[Prior]) -> Chain:
    """From integrals of densities times powers, to gamma functions."""
    chain = chain.apply(inserting_density(counts.model))
    kinds = [say(f"integral-{domain}") for domain in dict.fromkeys(prior.domain for prior in priors)]
    chain = chain.apply(conjugate_integral).amended(reason=say("conjugate-integral", kinds=kinds))
    summed = chain.apply(summing_counts(counts))
    if summed is chain:
        return chain
    return summed.amended(reason=say("sum-counts", sums=_totals(counts, priors)))


def with_known_totals(chain: Chain, counts: Counts) -> Chain:
    return replace(chain, steps=tuple(replace(step, term=counts.shown(step.term)) for step in chain.steps))


def derive_joint(head: Term, counts: Counts) -> Joint:
    model = counts.model
    priors = [prior for prior in model.priors.values() if model.draws_from[prior.name]]
    rest = [nest("prod", likelihood(draw)[1], draw.loops) for draw in model.draws]
    factors = [*(integrated(prior, counts) for prior in priors), *(factor for factor in rest if factor != ONE)]
    start = mul(*map(group, factors)) if len(factors) > 1 else mul(*factors)
    reason = say("integrate-out", names=[Call("all" if p.parameter.index else "one", Var(p.name)) for p in priors])
    chain = Chain(head, counts.facts).then(reason if priors else say("independent-draws"), start)
    if priors:
        chain = integrate(chain.apply(collecting_counts(counts)), counts, priors)
    parts = [base.parts[0] for base in powers(chain.term)[1]] if len(factors) > 1 else [chain.term]
    by_name = {key: part for part in parts for key in part.free}
    own = {prior.name: by_name[counts.tallies[prior.name][0].name.key] for prior in priors}
    return Joint(with_known_totals(chain, counts).amended(detail=Detail.BRIEF), own)


def density_blocks(counts: Counts, priors: Iterable[Prior]) -> list[Block]:
    """Each prior's density. A lone symmetric Dirichlet is reached from the general one, in the open."""
    blocks: list[Block] = []
    for prior in priors:
        chain = Chain(prior_density(prior), counts.facts, over=prior.loops)
        formula = pull_constants(density(prior), counts.facts.given(*prior.scope))
        label, (weight, *_) = prior.label, prior.hyperparameters
        support = say(
            f"on-{prior.domain}", x=Equation(big("sum", prior.parameter, label), ONE) if label else prior.parameter
        )
        if label and len(counts.model.priors) == 1 and not prior.loops and label.index.name not in weight.free:
            names = [v.name for v in variables(weight) if counts.model.inputs.get(v.key) == "hyperparameter"]
            general = Var(names[0] if names else counts.letter("a"), (label.index,))
            counts.definitions[general.key] = Definition(general, weight)
            chain = chain.then(say("density", support=support), density(prior, (general,)))
            chain = chain.then(say("symmetric", equation=Equation(general, weight, (label,))), formula)
        else:
            chain = chain.then(say("density", support=support), formula)
        blocks.append(chain)
    return [Heading(say("heading-density")), *blocks] if blocks else []
