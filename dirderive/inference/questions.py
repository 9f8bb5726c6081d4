"""A question about a model, answered as a whole page."""

from collections.abc import Iterable
from dataclasses import replace

from dirderive.errors import Unsupported
from dirderive.families import domains
from dirderive.inference.conditional import Conditional, Resampling
from dirderive.inference.counts import Counts
from dirderive.inference.folding import fold_of
from dirderive.inference.infinite import feature_cases, is_sometimes_positive, label_cases, to_infinity
from dirderive.inference.joint import counted_priors, density_blocks, derive_joint
from dirderive.inference.labels import Labels, is_feature_matrix
from dirderive.inference.partition import derive_partition, split_joint
from dirderive.inference.plan import is_conjugate, planned
from dirderive.inference.summing import latent_arrays, summed
from dirderive.inference.wording import in_words
from dirderive.kernel.chain import Chain
from dirderive.kernel.events import observed, probability
from dirderive.kernel.later import Later
from dirderive.kernel.prose import Message, say
from dirderive.kernel.script import Aside, Block, Definition, Heading, Script
from dirderive.model.graph import Model, Question
from dirderive.model.resampled import Resampled
from dirderive.model.variable import Variable
from dirderive.terms.build import lt, subterms, transform, ungroup
from dirderive.terms.matrices import component
from dirderive.terms.nodes import INFINITY, ONE, Big, Call, Term, Var, summands


def answer(model: Model, question: Question) -> Script:
    model, staying = planned(model, question)
    limit = Var(question.limit) if question.limit else None
    if limit:
        _check_limit(model, question, limit)
    if question.kind in ("conditional", "predictive"):
        script, counts = _conditional(model, question, limit)
    elif question.kind == "posterior":
        script, counts = _posterior(model, model.priors[question.target or ""])
    else:
        script, counts = _joint(model, question, limit)
    if limit:
        _check_definitions(script, counts, limit)
    folded = [prior for prior in model.priors.values() if prior.name in counts.tallies and fold_of(model, prior)]
    kept = [say("finite-form", size=Var(model.endless))] if model.endless else []
    kept += [say("folded-intro", source=Call("all", Var(prior.name))) for prior in folded]
    kept += [
        say(key, names=[Call("all" if model.lines[name][0].cell.index else "one", Var(name)) for name in names])
        for key, names in (("are-given", question.given), ("must-stay", staying))
        if names
    ]
    return _finish(replace(script, blocks=(*kept, *script.blocks)), counts, model, question)


def _check_limit(model: Model, question: Question, limit: Var) -> None:
    if question.kind == "posterior":
        raise Unsupported("there is no rule for the limit of a posterior")
    for draw in model.draws if not _is_columns(model, question.target or "", limit) else ():
        if any(limit.name in loop.high.free for loop in (*draw.loops, *draw.value_axes)):
            cause = "it counts the data, and the counts would grow with it"
            if (
                any(draw.name == entry.name for line in model.statements for entry in line.reads[1:])
                and not draw.is_discrete
            ):
                cause = f"'{draw.name}' is given, and would need ever more entries"
            raise Unsupported(f"there is no rule for the limit as {limit} -> oo: {cause}")


def _check_definitions(script: Script, counts: Counts, limit: Var) -> None:
    """A limit takes each defined name for a constant. A sum over all labels is one, as unused labels add nothing."""

    sizes = {_size_of(counts.model, name) for name in counts.model.arrays}

    def without_label_sums(node: Term) -> Term:
        return node.rebuilt([ONE, Var("#"), *node.parts[2:]]) if isinstance(node, Big) and is_labels(node) else node

    def is_labels(node: Big) -> bool:
        return node.head == "sum" and node.loop.high in sizes

    ends = [step.term for chain in script.chains if chain.approach for step in chain.steps]
    for name, body, _ in counts.used_by(ends):
        if limit.name in transform(body, without_label_sums).free:
            raise Unsupported(f"there is no rule for the limit as {limit} -> oo: it changes {name} = {body}")


def _has_labels_alone(model: Model) -> bool:
    return len(model.draws) == 1 and model.draws[0].family.support is domains.LABELS


def _posterior(model: Model, prior: Variable) -> tuple[Script, Counts]:
    from dirderive.inference.posterior import derive_posterior

    conjugate = (other for other in model.priors.values() if other is prior or is_conjugate(model, other))
    counts = Counts(model, _has_labels_alone(model), conjugate)
    blocks, chain, cases = derive_posterior(prior, counts)
    page = density_blocks(counts, [prior] if prior.name in counts.tallies else [])
    page += [*_notation(counts, blocks), *blocks, *(block for case in cases.values() for block in case.blocks)]
    return Script(tuple(page), chain, cases, counts.defined), counts


