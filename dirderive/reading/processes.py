"""A Dirichlet process, as the finite model whose limit it is."""

from dataclasses import replace

from dirderive.errors import InputError, Unsupported
from dirderive.families import family_named
from dirderive.reading.distributions import RESTAURANT, STICKS
from dirderive.reading.model import Line, Source
from dirderive.terms.nodes import INFINITY, Var, fresh


def finite_form(source: Source) -> Source:
    """The source with a symmetric Dirichlet for its process, and with that Dirichlet's size for each `oo`."""
    processes = [line for line in source.lines if line.family in (RESTAURANT, STICKS)]
    endless = [line for line in source.lines if any(loop.high == INFINITY for loop in line.loops)]
    if not processes:
        if endless:
            raise InputError("a loop to oo needs labels without end, from CRP or GEM", endless[0].place("oo"))
        return source
    process, *others = processes
    if others:
        raise Unsupported(
            "there is no rule for two processes in one model, or for one with branches", others[0].place()
        )
    _check_process(process)
    taken = {name.removesuffix("[]") for line in source.lines for term in line.terms for name in term.free}
    size = _unused("K", "c", taken)
    lines = []
    for line in source.lines:
        loops = tuple(loop._replace(high=size) if loop.high == INFINITY else loop for loop in line.loops)
        lines += (
            _as_dirichlet(line, size, _unused("pi", "omega", taken))
            if line is process
            else [replace(line, loops=loops)]
        )
    return replace(source, lines=lines, endless=size.name)


def _unused(preferred: str, otherwise: str, taken: set[str]) -> Var:
    return fresh(otherwise if preferred in taken else preferred, taken)


def _check_process(line: Line) -> None:
    name = line.family.name
    if len(line.arguments) > 1:
        raise Unsupported(
            f"there is no rule for {name} with a discount; dd.seating derives its seating rule", line.place()
        )
    most_loops = 1 if line.family is RESTAURANT else 0
    if len(line.loops) > most_loops or any(loop.index.name in line.arguments[0].free for loop in line.loops):
        raise Unsupported(f"there is no rule for a {name} in each group; a model has one process", line.place())


def _as_dirichlet(line: Line, size: Var, weights: Var) -> list[Line]:
    prior = replace(line, family=family_named("Dirichlet"), arguments=(line.arguments[0] / size, size))
    if line.family is STICKS:
        return [prior]
    draws = replace(line, family=family_named("Categorical"), arguments=(weights,))
    return [replace(prior, entry=weights, loops=(), guard=(), when=(), is_leading=True), draws]
