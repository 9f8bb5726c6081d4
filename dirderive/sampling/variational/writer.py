"""The pieces of a generated module, and the way from a formula of the derivation to compiled code."""

from collections.abc import Sequence

from dirderive.algebra.passes import Pass
from dirderive.sampling.components import Components
from dirderive.sampling.function import Function
from dirderive.sampling.logarithms import logarithm
from dirderive.sampling.names import formula_comment
from dirderive.sampling.variational.plan import Plan
from dirderive.terms.build import le, nest, transform, unnest
from dirderive.terms.matrices import number_and_array, rank, row_of, sizes_in, span
from dirderive.terms.nodes import ZERO, Big, Call, Loop, Num, Term, Var, substitute
from dirderive.terms.spelling import spell

_SPECIAL = frozenset(("factorial", "beta", "binomial", "determinant", "multigamma"))


class Kernel(Function):
    functions = {**Function.functions, "log": "log_or_least", "digamma": "digamma", "loggamma": "log_gamma"}  # noqa: RUF012

    def call(self, head: str, *arguments: Term) -> str:
        """Most words never come up in a topic, so their weights are equal. A slow function keeps its last value."""
        if head not in ("digamma", "loggamma") or not self.is_in_a_loop:
            return super().call(head, *arguments)
        x, last, value = (self(self.local(hint)) for hint in ("x", "last_x", f"last_{head}"))
        self.line_at_the_top(f"{last}, {value} = math.nan, 0.0")
        self.line(f"{x} = {self.real(arguments[0])}")
        self.line(f"if {x} != {last}:")
        self.line(f"    {last}, {value} = {x}, {self.functions[head]}({x})")
        return value


