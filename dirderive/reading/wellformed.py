"""Proofs that a model makes sense at every size: no entry defined twice, out of range or circular."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from dirderive.errors import InputError, Unsupported
from dirderive.model.graph import Draw, Model, Prior
from dirderive.terms.build import eq, in_range, le, variables
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import Var, substitute


class _Read(NamedTuple):
    """`reader` reads `entry`, which `writer` defines when `facts` hold."""

    reader: Draw
    entry: Var
    writer: Draw
    facts: Facts


def check_model(model: Model) -> None:
    for lines in model.arrays.values():
        for first, second in combinations(lines, 2):
            _check_pair(model, first, second)
    reads: list[_Read] = []
    for line in model.statements:
        facts = model.facts.given(*line.scope)
        if isinstance(line, Prior):
            facts = facts.inside(line.label) if line.label else facts
            entries = [entry for term in line.hyperparameters for entry in variables(term)]
        else:
            assert isinstance(line, Draw)
            entries = line.reads[1:]
            if not line.known and isinstance(line.source, Var):
                _check_row(line, line.source, model.priors[line.source.name], facts)
        for entry in entries:
            for writer, where in _writers(model, line, entry, facts) if entry.name in model.arrays else ():
                reads += [_Read(line, entry, writer, where)] if isinstance(line, Draw) else []
    _check_order(reads)


def _check_pair(model: Model, first: Draw, second: Draw) -> None:
    facts = model.facts.given(*second.scope)
    values, conditions = first.solved(second.entry.index)
    where = f"on line {first.place.line}"
    if facts.possible(*conditions):
        raise InputError(f"{second.entry} is defined twice: here and {where}", second.place)
    high = first.high and substitute(first.high, values)
    if (substitute(first.low, values), high) != (second.low, second.high):
        ranges = f"{second.low}..{second.high or ''} here, but {first.low}..{first.high or ''} {where}"
        raise InputError(f"sizes don't match: '{second.name}' takes the values {ranges}", second.place)


def _check_row(draw: Draw, row: Var, prior: Prior, facts: Facts) -> None:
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


def _writers(model: Model, line: Prior | Draw, entry: Var, facts: Facts) -> Iterator[tuple[Draw, Facts]]:
    lines = model.arrays[entry.name]
    if len(entry.index) != len(lines[0].entry.index):
        raise InputError(f"'{entry.name}' takes {len(lines[0].entry.index)} subscript(s)", line.place)
    domains = [writer.solved(entry.index)[1] for writer in lines]
    if not model.defines(entry, facts):
        where = " and ".join(str(writer.place.line) for writer in lines)
        raise InputError(f"{entry} can be out of range: line {where} does not define every such entry", line.place)
    for writer, domain in zip(lines, domains, strict=True):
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
    rank = min(len(read.entry.index) for read in cycle)
    for place in range(-rank, rank):
        for sign in (1, -1):
            steps = [(read, (read.reader.entry.index[place] - read.entry.index[place]) * sign) for read in cycle]
            if all(read.facts.holds(le(0, step)) for read, step in steps):
                yield [read for read, step in steps if not read.facts.positive(step)]


def _cycles(reads: list[_Read]) -> list[list[_Read]]:
    """The reads within each strongly connected set of lines."""
    edges: dict[int, set[int]] = {}
    for read in reads:
        edges.setdefault(id(read.reader), set()).add(id(read.writer))
    reach: dict[int, set[int]] = {}
    for start in edges:
        reach[start], pending = set(), [start]
        while pending:
            new = edges.get(pending.pop(), set()) - reach[start]
            reach[start] |= new
            pending += new
    cycles: dict[frozenset[int], list[_Read]] = {}
    for read in reads:
        if id(read.reader) in reach.get(id(read.writer), ()):
            members = frozenset(line for line in reach[id(read.reader)] if id(read.reader) in reach.get(line, ()))
            cycles.setdefault(members, []).append(read)
    return list(cycles.values())
