"""Whether a step of algebra fails in a way in which right steps often fail too."""

import re

from dirderive.proofreading.changes import Changes, negated
from dirderive.proofreading.givens import Given
from dirderive.proofreading.slips import mended_step
from dirderive.proofreading.steps import TypedStep

_DIGIT = re.compile(r"([-+] )?\d")
_MOST_TRUSTED_STATEMENTS = 12
_LONGEST_SHORT_STATEMENT = 20  # tokens


def has_faint_signs(step: TypedStep, mended: TypedStep | None, given: list[Given]) -> bool:
    """`mended` is the step after a small change that makes it hold, if one was found."""
    if all(_DIGIT.fullmatch(side) for side in (step.left_as_typed, step.right_as_typed)):
        return True  # 0 = 1 ends a proof by contradiction, or joins two formulas that do not belong together
    if _is_a_short_statement(step):
        return True  # it may give a law of some other algebra, as (x + I) + (y + I) = (x + y) + I does
    if mended:
        return _is_a_faint_mend(step, mended, given)
    has_decimals = not (step.left.free or step.right.free) and "." in step.left_as_typed + step.right_as_typed
    # Decimals may have been rounded, scaled or looked up on the way.
    return has_decimals and not mended_step(step, given, only_typos=False, on_the_left=False)


def _is_a_faint_mend(step: TypedStep, mended: TypedStep, given: list[Given]) -> bool:
    if len(given) > _MOST_TRUSTED_STATEMENTS:
        return True  # some statement may be of another section
    if step.is_set_to_zero and mended.right == step.left:
        return True  # the chain may list things that are all 0
    # A change of the left side can mimic a fact that was used, unless it is that of a sign.
    return mended.left != step.left and mended.left not in Changes((negated,)).of(step.left)


def _is_a_short_statement(step: TypedStep) -> bool:
    length = len(step.left_as_typed.split()) + len(step.right_as_typed.split())
    has_gammas = not (step.left.heads | step.right.heads).isdisjoint(("gamma", "factorial"))
    return step.opening and length <= _LONGEST_SHORT_STATEMENT and not has_gammas
