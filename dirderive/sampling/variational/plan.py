"""The checked derivation that a variational fit is made from, and where its arrays are stored."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from dirderive.algebra.passes import Pass, flattened, solved
from dirderive.errors import Unsupported
from dirderive.families import given
from dirderive.inference.variational.page import derive_mean_field
from dirderive.inference.variational.updates import Update
from dirderive.kernel.script import Definition
from dirderive.model.factor import Factor
from dirderive.model.graph import Model, Question
from dirderive.model.variable import Variable
from dirderive.sampling.plan import checked
from dirderive.sampling.request import Request
from dirderive.sampling.storage import Storage
from dirderive.terms.build import eq, transform, ungroup, variables
from dirderive.terms.matrices import row_of
from dirderive.terms.nodes import ONE, ZERO, Loop, Template, Term, Var, substitute


class Plan:
    """`kept` names the arrays of labels whose chances must be stored, as the user gives their first values."""

    def __init__(self, typed: Model, request: Request, kept: Collection[str]) -> None:
        self.request, self._kept, known = request, kept, dict(request.known)
        typed = replace(typed, question=None, endless=request.endless)
        self.partly_known = [name for name, part in known.items() if part == "some" and _has_factor(typed, name)]
        with_gaps = [name for name, part in known.items() if part == "some" and name not in self.partly_known]
        observed = [name for name in known if name not in self.partly_known]
        general = typed.general and (_with_marks(typed.general[0], with_gaps), typed.general[1])
        typed = replace(_with_marks(typed, with_gaps), general=general)
        self.derived = derive_mean_field(typed, Question("variational"), observed)
        self.script = checked(self.derived.script)
        assert self.script.model
        self.model = self.script.model
        latent = dict.fromkeys(self.model.factors, "all") | dict.fromkeys((*self.partly_known, *with_gaps), "some")
        stored = _without_marks(self.model, with_gaps).keeping(self.model.priors)
        self.storage = Storage(stored, latent, (), dict(request.constants))
        self._marks = {_mark(name) + "[]": self._is_known(stored.lines[name][0]) for name in with_gaps}
        self._lone_marks = {Var(_mark(name)): self._is_known(stored.lines[name][0]).body for name in with_gaps}
        self._lay_out()

    def _is_known(self, line: Variable) -> Template:
        index = tuple(Var(f"#{place}") for place in range(len(line.entry.index)))
        return Template(index, 1 - self.storage.is_latent(Var(line.name, index))[0])

    def _lay_out(self) -> None:
        layout = self.storage.layout
        for factor in self.model.factors.values():
            for name in self.tables_of(factor):
                layout.store_like(name.name, factor.name, is_lone=not name.index)
        for name, _, _ in self.statistics:
            layout.store_like(name.name, None, is_lone=not name.index)

    def plain(self, term: Term) -> Term:
        """A formula of the derivation, in terms of what the state has."""
        return substitute(ungroup(term), self._lone_marks, self._marks)

    def tables_of(self, factor: Factor) -> list[Var]:
        """Its parameters, and its named expectations."""
        return [*(row for _, row in factor.parameters), *(name for name, _, _ in self.expectations_of(factor))]

    def expectations_of(self, factor: Factor) -> list[Definition]:
        styles = self.script.styles
        named = (one for one in self.script.definitions if styles[one.name.name].expected)
        return [one for one in named if styles[one.name.name].base == factor.name]

    @cached_property
    def statistics(self) -> list[Definition]:
        return [definition for definition in self.script.definitions if definition.words]

    @property
    def label_updates(self) -> list[Update]:
        return [one for one in self.derived.updates if one.factor.values]

    @property
    def parameter_updates(self) -> list[Update]:
        return [one for one in self.derived.updates if one.factor.values is None]

    def exponent(self, one: Update) -> Term:
        """The logarithm of a label's chance, up to a constant; or the log odds of a 0/1 entry."""
        return self.plain(one.settings[0].term if one.factor.is_binary else one.logarithm.term)

    @cached_property
    def bound(self) -> Term:
        """Without the entropies of the tables of chances, which their updates compute on the way."""
        tables = {chances_of(one.factor) for one in self.label_updates if not one.factor.is_binary}

        def without_entropy(node: Term) -> Term:
            is_entropy = node.head == "log" and isinstance(node.parts[0], Var) and node.parts[0].name in tables
            return ZERO if is_entropy else node

        return transform(self.plain(self.derived.bound.total.term), without_entropy)

    def passes(self, term: Term, loops: Sequence[Loop], where: Sequence[Term], cell: Sequence[Term]) -> Iterator[Pass]:
        """Those that fill a table with the term. The loops over the data come first, so that it is read once."""
        for one in flattened(term, frozenset(loop.index.name for loop in loops)):
            found = solved(Pass((*loops, *one.loops), (*where, *one.where), tuple(cell), one.weight), self.model.facts)
            if found:
                yield found._replace(loops=_in_reading_order(found, {loop.index for loop in loops}))

    def features_of(self, factor: Factor) -> str | None:
        """An array of observed numbers with a row for each label, which depends on it and on a latent parameter."""
        for line in self.model.draws:
            is_numeric = not line.is_finite or line.low != ONE
            entries = [entry for entry in line.reads[1:] if entry.name == factor.name and entry.index]
            has_unknowns = any(not self.model.is_finite(e.name) for e in line.reads if e.name in self.model.factors)
            if is_numeric and has_unknowns and line.name not in self.model.factors:
                if any(line.entry.index[: len(entry.index)] == entry.index for entry in entries):
                    return line.name
        return None

    def is_local(self, factor: Factor) -> bool:
        """Whether a row gives the probabilities of a group of latent labels that the data fixes."""
        lines = (line for line in self.model.draws if line.name in self.model.factors and line.is_finite)
        rows = (row_of(entry) for line in lines for entry in line.reads[1:] if entry.name == factor.name)
        is_fixed = any(row.index and not self.model.is_random(row.index[0]) for row in rows)
        return is_fixed and factor.line.family.support.is_listed

    @property
    def needs_labels(self) -> bool:
        return any(one.factor.line.family.support.name not in ("simplex", "unit") for one in self.parameter_updates)

    @cached_property
    def unstored(self) -> Update | None:
        """The largest array of labels whose chances can be worked out whenever they are needed."""
        candidates = [one for one in self.label_updates if self._may_go_unstored(one)]
        return max(reversed(candidates), key=lambda one: len(one.factor.line.entry.index), default=None)

    def _may_go_unstored(self, one: Update) -> bool:
        factor, key = one.factor, chances_of(one.factor) + "[]"
        if factor.is_binary or factor.name in self._kept or self.features_of(factor) or self.needs_labels:
            return False
        settings = [chain.term for other in self.parameter_updates for chain in other.settings]
        if any(key in term.free for term in (self.exponent(one), *settings)):
            return False
        terms = [self.bound, *(body for _, body, _ in self.statistics), *map(self.exponent, self.label_updates)]
        reads = (entry for term in terms for entry in variables(term) if entry.key == key)
        return not any(name.endswith("[]") for entry in reads for part in entry.index for name in part.free)


