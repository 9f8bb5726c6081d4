"""A question about a model, answered as a whole page."""

from collections.abc import Iterable
from dataclasses import replace

from dirderive.errors import InputError, Unsupported, suggestion
from dirderive.inference.conditional import Conditional, Resampling
from dirderive.inference.counts import Counts
from dirderive.inference.infinite import feature_cases, label_cases, to_infinity
from dirderive.inference.joint import density_blocks, derive_joint
from dirderive.inference.labels import Labels, is_feature_matrix
from dirderive.inference.partition import derive_partition, split_joint
from dirderive.inference.posterior import derive_posterior
from dirderive.kernel.chain import Chain
from dirderive.kernel.events import observed, probability
from dirderive.kernel.later import Later
from dirderive.kernel.prose import Message, say
from dirderive.kernel.script import Aside, Block, Definition, Heading, Script
from dirderive.model.graph import Model, Prior, Question
from dirderive.terms.build import lt, subterms, ungroup, variables
from dirderive.terms.nodes import INFINITY, ONE, Term, Var, summands


def complete(model: Model, kind: str | None, target: str | None, limit: str | None) -> Question:
    """The question, with what the caller left out taken from the model's own `derive` line."""
    own = model.question or Question("conditional")
    if kind is None:
        kind = "posterior" if target in model.priors else own.kind if target in (None, own.target) else "conditional"
    inherits = (kind == "posterior") == (own.kind == "posterior") or own.kind == "joint"
    if kind == own.kind and target in (None, own.target or target):
        limit = limit or own.limit
    place = own.place if target is None else None
    target = target or (own.target if inherits else None) or _default_target(model, kind)
    known = [*model.priors] if kind == "posterior" else [d.name for d in model.draws]
    if kind != "joint" and target not in known:
        what = "a parameter with a prior" if kind == "posterior" else "a drawn variable"
        raise InputError(f"'{target}' is not {what}{suggestion(target or '', known) or _choices(known)}", place)
    if kind in ("conditional", "partition") and any(d.family == "Poisson" for d in model.arrays[target or ""]):
        raise Unsupported(
            f"'{target}' is a Poisson count; only a categorical or Bernoulli variable has a {kind}", place
        )
    scalars = [key for key in model.inputs if not key.endswith("[]")]
    if limit is not None and limit not in scalars:
        hint = suggestion(limit, scalars) or _choices(scalars)
        raise InputError(
            f"'{limit}' is not a size or a hyperparameter of the model{hint}", own.place if limit == own.limit else None
        )
    return Question(kind, target, limit)


def _choices(names: Iterable[str]) -> str:
    listed = ", ".join(dict.fromkeys(names))
    return f"; choose from {listed}" if listed else ""


def _default_target(model: Model, kind: str) -> str | None:
    """The first parameter; or the discrete variable that picks the rows of the most others, z before any."""
    if kind == "posterior":
        return next(iter(model.priors), None)
    discrete = [draw for draw in model.draws if draw.family != "Poisson"] or model.draws
    latent = {v.name for draw in model.draws for v in variables(draw.source)}
    ranked = sorted(discrete, key=lambda draw: (draw.name not in latent, draw.known))
    if not ranked:
        raise InputError("the model has no draw, such as 's[k] ~ Categorical(pi) for k in 1..n'")
    return ranked[0].name


def answer(model: Model, question: Question) -> Script:
    limit = Var(question.limit) if question.limit else None
    name = question.target or ""
    if (
        limit
        and any(limit.name in lp.high.free for d in model.draws for lp in d.loops)
        and not _is_columns(model, name, limit)
    ):
        raise Unsupported(f"there is no limit as {limit} -> oo: it counts the data, and the counts would grow with it")
    if question.kind == "conditional":
        return _finish(*_conditional(model, name, limit), model, question)
    counts = Counts(model, n_is_free=len(model.draws) == 1 and model.draws[0].family == "Categorical")
    if question.kind == "posterior":
        if limit:
            raise Unsupported("there is no rule for the limit of a posterior")
        blocks, chain, cases = derive_posterior(model.priors[name], counts)
        page = [
            *density_blocks(counts, [model.priors[name]]),
            *_notation(counts, [chain]),
            *blocks,
            *cases["mean"].blocks,
        ]
        return _finish(Script(tuple(page), chain, cases, counts.defined), counts, model, question)
    joint = derive_joint(probability(observed(model)), counts).chain
    labels, blocks, chain = None, [], joint
    if question.kind == "partition":
        labels = Labels(counts, name, _label_count(model, name))
        blocks, chain = derive_partition(joint, counts, labels, limit)
    elif limit:
        labels = _growing_labels(counts, name, limit)
        chain = joint = to_infinity(split_joint(joint, labels) if labels else joint, limit)
    page = [
        *density_blocks(counts, _used_priors(model)),
        *_notation(counts, [joint, *blocks]),
        Heading(say("heading-joint")),
        joint,
        *blocks,
    ]
    script = Script(tuple(page), chain, {}, counts.defined, used_labels=labels.size if labels else None)
    return _finish(script, counts, model, question)


def _used_priors(model: Model) -> list[Prior]:
    return [prior for prior in model.priors.values() if model.draws_from[prior.name]]


def _is_columns(model: Model, name: str, size: Term) -> bool:
    return is_feature_matrix(model, name) and size.free <= (_size_of(model, name) or ONE).free


def _growing_labels(counts: Counts, name: str, limit: Var, resampled: Var | None = None) -> Labels | None:
    """The labels whose number grows with the limit: the target's own if they do, else another array's."""
    for array in (name, *counts.model.arrays):
        if (size := _size_of(counts.model, array)) and limit.name in size.free:
            return Labels(counts, array, size, resampled)
    return None


