"""Proofs that a model makes sense at every size: no entry defined twice, out of range or circular."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from dirderive.errors import InputError, Unsupported
from dirderive.families import domains
from dirderive.model.graph import Model
from dirderive.model.variable import Variable
from dirderive.terms.build import eq, in_range, le, variables
from dirderive.terms.facts import Facts
from dirderive.terms.matrices import component, number_and_array, rank, row_of
from dirderive.terms.nodes import ZERO, Loop, Term, Var, fresh, substitute

_Statement = tuple[str, int]


class _Read(NamedTuple):
    """`reader` reads `entry`, which `writer` defines when `facts` hold."""

    reader: Variable
    entry: Var
    writer: Variable
    facts: Facts


def check_model(model: Model) -> None:
    for lines in model.arrays.values():
        for first, second in combinations(lines, 2):
            _check_pair(model, first, second)
    reads: list[_Read] = []
    for line in model.statements:
        if not line.is_leading:
            _check_branch(model, line)
        for entry, facts in _entries_read(model, line):
            holds_numbers = not model.lines[entry.name][0].value_axes
            read, inside = _any_entry(entry, facts) if holds_numbers else (row_of(entry), facts)
            if entry.name in model.priors:
                _check_row(line, read, model.priors[entry.name], inside)
            reads += [_Read(line, read, *writer) for writer in _writers(model, line, read, inside)]
        _check_arguments(model, line)
    _check_order(reads)


def _entries_read(model: Model, line: Variable) -> Iterator[tuple[Var, Facts]]:
    """Each with what is known when it is read: a condition is read only if those before it hold."""
    facts = model.facts.given(*line.scope)
    for term in (*line.conditions, *line.arguments) if ZERO not in line.when else ():
        yield from ((entry, facts) for entry in variables(term) if entry.name in model.lines)
        if term in line.conditions:
            facts = facts.given(term)


def _check_branch(model: Model, branch: Variable) -> None:
    leading = next(line for line in model.lines[branch.name] if line.place == branch.place)
    if not branch.is_constraint:
        return _check_same_values(leading, branch, {})
    (value,) = branch.arguments
    facts = model.facts.given(*branch.scope, *branch.conditions, *model.value_facts(model.priors))
    if not all(map(facts.holds, leading.family.support.conditions(value, (leading.low, leading.high)))):
        raise InputError(
            f"{value} may not be among the values of the other branch, a {leading.family.name}", branch.place
        )
    return None


def _any_entry(entries: Var, facts: Facts) -> tuple[Var, Facts]:
    """An index in place of each range, and the facts within those ranges."""
    index = list(entries.index)
    for place, part in enumerate(index):
        if part.head == "range":
            index[place] = name = fresh("jk"[place % 2], entries.free)
            facts = facts.inside(Loop(name, *part.parts))
    return Var(entries.name, tuple(index)), facts


def _check_arguments(model: Model, line: Variable) -> None:
    """A random argument must stay in its parameter's domain, whatever values its variables take."""
    for parameter, argument in zip(line.family.parameters, line.arguments, strict=True):
        domain = parameter.domain
        for entry in variables(argument):
            owner = model.lines.get(entry.name, [line])[0]
            if (
                entry.name in model.lines
                and owner.is_given
                and rank(entry)
                and domain in (domains.SIMPLEX, domains.DEFINITE)
            ):
                raise Unsupported(
                    f"'{entry.name}' holds whole numbers, so it cannot be the {parameter.name}", line.place
                )
            if entry.name in model.lines and not owner.is_discrete and not _stays_in(model, domain, argument, owner):
                cause = f"'{entry.name}' has a {owner.family.name} prior, so {argument} may be out of range"
                raise Unsupported(f"not a conjugate pair: {cause} for a {line.family.name}", line.place)


def _stays_in(model: Model, domain: domains.Domain, argument: Term, owner: Variable) -> bool:
    support = owner.family.support
    if domain.name == "real":
        return True
    if domain is domains.SIMPLEX:
        return support is domains.SIMPLEX
    if domain.high is not None and support.high is None and argument.heads <= {"var"}:
        return False
    if support.low is not None or support is domains.DEFINITE:
        return True
    number = number_and_array(argument)[0] if rank(argument) == 2 else component(argument, Var("#"))
    return model.facts.given(*model.value_facts(model.priors)).positive(number)


def _check_pair(model: Model, first: Variable, second: Variable) -> None:
    facts = model.facts.given(*second.scope, *second.guard)
    values, conditions = first.solved(second.entry.index)
    where = f"on line {first.place.line}"
    if facts.possible(*conditions):
        raise InputError(f"{second.entry} is defined twice: here and {where}", second.place)
    _check_same_values(first, second, values)


