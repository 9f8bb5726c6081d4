"""Used and unused labels. The used ones are numbered 1, 2, …, which the model's symmetry allows."""

from collections.abc import Callable

from dirderive.algebra.rules import factorials, loops
from dirderive.errors import Unsupported
from dirderive.inference.counts import Counts, all_of, tally_sum
from dirderive.inference.removal import other_entries
from dirderive.kernel.prose import say
from dirderive.kernel.rule import Context, Rule, rule
from dirderive.model.graph import Draw, Model, Prior
from dirderive.terms.build import le, lt, transform, ungroup, variables
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import ONE, ZERO, Big, Loop, Term, Var, add, big, call, fresh


def is_feature_matrix(model: Model, name: str) -> bool:
    """Whether the array is z[i,k] ~ Bernoulli(pi[k]), and the model has nothing else."""
    draw, *others = model.draws
    matrix = len(draw.loops) == 2 and set(draw.entry.index) == {loop.index for loop in draw.loops}
    by_column = not draw.known and len(draw.source.parts) == 1 and draw.source.parts[0] in draw.entry.index
    rectangular = all(
        loop.low == ONE and loop.high.free <= model.inputs.keys() and not any(v.index for v in variables(loop.high))
        for loop in draw.loops
    )
    alone = not others and len(model.statements) == 2 and draw.name == name and draw.family == "Bernoulli"
    return (
        alone
        and matrix
        and by_column
        and rectangular
        and draw.feature_axis[1][1:] == next(iter(model.priors.values())).loops[0][1:]
    )


def check_symmetric(model: Model, size: Term, features: bool) -> None:
    """Refuse a model in which one label is not like another."""
    for line in model.statements:
        if isinstance(line, Prior):
            indices = {loop.index.name for loop in line.axes if loop.high == size}
            culprits = [term for term in line.hyperparameters if term.free & indices]
        else:
            culprits = _asymmetries(model, line, size) if isinstance(line, Draw) and not features else []
        if culprits:
            cause = f"{culprits[0]} tells one of the {size} labels from another"
            raise Unsupported(
                f"the labels are not interchangeable, so there is no such limit or partition: {cause}", line.place
            )


def _asymmetries(model: Model, draw: Draw, size: Term) -> list[Term]:
    """A label may pick a row of a prior that has one row for each label, and may do nothing else."""
    labelled = model.labelled_by(size)

    def is_label(term: Term) -> bool:
        return isinstance(term, Var) and term.name in labelled

    found: list[Term] = [draw.entry for loop in draw.loops if size.free & loop.high.free]
    found += [draw.source] * (draw.known and draw.name in labelled)
    others = [draw.exposure, draw.source]
    if not draw.known and isinstance(draw.source, Var):
        rows = list(zip(model.priors[draw.source.name].axes, draw.source.index, strict=False))
        found += [
            row for axis, row in rows if (axis[1:] == (ONE, size) and bool(size.free or is_label(row))) != is_label(row)
        ]
        others = [draw.exposure, *(part for _, row in rows for part in (row.parts if is_label(row) else [row]))]
    return found + [term for term in others if any(map(is_label, variables(term)))]


class Labels:
    """`occupancy` counts the entries that have a label (or a column's ones); `used` is how many labels have any."""

    def __init__(self, counts: Counts, name: str, size: Term, resampled: Var | None = None) -> None:
        self.counts, self.size, self.name = counts, size, name
        model = counts.model
        self.features = model.arrays[name][0].family == "Bernoulli"
        self.arrays = {name} if self.features else set(model.labelled_by(size))
        check_symmetric(model, size, self.features)
        letter = next((lp.index.name for p in model.priors.values() for lp in p.axes if lp.high == size), "j")
        self.loop = Loop(fresh(letter, resampled.free if resampled else ()), ONE, size)
        self.occupancy = self._occupancy(resampled)
        plain = "K" not in counts.taken | model.names
        self.used = Var("K") if plain else fresh(f"{size if isinstance(size, Var) else 'K'}_+", counts.taken)
        counts.taken.add(self.used.name)
        words = say("used-features" if self.features else "used-labels")
        counts.define(self.used, big("sum", lt(0, self.occupancy), self.loop), words)
        counts.know(self.used, le(self.used, size))

    def _occupancy(self, resampled: Var | None) -> Var:
        counts, index = self.counts, self.loop.index
        lines = [line for name in counts.model.arrays if name in self.arrays for line in counts.model.arrays[name]]
        facts = counts.model.facts.inside(self.loop)
        if self.features:
            axis = lines[0].feature_axis[0]
            row = resampled.index[1 - axis] if resampled else None
            draw = all_of(lines)[0].avoiding({index.name, *(row.free if row else ())}).draw
            where = [call("ne", draw.entry.index[1 - axis], row)] if row else []
            body = tally_sum(counts.model, draw.loops, [(draw.entry.index[axis], index)], draw.entry, facts, where)
        else:
            groups = [
                g.avoiding([index.name]) for g in (other_entries(lines, resampled) if resampled else all_of(lines))
            ]
            body = add(
                *(tally_sum(counts.model, g.draw.loops, [(g.value, index)], ONE, facts, g.where) for g in groups)
            )
        for definition in counts.definitions.values():
            if len(definition.name.index) == 1 and definition.template.at([index]) == body:
                return Var(definition.name.name, (index,))
        return counts.define(Var(counts.letter(), (index,)), body, say("occupancy"))

    def occupancy_of(self, label: Term) -> Var:
        return Var(self.occupancy.name, (label,))

    def know_numbered(self) -> None:
        """Record that each of the first labels is in use."""
        self.counts.know(self.occupancy, le(le(self.loop.index, self.used), self.occupancy))

    def at_unused(self, term: Term, label: Var, facts: Facts) -> Term:
        """The term at a label that no entry has: each count of it is 0."""
        emptied = transform(term, self._emptying(label))
        return loops.pull_constants(factorials.evaluate(emptied, facts), facts) if emptied != term else term

    def _emptying(self, label: Var) -> Callable[[Term], Term]:
        def empty(node: Term) -> Term:
            if label not in node.parts:
                return node
            if isinstance(node, Var) and (definition := self.counts.definitions.get(node.key)):
                return ZERO if transform(definition.template.at(node.index), empty) == ZERO else node
            if self.features:
                return ZERO if isinstance(node, Var) and node.name == self.name else node
            is_entry = any(isinstance(side, Var) and side.name in self.arrays for side in node.parts)
            return ZERO if node.head == "eq" and is_entry else node

        return empty

    def splitting(self, unused: Var | None = None) -> Rule:
        """∏ over all labels, as that over the used ones times a power of the factor of an unused one."""

        @rule("prod")
        def split_used(term: Term, context: Context) -> Term | None:
            assert isinstance(term, Big)
            index = term.loop.index
            if term.loop[1:] != (ONE, self.size):
                return None
            inside = context.inside(term.loop).facts
            empty = loops.pull_constants(ungroup(self.at_unused(term.body, index, inside)), inside)
            if index.name in empty.free or (term.where and empty != ONE):
                raise Unsupported(f"the factor {empty} of an unused label cannot be gathered")
            where = [condition for condition in term.where if not (unused and condition == call("ne", index, unused))]
            return big("prod", term.body, term.loop._replace(high=self.used), where) * empty ** (self.size - self.used)

        return split_used
