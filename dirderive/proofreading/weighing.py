"""The last word on a step: whether its verdict stands, given the text around it."""

from dataclasses import replace

from dirderive.proofreading.calculus.retyping import without_spare_numbers
from dirderive.proofreading.document import Document
from dirderive.proofreading.logarithms import may_hold_for_natural_logarithms_only, may_hold_in_another_base
from dirderive.proofreading.steps import Outcome, holds, unknown
from dirderive.reading.latex.chains import Side

_OF_NUMBERS = (r"\frac", r"\binom", r"\sqrt", r"\int", r"\log", r"\Gamma", "!")
_OTHER_BASE = "the text gives its logarithms another base"
_FAINT = "it shows no plain typo, and may rest on something that the words say"


def weighed(outcome: Outcome, document: Document, number: int, place: int) -> Outcome:
    step = document.chains[number].sides[place - 1 : place + 1]
    has_another_base = document.context.has_another_base
    if holds(outcome.verdict) and has_another_base and may_hold_for_natural_logarithms_only(step):
        return unknown(f"it holds for natural logarithms, but {_OTHER_BASE}", outcome.used)
    if outcome.verdict.status != "refuted":
        return outcome
    if has_another_base and may_hold_in_another_base(step):
        return _as_a_suspicion(outcome, "caveat", _OTHER_BASE)
    if document.context.has_groups and not _shows_numbers(step):
        return _as_a_suspicion(outcome, "caveat", "the text is about groups or rings, whose laws may differ")
    if caveat := document.caveat(number):
        return _as_a_suspicion(outcome, "caveat", caveat)
    if outcome.is_faint and document.is_long:
        return _as_a_suspicion(outcome, "faint_signs", _FAINT)
    return outcome


def _shows_numbers(step: list[Side]) -> bool:
    has_a_spare_number = any(without_spare_numbers(step[1].tokens))
    return has_a_spare_number or any(token.text in _OF_NUMBERS for side in step for token in side.tokens)


def _as_a_suspicion(outcome: Outcome, excuse: str, reason: str) -> Outcome:
    """The reader is shown the failure, but is not told that it is a slip."""
    verdict = replace(outcome.verdict, status="unknown", reason=f"it fails as it was read, but {reason}")
    return outcome._replace(verdict=verdict, excuse=excuse, suspect=None)