def _joint(model: Model, question: Question, limit: Var | None) -> tuple[Script, Counts]:
    counts, name = Counts(model, _has_labels_alone(model)), question.target or ""
    joint, _, sections = derive_joint(probability(observed(model)), counts)
    labels, blocks, chain = None, list[Block](), joint
    if question.kind == "partition":
        labels = Labels(counts, name, _label_count(model, name))
        blocks, chain = derive_partition(joint, counts, labels, limit)
    elif limit:
        labels = _growing_labels(counts, name, limit)
        chain = joint = to_infinity(split_joint(joint, labels) if labels else joint, limit)
    page = [
        *density_blocks(counts, counted_priors(counts)),
        *_notation(counts, [joint, *blocks]),
        *sections,
        Heading(say("heading-joint")),
        joint,
        *blocks,
    ]
    return Script(tuple(page), chain, {}, counts.defined, used_labels=labels.size if labels else None), counts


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
    if line.family.support is domains.BINARY:
        return line.feature_axis[1].high if is_feature_matrix(model, name) else None
    if not line.is_finite or line.high is None or not line.entry.index or (line.low != ONE and not line.is_given):
        return None
    return None if any(key.endswith("[]") for key in line.high.free) else line.high


def _label_count(model: Model, name: str) -> Term:
    if (size := _size_of(model, name)) is None:
        raise Unsupported(
            f"'{name}' has no partition: it must hold labels, or be a matrix z[i,k] ~ Bernoulli(pi[k]) alone"
        )
    return size


def _missing(counts: Counts, blocks: Iterable[Block], shown: Iterable[Block]) -> list[Definition]:
    """The definitions that the blocks need, and that have not been shown."""
    chains = [b.chain if isinstance(b, Aside) else b for b in blocks if isinstance(b, Chain | Aside)]
    seen = {block.name.key for block in shown if isinstance(block, Definition)}
    return [d for d in counts.used_by(line for chain in chains for line in chain.lines) if d.name.key not in seen]


def _notation(counts: Counts, blocks: Iterable[Block], shown: Iterable[Block] = ()) -> list[Block]:
    """The missing statistics under a heading. An updated parameter waits for the chain that first needs it."""
    missing, new = _missing(counts, blocks, shown), list[Definition]()
    waiting: set[str] = set()
    for definition in missing:
        style = counts.styles.get(definition.name.name)
        if (style and definition.words is None) or definition.body.free & waiting:
            waiting.add(definition.name.key)
        else:
            new.append(definition)
    return [Heading(say("heading-notation")), *new] if new else []


def _with_updates(counts: Counts, blocks: Iterable[Block]) -> list[Block]:
    """The blocks, with each updated parameter defined just before it is used."""
    page: list[Block] = []
    for block in blocks:
        missing = _missing(counts, [block], page) if isinstance(block, Chain) else []
        page += [definition for definition in missing if definition.name.name in counts.styles or definition.words]
        page.append(block)
    return page


def _conditional(model: Model, question: Question, limit: Var | None) -> tuple[Script, Counts]:
    is_predictive, names = question.kind == "predictive", question.targets
    resampling = Resampling(model, [*latent_arrays(model, names[0]), *names] if is_predictive else names)
    counts, found, resampled = resampling.counts, resampling.conditionals(), resampling.resampled
    if is_predictive:
        found = [summed(resampling, one) for one in found]
    labels = _labels_in_the_limit(resampling, names, limit) if limit else None
    scripts = [_at_position(resampling, one, labels, limit, one is found[0]) for one in found]
    main, joint = scripts[0], resampling.joint.chain
    if resampling.sequence:
        joint = replace(joint, resampled=resampled.entries)
    page = density_blocks(counts, counted_priors(counts))
    page += _notation(counts, [joint, *main.blocks] if resampling.sequence else [joint])
    page += [
        *resampling.joint.sections,
        Heading(say("heading-marginal" if resampling.sequence else "heading-joint")),
        joint,
        Heading(say(f"heading-{question.kind}")),
    ]
    if not resampling.sequence:
        if any(model.draws_from.values()):
            page.append(_taking_out(resampled))
        page += _notation(counts, _finite_part(found[0], main), page)[1:]
    cases = dict(main.cases)
    for one, script in zip(found, scripts, strict=True):
        if script is not main:
            page += [Heading(say("heading-ends"))] * (script is scripts[1])
            page += _notation(counts, _finite_part(one, script), page)[1:]
        if len(found) > 1:
            page.append(in_words(one.case, [other.case for other in found], model, resampled.entries[0]))
            cases[one.case.name] = script
        for block in script.blocks:
            if any(block is shown for shown in page):
                continue  # a prediction that several positions share
            page += (
                [block, *_notation(counts, script.blocks, page)[1:]]
                if isinstance(block, Message) and block.key == "limit-intro"
                else [block]
            )
    used_labels = labels.size if labels and not labels.features else None
    return Script(tuple(page), main.main, cases, counts.defined, used_labels=used_labels), counts


