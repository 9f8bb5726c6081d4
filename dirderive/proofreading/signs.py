"""Names are taken to be positive. A step that relies on it is conditional if the text lets a name be negative."""

from collections.abc import Iterator, Sequence

from dirderive.checking.verdict import Verdict
from dirderive.proofreading.domain import being_real
from dirderive.proofreading.givens import Given
from dirderive.proofreading.spelling import typed
from dirderive.proofreading.steps import Outcome, TypedStep
from dirderive.proofreading.trying import try_step
from dirderive.terms.build import subterms, variables
from dirderive.terms.nodes import ZERO, Call, Num, Term, Var, powers


def minds_signs(term: Term) -> bool:
    """Whether the term may be defined for a negative name, and yet follow another formula there."""
    exponents = (exponent for node in subterms(term) for base, exponent in powers(node)[1].items() if base.free)
    has_root = any(isinstance(n, Num) and not isinstance(n.value, int) for n in exponents)
    logarithms = (node.parts[0] for node in subterms(term) if node.head == "log")
    has_a_logged_square = any(Num(2) in powers(argument)[1].values() for argument in logarithms)
    return has_root or has_a_logged_square or not term.heads.isdisjoint(("abs", "cases", "lt", "le"))


def reservation_about_signs(step: TypedStep, used: Sequence[Given]) -> Outcome | None:
    """The step holds at the points that were tried. None if that settles it."""
    if not any(map(minds_signs, step.sides)):
        return None
    for name in _names_of_either_sign(used):
        if _opens_a_logged_square(name, step) or fails_if_negative(name, step, used):
            return if_positive(name, used)
    return None


def _names_of_either_sign(used: Sequence[Given]) -> Iterator[Var]:
    """An author who says only that a ≠ 0 lets it be negative."""
    conditions = [given.body for given in used if given.name is None]
    ranges = [one for one in conditions if one.head != "ne" and not allows_negatives(one)]
    for condition in conditions:
        if allows_negatives(condition) or (condition.head == "ne" and ZERO in condition.parts):
            names = (part for part in condition.parts if isinstance(part, Var))
            yield from (name for name in names if all(name not in variables(one) for one in ranges))


def _opens_a_logged_square(name: Var, step: TypedStep) -> bool:
    """The 2 log a that comes of log a² has no value for a negative a, so no such point was tried."""
    left, right = (set(subterms(side)) for side in step.sides)
    return Call("log", name**2) in left and Call("log", name) in right - left


def fails_if_negative(name: Var, step: TypedStep, used: Sequence[Given]) -> bool:
    return try_step(step, [*used, Given(None, being_real(name), "")]).status == "refuted"


def if_positive(name: Var, used: Sequence[Given]) -> Outcome:
    return Outcome(Verdict("unknown", f"it holds if {typed(name)} is positive"), tuple(used), is_conditional=True)


def allows_negatives(condition: Term) -> bool:
    """Whether the condition lets a name be negative, as x < 0 and −1 ≤ x do."""
    if condition.head not in ("lt", "le"):
        return False
    low, high = condition.parts
    return (isinstance(low, Num) and low.value < 0) or (isinstance(high, Num) and high.value <= 0)


def allows_zero(condition: Term) -> bool:
    return condition.head == "le" and condition.parts[0] == ZERO
