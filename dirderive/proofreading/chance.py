"""The sides of a false step may agree at every point that is tried. These are the signs that they did."""

from collections.abc import Sequence

from dirderive.kernel.chain import EQUAL
from dirderive.proofreading.givens import Given, spelled_out
from dirderive.proofreading.spelling import typed
from dirderive.proofreading.steps import TypedStep, hidden_subscripts
from dirderive.terms.build import subscript_names, subterms, variables
from dirderive.terms.nodes import Integral, Term


def why_it_may_hold_by_chance(step: TypedStep, left: Term, right: Term, givens: Sequence[Given]) -> str:
    """`left` and `right` are its sides with the definitions put in."""
    if stray := _stray_subscript(step, left, right):
        return f"its subscript {stray} stands nowhere else, and the points tried may not show that"
    if hidden := hidden_subscripts(step.left, step.right, right):
        return f"its subscript {typed(min(hidden, key=repr))} is new here, and a definition hides that"
    if any(map(_integrates_a_constant_without_end, (left, right))):
        return "its integral has a value only where its integrand is 0"
    if _merges_two_names(step, givens):
        return "it holds if two of its names are equal, but that may be a special case"
    return ""


def _integrates_a_constant_without_end(term: Term) -> bool:
    integrals = (node for node in subterms(term) if isinstance(node, Integral))
    return any(node.domain == "positive" and node.variable.key not in node.body.free for node in integrals)


def _merges_two_names(step: TypedStep, givens: Sequence[Given]) -> bool:
    """Whether the text's statements make one name of two that both sides still tell apart."""
    stated = [given for given in givens if given.is_in_the_text]
    if not stated:
        return False
    shared = {name for name in set(variables(step.left)) & set(variables(step.right)) if not name.index}
    values = [value for name in shared if (value := spelled_out(name, stated)).free]
    return len(set(values)) < len(values)


def _stray_subscript(step: TypedStep, left: Term, right: Term) -> str:
    """One that is typed only once cannot cancel. The sides may still agree, if only short sums have a value."""
    if step.relation != EQUAL or not left.free or right.heads.isdisjoint(("sum", "prod")):
        return ""
    new = (i.name for i in subscript_names(right) if i.name in right.free - left.free)
    return next((name for name in new if step.right_symbols.count(name) == 1), "")
