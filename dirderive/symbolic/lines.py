"""A line of a chain as a SymPy expression that can be computed with, whatever stands in it."""

from typing import Any

from dirderive.kernel.chain import EQUAL, PROPORTIONAL, Chain
from dirderive.kernel.script import Script
from dirderive.symbolic import nodes
from dirderive.symbolic.export import Names, to_sympy
from dirderive.symbolic.names import is_plain
from dirderive.terms.build import ungroup
from dirderive.terms.nodes import Term, big, substitute


def line_to_sympy(script: Script, chain: Chain, place: int, names: Names) -> Any:
    """Line 0 is the head."""
    line = chain.lines[place]
    shown = to_sympy(line, names, chain.facts)
    value = None if is_plain(line) else _plain_value(chain, place)
    if value is None:
        return shown
    for definition in reversed(script.definitions):
        if definition.name.key not in line.free:  # a line that speaks of the data has its value in the data
            value = substitute(value, {}, {definition.name.key: definition.template})
    return nodes.Line(shown, to_sympy(value, names, chain.facts))


def _plain_value(chain: Chain, place: int) -> Term | None:
    """The first plain formula below the line that the checker found equal to it."""
    for step in chain.steps[place:]:
        if is_plain(step.term):
            term = ungroup(step.term)
            if step.relation == PROPORTIONAL and chain.normaliser is not None:
                return term / ungroup(chain.normaliser)
            if step.relation == PROPORTIONAL and chain.varying:
                return term / big("sum", term, chain.varying)
            return term if step.relation == EQUAL else None
        if step.relation != EQUAL:
            break
    return None