class Writer:
    """`texts` are the module's definitions so far, and `allocations` the lines of Python that make its tables."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.storage, self.layout = plan, plan.storage, plan.storage.layout
        self.components = Components()
        self.texts: list[str] = []
        self.allocations: list[str] = []
        self._lookups: dict[tuple[object, ...], tuple[str, str]] = {}

    def kernel(self, hint: str, summary: str) -> Kernel:
        return Kernel(self.layout, hint, summary)

    def add(self, code: Kernel, *formulas: tuple[Term, Term]) -> str:
        """Put the function into the module, under the equations that it computes. Returns its call."""
        comments = [formula_comment(f"{spell(left)} = {spell(right)}") for left, right in formulas]
        self.texts.append("\n".join([*comments, code.source()]))
        return code.called()

    def attribute(self, table: Var) -> str:
        return self.storage.names.of(table.key)

    def allocate_like(self, table: Var, owner: str, highs: Sequence[Term] = ()) -> None:
        """A table with the rows of an array of the model, and these further subscripts."""
        line, own = self.plan.model.lines[owner][0], self.storage.attribute(owner)
        within = line.family.support.rank
        if self.layout.ragged.get(owner) == len(line.entry.index):  # its vectors lie end to end
            rows, highs = f"s.{own}.shape", ()
        else:
            rows = "()" if not line.entry.index else f"s.{own}.shape[:-{within}]" if within else f"s.{own}.shape"
        loops = self.plan.model.factors[owner].line.loops
        ends = ", ".join(self.storage.spell(self.storage.upper(high, loops)) for high in highs)
        self.allocations.append(f"s.{self.attribute(table)} = table_like({table.name.lstrip('@')!r}, {rows}, [{ends}])")

    def new_table(self, hint: str, index: Sequence[Term], axes: Sequence[Loop]) -> Var:
        name = self.storage.names.new(hint)
        self.allocations.append(self.storage.allocation(name, axes))
        self.layout.store_like("@" + name, None, is_lone=not index)
        return Var("@" + name, tuple(index))

    def new_table_like(self, hint: str, entry: Var, values: Loop | None = None) -> Var:
        table = Var("@" + self.storage.names.new(hint), (*entry.index, *([values.index] if values else [])))
        self.layout.store_like(table.name, entry.name, is_lone=not table.index)
        self.allocate_like(table, entry.name, [values.high] if values else [])
        return table

    # Formulas

    def number(self, term: Term) -> Term:
        """With only what a `Kernel` can write."""
        return _computable(self.components.number(self._with_lookups(term)))

    def entries(self, array: Term, size: Term, of_rank: int) -> Term:
        return _computable(self.components.entries(self._with_lookups(array), size, of_rank))

    def assign(self, code: Kernel, target: Var, value: Term) -> None:
        """The target is a number, or a row with its ranges."""
        if not rank(target):
            code.write(target, code(self.number(value)))
            return
        size, (scale, array) = sizes_in(target)[0], number_and_array(value)
        if array.head == "applied" and not isinstance(array.parts[1], Var):  # or it is summed for each entry anew
            vector = code.filled(self.entries(array.parts[1], size, 1), 1)
            value = scale * Call("applied", array.parts[0], Var(vector.name, (span(size),)))
        code.filled(self.entries(value, size, rank(target)), rank(target), row_of(target))

    def by_entry(self, one: Pass, of_rank: int) -> Pass:
        """A pass that adds vectors or matrices, as one that adds numbers. It skips those whose weight is 0."""
        if not of_rank:
            return one._replace(weight=self.number(one.weight))
        scale, array = number_and_array(one.weight)
        loops = tuple(self.components.loop(array) for _ in range(of_rank))
        inside = tuple(loop.index for loop in loops)
        weight = _computable(self.components.entry(one.weight, *inside))
        is_needed = [Call("ne", self.number(scale), ZERO)] if scale.free else []
        return Pass((*one.loops, *loops), (*one.where, *is_needed), (*one.cell, *inside), weight)

    def _with_lookups(self, term: Term) -> Term:
        """A sum over the e with u[e] = i visits just those e, from a list that is sorted once."""
        if "eq" not in term.heads or "sum" not in term.heads:
            return term
        if isinstance(term, Big) and (found := self._looked_up(term)):
            return self._with_lookups(found)
        return term.rebuilt([self._with_lookups(part) for part in term.parts])

    def _looked_up(self, node: Big) -> Term | None:
        body, loops, where = unnest(node, "sum")
        fixed = {*self.plan.model.inputs, *(key for name in self.storage.uses for key in (name, name + "[]"))}
        for test in (test for test in where if test.head == "eq"):
            for key, wanted in (test.parts, test.parts[::-1]):
                count = max((n for n, loop in enumerate(loops, 1) if loop.index.name in key.free), default=0)
                own, indices = loops[:count], {loop.index.name for loop in loops[:count]}
                is_data = isinstance(key, Var) and key.index and self.plan.model.is_finite(key.name)
                ends = [end for loop in own for end in loop[1:]]
                if count and is_data and all(term.free <= fixed | indices for term in (key, *ends)):
                    if wanted.free.isdisjoint(loop.index.name for loop in loops):
                        guards = [other for other in where[: where.index(test)] if other.free <= fixed | indices]
                        rest = nest("sum", body, loops[count:], [other for other in where if other not in guards])
                        return self._over_the_list(rest, own, guards, key, wanted)
        return None

    def _over_the_list(
        self, body: Term, loops: Sequence[Loop], guards: Sequence[Term], key: Term, wanted: Term
    ) -> Term:
        assert isinstance(key, Var)
        high = self.plan.model.values_of(key)[1]
        assert high
        if (known := (tuple(loops), tuple(guards), key)) not in self._lookups:
            rows, starts = self._lookups[known] = self.storage.names.new("sorted"), self.storage.names.new("starts")
            arguments = self.storage.cells(loops, guards), self.storage.formula(key)
            largest = self.storage.spell(self.storage.upper(high, loops))
            self.allocations.append(f"s.{starts}_last = int({largest})")
            self.allocations.append(f"s.{rows}, s.{starts} = sorted_by(s, {', '.join(arguments)}, s.{starts}_last)")
        rows, starts = self._lookups[known]
        place = Var(f"#place{len(self._lookups)}")
        indices = {loop.index: Var("@" + rows, (place, Num(column))) for column, loop in enumerate(loops)}
        first, after = (Var("@" + starts, (wanted + step,)) for step in (0, 1))
        total = Big("sum", substitute(body, indices), Loop(place, first, after - 1))
        return total * le(0, wanted) * le(wanted, Var(f"@{starts}_last"))


def _computable(term: Term) -> Term:
    def rewritten(node: Term) -> Term:
        if node.head == "polygamma":
            return Call("digamma", node.parts[1])
        if node.head == "log" and node.parts[0].head in _SPECIAL:
            return logarithm(node.parts[0])
        return node

    return transform(term, rewritten)