def _taking_out(resampled: Resampled) -> Message:
    if len(resampled.symbols) < len(resampled.entries):
        return say("without-the-draw", target=[Call("row", entry) for entry in resampled.entries])
    return say("without-draws", target=resampled.entries, value=resampled.symbols)


def _finite_part(conditional: Conditional, script: Script) -> list[Block]:
    return [*conditional.predictions, *conditional.parts, script.main]


def _labels_in_the_limit(resampling: Resampling, names: list[str], limit: Var) -> Labels | None:
    """`names` are the arrays that the question is about, without those that it sums out."""
    model, entries = resampling.model, resampling.resampled.entries
    growing = [entry for entry in entries if limit.name in (_size_of(model, entry.name) or ONE).free]
    is_summed = len(entries) > len(names)
    if len(growing) > 1 or (is_summed and any(entry.name in names for entry in growing)):
        cause = (
            f"the values of {' and '.join(entry.name for entry in growing)} grow with it; ask for one conditional alone"
        )
        raise Unsupported(f"there is no rule for the limit of a block as {limit} -> oo: {cause}")
    target = (growing or entries)[0]
    return _growing_labels(resampling.counts, target.name, limit, None if resampling.sequence else target)


def _subjects(chain: Chain) -> list[str]:
    """The arrays that the chain's probability is about."""
    return [entry.name for event in chain.head.parts[0].parts if isinstance(entry := event.parts[0], Var)]


def _at_position(
    resampling: Resampling, finite: Conditional, labels: Labels | None, limit: Var | None, main: bool
) -> Script:
    chain = finite.chain
    own = labels if labels and labels.name in _subjects(finite.chain) else None
    if limit and not own:
        if labels:
            chain = replace(chain, facts=chain.facts.given(*resampling.counts.facts.all)).apply(labels.splitting())
            chain = chain.apply(labels.splitting_sum())
        chain = to_infinity(chain, limit, term_by_term=bool(finite.parts))
        if "oo" in chain.term.heads or not (finite.normalised or is_sometimes_positive(chain)):
            raise Unsupported(
                f"the limit as {limit} -> oo is degenerate: the weights tend to {ungroup(chain.term)}, "
                "which can't be normalised"
            )
    blocks: list[Block] = list(finite.predictions)
    if finite.predictions and main:
        blocks = [say("predictive-intro"), *blocks, say("predictive-enters")]
    blocks += [Aside(part) if isinstance(part, Chain) and not main else part for part in (*finite.parts, chain)]
    if not (own and limit):
        numbered = [say("numbered", used=labels.used)] if labels and labels.used.name in chain.term.free else []
        return Script((*numbered, *blocks), chain)
    cases, closing = (feature_cases if own.features else label_cases)(resampling, finite, own, limit)
    blocks += [Heading(say("heading-limit", size=limit, point=INFINITY)), say("limit-intro", used=own.used, size=limit)]
    return Script((*blocks, *(block for case in cases.values() for block in case.blocks), *closing), chain, cases)


def _with_named_sizes(general: tuple[Model, dict[Var, Term]], question: Question) -> tuple[Script, dict[Var, Term]]:
    model, sizes = general
    return answer(model, question), sizes


def _weights(prior: Variable) -> list[Term]:
    """The arguments that must be positive numbers."""
    pairs = zip(prior.family.parameters, prior.arguments, strict=True)
    positive = (argument for parameter, argument in pairs if parameter.domain.is_open)
    return [component(argument, prior.label.index) if prior.label else argument for argument in positive]


def _finish(script: Script, counts: Counts, model: Model, question: Question) -> Script:
    """Give the script, and each of its cases, all that is needed to check and print it alone."""
    # That each name is positive goes without saying; that a − 1 is does not.
    weights = (term for prior in model.priors.values() for term in _weights(prior))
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
            blocks=tuple(_with_updates(counts, (Heading(say("heading-model")), model, *own) if top else own)),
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