def chances_of(factor: Factor) -> str:
    return factor.parameters[0][1].name


def _in_reading_order(one: Pass, outer: set[Var]) -> tuple[Loop, ...]:
    """The outer loops move inside, unless the range of a later one depends on them."""
    needed = {key for loop in one.loops for end in loop[1:] for key in end.free}
    moved = [loop for loop in one.loops if loop.index in outer and loop.index.name not in needed]
    return (*(loop for loop in one.loops if loop not in moved), *moved)


def _has_factor(model: Model, name: str) -> bool:
    """Whether an array that is known in part needs a factor. If nothing depends on its gaps, they sum out."""
    line = model.lines[name][0]
    is_read = any(entry.name == name for other in model.statements for entry in other.reads[1:])
    if is_read and not line.is_finite:
        cause = "other variables depend on it, and it is known only in part"
        raise Unsupported(f"'{name}' cannot be fitted variationally: {cause}; give all of it or none", line.place)
    return is_read


def _mark(name: str) -> str:
    return f"{name} known"


def _with_marks(model: Model, names: Sequence[str]) -> Model:
    """Each of these arrays is drawn only where a given 0/1 array marks it as known."""

    def mark_of(line: Variable) -> Var:
        return Var(_mark(line.name), line.entry.index)

    lines = [line for name in names for line in model.lines[name]]
    marks = [Variable(mark_of(ln), ln.loops, given.FAMILY, (ZERO, ONE), ln.place, guard=ln.guard) for ln in lines]
    statements = (
        replace(line, when=(eq(mark_of(line), 1), *line.when)) if line.name in names else line
        for line in model.statements
    )
    return replace(model, statements=tuple(statements)).with_draws(marks) if names else model


def _without_marks(model: Model, names: Sequence[str]) -> Model:
    marks = {_mark(name) for name in names}
    statements = (
        replace(line, when=line.when[1:]) if line.name in names else line
        for line in model.statements
        if line.name not in marks
    )
    conditions = (fact for fact in model.conditions if not any(key.removesuffix("[]") in marks for key in fact.free))
    return replace(model, statements=tuple(statements), conditions=tuple(conditions))
