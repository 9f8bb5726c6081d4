"""Code that draws from a named law."""

from collections.abc import Sequence

from dirderive.errors import Unsupported
from dirderive.families import domains
from dirderive.families.distribution import Distribution
from dirderive.model.variable import Variable
from dirderive.sampling.function import Function
from dirderive.sampling.logarithms import computable
from dirderive.sampling.tables import Tables
from dirderive.terms.matrices import row_of
from dirderive.terms.nodes import Loop, Term, Var


def write_draw(code: Function, tables: Tables, entry: Var, law: Distribution) -> None:
    """`entry` has no subscripts within its vector or matrix."""
    family = law.family
    if not family.draw:
        raise Unsupported(f"the family {family.name} does not say how it is drawn")
    arguments = []
    for parameter, value in zip(family.parameters, law.parameters, strict=True):
        if not parameter.domain.rank:
            arguments.append(code.operand(computable(tables(value)), "power"))
            continue
        assert law.label
        array = code.local(parameter.name)
        code.line(f"{code(array)} = np.zeros(({f'{code(law.label.high + 1)}, ' * parameter.domain.rank}))")
        code.filled(tables.array(value, law.label, parameter.domain), parameter.domain.rank, array)
        arguments.append(code(array))
    expression = family.draw.format(*arguments)
    if not family.support.rank:
        code.write(entry, expression)
        return
    assert law.label
    drawn, loops = code.local("drawn"), [law.label._replace(index=code.local("a")) for _ in range(family.support.rank)]
    code.line(f"{code(drawn)} = {expression}")
    code.forget(drawn.name + "[]")
    inside = tuple(loop.index for loop in loops)
    with code.loops(loops, writes=[entry.name + "[]"]):
        code.write(Var(entry.name, (*entry.index, *inside)), code(Var(drawn.name, inside)))


def write_line(code: Function, tables: Tables, line: Variable) -> list[str]:
    """One draw from a line of the model. Returns the Python that must run before the function."""
    source, layout = line.arguments[0], code.layout
    if line.family.support is not domains.LABELS or not isinstance(source, Var) or source.name in layout.ragged:
        write_draw(code, tables, line.entry, line.distribution)
        return []
    array = layout.names.of(source.key)
    code.write(line.entry, f"draw_by_totals(rng, {code.row(Var(f'@{array}_totals', row_of(source).index))})")
    return [f"s.{array}_totals = np.cumsum(s.{array}, axis=-1)"]


def in_storage_order(entry: Var, loops: Sequence[Loop], more: Sequence[Loop] = ()) -> list[Loop]:
    """The axes of an array that has this entry for each value of the loops."""
    by_index: dict[Term, Loop] = {loop.index: loop for loop in loops}
    return [*(by_index.get(part) or Loop(Var("#"), part, part) for part in entry.index), *more]
