"""The posterior of a parameter, and its mean."""

from dataclasses import replace

from dirderive.algebra.expect import cancel_integrals
from dirderive.algebra.rules.conjugacy import conjugate_integral, exponents
from dirderive.inference.counts import Counts
from dirderive.inference.joint import collecting_counts, integrate, integrated, summing_counts, with_known_totals
from dirderive.kernel.chain import Chain, Detail
from dirderive.kernel.events import expectation, observed, probability
from dirderive.kernel.prose import Law, say
from dirderive.kernel.script import Block, Heading, Remark, Script
from dirderive.model.graph import Prior
from dirderive.terms.build import group, in_range, separate, ungroup, unnest, whole
from dirderive.terms.nodes import Call, Integral, Loop, Var, fresh


def derive_posterior(prior: Prior, counts: Counts) -> tuple[list[Block], Chain, dict[str, Script]]:
    data, facts = observed(counts.model), counts.facts.given(*prior.scope)
    keys = [prior.name, prior.name + "[]"]
    evidence = unnest(collecting_counts(counts)(integrated(prior, counts), counts.facts), "prod")[0]
    assert isinstance(evidence, Integral)
    chain = Chain(probability([prior.entry], data), facts, over=prior.loops).then(
        say("bayes", source=Call("row", prior.entry)), evidence.body / evidence
    )
    chain = integrate(chain, counts, [prior])
    constant, kernel = separate(ungroup(chain.term), keys)
    laid_out = [
        replace(s, term=group(separate(s.term, keys)[0]) * kernel) if "integral" not in s.term.heads else s
        for s in chain.steps
    ]
    chain = replace(chain, steps=tuple(laid_out)).amended(detail=Detail.BRIEF)
    label, parameters = exponents(kernel, prior.entry, prior.domain, evidence.size)
    named = Call(prior.family, *map(counts.shown, parameters), *(label[::2] if label else ()))

    over, entry = prior.loops, prior.parameter
    if prior.label:
        taken = counts.taken | counts.model.names
        index = fresh(next((name for name in "ijlvurspq" if name not in taken), prior.label.index.name), taken)
        over, entry = (*over, Loop(index, *prior.label[1:])), Var(prior.name, (*prior.entry.index, index))
        facts = facts.given(whole(index), *in_range(index, over[-1]))
    mean = Chain(expectation(entry, data), facts, over=over)
    mean = mean.then(say("posterior-mean"), group(constant) * prior.integral(entry * kernel)).apply(conjugate_integral)
    mean = mean.amended(reason=say("conjugate-integral", kinds=[say(f"integral-{prior.domain}")]))
    mean = with_known_totals(cancel_integrals(mean, summing_counts(counts)), counts).amended(detail=Detail.BRIEF)
    chain = with_known_totals(chain, counts)
    recognised = Remark(chain, say("posterior-is", distribution=Law(named, prior.entry)))
    blocks: list[Block] = [Heading(say("heading-posterior")), chain, recognised]
    return blocks, chain, {"mean": Script((Heading(say("heading-mean")), mean), mean)}
