"""A line of a chain as a SymPy expression that can be computed with, whatever stands in it."""

from typing import Any

import sympy

from dirderive.kernel.chain import AT_LEAST, PROPORTIONAL, TENDS, UP_TO_A_CONSTANT, Chain
from dirderive.kernel.script import Script
from dirderive.symbolic import nodes
from dirderive.symbolic.export import Names, to_sympy
from dirderive.symbolic.names import is_plain
from dirderive.terms.build import nest, ungroup
from dirderive.terms.nodes import Term, substitute


def line_to_sympy(script: Script, chain: Chain, place: int, names: Names) -> Any:
    """Line 0 is the head."""
    expr = _line(script, chain, place, names)
    if script.model and "pi" in script.model.lines and any(symbol.name == "pi" for symbol in expr.atoms(sympy.Symbol)):
        return expr.xreplace({sympy.pi: nodes.NumberPi(sympy.pi)})
    return expr


def _line(script: Script, chain: Chain, place: int, names: Names) -> Any:
    line = chain.lines[place]
    shown = to_sympy(line, names, chain.facts)
    value = None if is_plain(line) else _plain_value(chain, place)
    if value is None:
        return shown
    for definition in reversed(script.definitions):
        # A line that speaks of the data has its value in the data. SymPy has no sums of matrices to give it in.
        if definition.name.key not in line.free and "range" not in definition.body.heads:
            value = substitute(value, {}, {definition.name.key: definition.template})
    return nodes.Line(shown, to_sympy(value, names, chain.facts))


def _plain_value(chain: Chain, place: int) -> Term | None:
    """The first plain formula below the line that the checker found equal to it."""
    is_scaled = False
    for step in chain.steps[place:]:
        if step.relation in (TENDS, AT_LEAST, UP_TO_A_CONSTANT):
            return None
        is_scaled = is_scaled or step.relation == PROPORTIONAL
        if not is_plain(step.term):
            continue
        term = ungroup(step.term)
        if not is_scaled:
            return term
        if chain.normaliser is not None:
            return term / ungroup(chain.normaliser)
        return term / nest("sum", term, chain.varying) if chain.varying else None
    return None