def _check_same_values(first: Variable, second: Variable, values: dict[Var, Term]) -> None:
    where = "in another branch" if first.place == second.place else f"on line {first.place.line}"
    bounds = tuple(end and substitute(end, values) for end in (first.low, first.high))
    if [substitute(axis.high, values) for axis in first.value_axes] != [axis.high for axis in second.value_axes]:
        raise InputError(f"sizes don't match: '{second.name}' has another size {where}", second.place)
    if bounds != (second.low, second.high):
        ranges = f"{second.low}..{second.high or ''} here, but {first.low}..{first.high or ''} {where}"
        raise InputError(f"sizes don't match: '{second.name}' takes the values {ranges}", second.place)


def _check_row(draw: Variable, row: Var, prior: Variable, facts: Facts) -> None:
    values, conditions = prior.solved(row.index)
    if not all(map(facts.holds, conditions)) or not all(map(facts.integer, row.index)):
        for loop in prior.loops:
            subscript = values[loop.index]
            span = loop._replace(low=substitute(loop.low, values), high=substitute(loop.high, values))
            if not (facts.integer(subscript) and all(map(facts.holds, in_range(subscript, span)))):
                cause = (
                    f"the subscript {subscript} can be out of range: '{prior.name}' has rows {span.low}..{span.high}"
                )
                if "mul" in subscript.heads:
                    raise Unsupported(f"cannot show that the subscript {subscript} stays in range", draw.place)
                latent = isinstance(subscript, Var) and subscript not in [lp.index for lp in draw.loops]
                raise InputError(f"sizes don't match; {cause}" if latent else cause, draw.place)
        raise InputError(f"{row} may be a row that the guard on line {prior.place.line} leaves out", draw.place)


def _writers(model: Model, line: Variable, entry: Var, facts: Facts) -> Iterator[tuple[Variable, Facts]]:
    lines = model.lines[entry.name]
    if len(entry.index) != len(lines[0].entry.index):
        raise InputError(f"'{entry.name}' takes {len(lines[0].entry.index)} subscript(s)", line.place)
    ranges = [writer.solved(entry.index)[1] for writer in lines]
    if not model.defines(entry, facts):
        where = " and ".join(str(writer.place.line) for writer in lines)
        raise InputError(f"{entry} can be out of range: line {where} does not define every such entry", line.place)
    for writer, domain in zip(lines, ranges, strict=True):
        if facts.possible(*domain):
            yield writer, facts.given(*domain)


def _check_order(reads: list[_Read]) -> None:
    """Within each cycle of lines, some subscript must always move one way."""
    for cycle in _cycles(reads):
        rest = next((rest for rest in _after_descent(cycle) if len(rest) < len(cycle)), None)
        if rest is None:
            read = cycle[0]
            itself = all(
                read.facts.possible(eq(a, b)) for a, b in zip(read.entry.index, read.reader.entry.index, strict=False)
            )
            kind = InputError if itself or len(cycle) > 1 else Unsupported
            raise kind(f"a cycle: {read.reader.entry} depends on itself, through {read.entry}", read.reader.place)
        _check_order(rest)


def _after_descent(cycle: list[_Read]) -> Iterator[list[_Read]]:
    """For each subscript that no read moves backwards, the reads that may leave it unchanged."""
    count = min(len(read.entry.index) for read in cycle)
    for place in range(-count, count):
        for sign in (1, -1):
            steps = [(read, (read.reader.entry.index[place] - read.entry.index[place]) * sign) for read in cycle]
            if all(read.facts.holds(le(0, step)) for read, step in steps):
                yield [read for read, step in steps if not read.facts.positive(step)]


def _statement(line: Variable) -> _Statement:
    """The branches of a switch are one statement."""
    return line.name, line.place.line


def _cycles(reads: list[_Read]) -> list[list[_Read]]:
    """The reads within each strongly connected set of lines."""
    edges: dict[_Statement, set[_Statement]] = {}
    for read in reads:
        edges.setdefault(_statement(read.reader), set()).add(_statement(read.writer))
    reach: dict[_Statement, set[_Statement]] = {}
    for start in edges:
        reach[start], pending = set(), [start]
        while pending:
            new = edges.get(pending.pop(), set()) - reach[start]
            reach[start] |= new
            pending += new
    cycles: dict[frozenset[_Statement], list[_Read]] = {}
    for read in reads:
        if _statement(read.reader) in reach.get(_statement(read.writer), ()):
            members = frozenset(
                line for line in reach[_statement(read.reader)] if _statement(read.reader) in reach.get(line, ())
            )
            cycles.setdefault(members, []).append(read)
    return list(cycles.values())
