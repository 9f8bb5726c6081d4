"""What a step takes for granted when it computes with the bars of |x|. They are read as those of a positive number."""

from collections.abc import Sequence
from dataclasses import replace

from dirderive.proofreading.context import DocumentContext
from dirderive.proofreading.excuses.notation import has_a_modulus
from dirderive.proofreading.givens import Given
from dirderive.proofreading.signs import fails_if_negative, if_positive
from dirderive.proofreading.steps import Outcome, TypedStep, holds, unknown
from dirderive.proofreading.trying import try_step
from dirderive.reading.latex.names import is_vector, may_be_matrix
from dirderive.terms.build import subterms, transform, variables
from dirderive.terms.nodes import Term, Var


def reservation_about_bars(step: TypedStep, used: Sequence[Given], context: DocumentContext) -> Outcome | None:
    """The step holds for positive numbers. None if that settles it."""
    names = _names_between_bars(step)
    if not names or _holds_whatever_bars_mean(step, used):
        return None
    if meaning := _other_meaning(step, names, context):
        return unknown(f"it holds for real numbers, but its bars may stand for {meaning}", used)
    with_a_range = {handle for given in used for handle in given.about}
    for name in (name for name in names if name.key not in with_a_range):
        if fails_if_negative(name, step, used):
            return if_positive(name, used)
    return None


def _names_between_bars(step: TypedStep) -> list[Var]:
    inside = [node.parts[0] for side in step.sides for node in subterms(side) if node.head == "abs"]
    names = [name for term in inside for name in variables(term) if name.key in step.left.free | step.right.free]
    subscripts = {subscript for name in names for subscript in name.index}
    return [name for name in dict.fromkeys(names) if name not in subscripts]


def _holds_whatever_bars_mean(step: TypedStep, used: Sequence[Given]) -> bool:
    """Another function takes their place. It has none of their laws, except that a sign does not matter."""

    def otherwise(node: Term) -> Term:
        return 1 + node.parts[0] ** 2 if node.head == "abs" else node

    left, right = (transform(side, otherwise) for side in step.sides)
    return holds(try_step(replace(step, left=left, right=right), used))


def _other_meaning(step: TypedStep, names: list[Var], context: DocumentContext) -> str:
    if context.has_complex_numbers or has_a_modulus(step):
        return "a complex modulus"
    if any(is_vector(name.name) for name in names):
        return "a length"
    if context.has_matrices and any(may_be_matrix(name.name) and not name.index for name in names):
        return "a determinant"
    return ""