def _size_of(model: Model, name: str) -> Term | None:
    """How many labels, or columns, the array has."""
    line = model.arrays[name][0]
    if line.family == "Bernoulli":
        return line.feature_axis[1].high if is_feature_matrix(model, name) else None
    return (
        line.high if line.high and line.entry.index and not any(key.endswith("[]") for key in line.high.free) else None
    )


def _label_count(model: Model, name: str) -> Term:
    if (size := _size_of(model, name)) is None:
        raise Unsupported(
            f"'{name}' has no partition: it must hold labels, or be a matrix z[i,k] ~ Bernoulli(pi[k]) alone"
        )
    return size


def _notation(counts: Counts, blocks: Iterable[Block], shown: Iterable[Block] = ()) -> list[Block]:
    """The definitions that the blocks need, and that have not been shown."""
    chains = [b.chain if isinstance(b, Aside) else b for b in blocks if isinstance(b, Chain | Aside)]
    terms = [term for chain in chains for term in (chain.head, *(step.term for step in chain.steps))]
    seen = {block.name.key for block in shown if isinstance(block, Definition)}
    new = [d for d in counts.used_by(terms) if d.name.key not in seen]
    return [Heading(say("heading-notation")), *new] if new else []


def _conditional(model: Model, name: str, limit: Var | None) -> tuple[Script, Counts]:
    resampling = Resampling(model, name)
    counts, found = resampling.counts, resampling.conditionals()
    labels = _growing_labels(counts, name, limit, None if resampling.sequence else resampling.target) if limit else None
    scripts = [_at_position(resampling, one, labels, limit, one is found[0]) for one in found]
    main, joint = scripts[0], resampling.joint.chain
    if resampling.sequence:
        joint = replace(joint, resampled=resampling.target)
    page = density_blocks(counts, _used_priors(model))
    page += _notation(counts, [joint, *main.blocks] if resampling.sequence else [joint])
    page += [
        Heading(say("heading-marginal" if resampling.sequence else "heading-joint")),
        joint,
        Heading(say("heading-conditional")),
    ]
    if not resampling.sequence:
        page += [say("without-draws", target=resampling.target, value=resampling.value)] if _used_priors(model) else []
        page += _notation(counts, [main.main], page)[1:]
    cases = dict(main.cases)
    for one, script in zip(found, scripts, strict=True):
        if script is not main:
            page += [Heading(say("heading-ends"))] * (script is scripts[1])
            page += _notation(counts, [script.main], page)[1:]
        if len(found) > 1:
            page.append(say("at-position", conditions=one.case.stated))
            cases[one.case.name] = script
        for block in script.blocks:
            page += (
                [block, *_notation(counts, script.blocks, page)[1:]]
                if isinstance(block, Message) and block.key == "limit-intro"
                else [block]
            )
    used_labels = labels.size if labels and not labels.features else None
    return Script(tuple(page), main.main, cases, counts.defined, used_labels=used_labels), counts


def _at_position(
    resampling: Resampling, finite: Conditional, labels: Labels | None, limit: Var | None, main: bool
) -> Script:
    chain = finite.chain
    own = labels if labels and labels.name == resampling.target.name else None
    if limit and not own:
        if labels:
            chain = replace(chain, facts=chain.facts.given(*resampling.counts.facts.all)).apply(labels.splitting())
        chain = to_infinity(chain, limit)
        if "oo" in chain.term.heads or not (finite.normalised or chain.facts.positive(ungroup(chain.term))):
            raise Unsupported(
                f"the limit as {limit} -> oo is degenerate: the weights tend to {ungroup(chain.term)}, "
                "which can't be normalised"
            )
    blocks: list[Block] = [chain if main else Aside(chain)]
    if not (own and limit):
        numbered = [say("numbered", used=labels.used)] if labels and labels.used.name in chain.term.free else []
        return Script((*numbered, *blocks), chain)
    cases, closing = (feature_cases if own.features else label_cases)(resampling, finite, own, limit)
    blocks += [Heading(say("heading-limit", size=limit, point=INFINITY)), say("limit-intro", used=own.used, size=limit)]
    return Script((*blocks, *(block for case in cases.values() for block in case.blocks), *closing), chain, cases)


def _with_named_sizes(general: tuple[Model, dict[Var, Term]], question: Question) -> tuple[Script, dict[Var, Term]]:
    model, sizes = general
    return answer(model, question), sizes


def _finish(script: Script, counts: Counts, model: Model, question: Question) -> Script:
    """Give the script, and each of its cases, all that is needed to check and print it alone."""
    # That each name is positive goes without saying; that a − 1 is does not.
    weights = (term for prior in model.priors.values() for term in prior.hyperparameters)
    conditions = tuple(
        dict.fromkeys(
            lt(0, w)
            for w in weights
            if any(c < 0 for node in subterms(w) if node.head == "add" for c in summands(node).values())
        )
    )

    general = Later(_with_named_sizes, model.general, question) if model.general else None

    def completed(part: Script, top: bool) -> Script:
        own = (
            part.blocks
            if top
            else (*_notation(counts, part.blocks), *(b.chain if isinstance(b, Aside) else b for b in part.blocks))
        )
        return replace(
            part,
            blocks=(Heading(say("heading-model")), model, *own) if top else own,
            cases={name: completed(case, False) for name, case in part.cases.items()},
            definitions=counts.defined,
            styles=counts.styles,
            model=model,
            question=question,
            title=model.title if top else "",
            stated=conditions,
            used_labels=script.used_labels,
            general=general,
        )

    return completed(script, True)
