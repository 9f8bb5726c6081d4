"""The outcome of one reading of a step. It is wrong only if nothing that it may rely on, and no excuse, saves it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from dirderive.checking.verdict import Verdict
from dirderive.errors import Error
from dirderive.kernel.chain import PROPORTIONAL, TENDS
from dirderive.proofreading.bars import reservation_about_bars
from dirderive.proofreading.cases import has_an_untried_case
from dirderive.proofreading.chance import why_it_may_hold_by_chance
from dirderive.proofreading.context import DocumentContext, Statements
from dirderive.proofreading.conventions import by_convention, is_over_another_range, runs_to, size_guesses
from dirderive.proofreading.domain import open_sizes, shared_sizes
from dirderive.proofreading.excuses import ABOUT_FACTS, FIRM, WEAK
from dirderive.proofreading.excuses.failure import Failure
from dirderive.proofreading.faintness import has_faint_signs
from dirderive.proofreading.givens import Given, spelled_out
from dirderive.proofreading.signs import minds_signs, reservation_about_signs
from dirderive.proofreading.slips import mended_definition, mended_step
from dirderive.proofreading.steps import Outcome, Suspect, TypedStep, holds, unknown
from dirderive.proofreading.trying import correction, problem_of, saves, try_step
from dirderive.terms.build import subterms, variables
from dirderive.terms.nodes import INFINITY, Integral, Var

_MOST_TRIES = 12
_NEAR = 300  # characters


def judge(step: TypedStep, context: DocumentContext) -> Outcome:
    outcome = _for_positive_numbers(step, context)
    if not holds(outcome.verdict):
        return outcome
    if has_an_untried_case(step, outcome.used):
        return unknown("one of its cases does not arise at any point that was tried", outcome.used)
    return reservation_about_bars(step, outcome.used, context) or reservation_about_signs(step, outcome.used) or outcome


def _for_positive_numbers(step: TypedStep, context: DocumentContext) -> Outcome:
    if step.relation == TENDS and step.towards is None:
        return _guess_limit(step, context)
    statements = context.statements(step) if _may_hinge_on_statements(step) else None
    always = [*context.assumed(step.sides), *(_binding(step, statements) if statements else ())]
    verdict = try_step(step, always)
    if holds(verdict):
        return _holding(step, verdict, always)
    statements = statements or context.statements(step)
    conventions = [one for one in by_convention(step.sides) if not is_over_another_range(one, statements.usable)]
    statements = statements._replace(usable=[*statements.usable, *conventions])
    return (
        _with_statements(step, always, statements.usable)
        or _with_guessed_size(step, always, statements.usable)
        or _failing(step, verdict, always, statements, context)
    )


def _holding(step: TypedStep, verdict: Verdict, givens: Sequence[Given]) -> Outcome:
    left, right = (spelled_out(side, givens) for side in step.sides)
    if reason := why_it_may_hold_by_chance(step, left, right, givens):
        return unknown(reason, givens)
    sizes = shared_sizes([left, right], step.earlier)
    ends = [runs_to(size, end) for size, end in sizes.items() if not open_sizes([end])]
    return Outcome(verdict, (*givens, *ends))


def _may_hinge_on_statements(step: TypedStep) -> bool:
    return bool(_moving_names(step)) or step.relation == PROPORTIONAL or any(map(minds_signs, step.sides))


def _binding(step: TypedStep, statements: Statements) -> list[Given]:
    """Statements that can make a step fail, and so are not left out: a name's range, and what it depends on."""
    earlier = [*statements.usable, *(given for given in statements.doubtful if given.since <= step.position)]
    moving = _moving_names(step)
    dependent = _nearest([given for given in earlier if _depends_on(given, moving, step)])
    dependent += _nearest([given for given in earlier if _renames_what_varies(given, step)])
    if step.relation != PROPORTIONAL and "integral" in step.left.heads:
        dependent += [given for given in statements.usable if _may_bound_convergence(given, step)]
    if step.relation == PROPORTIONAL or not any(map(minds_signs, step.sides)):
        return dependent
    ranges = {
        frozenset(g.about): g
        for g in reversed(statements.usable)
        if not g.name and len(g.about) == 1 and "sum" not in g.body.heads
    }
    return [*dependent, *ranges.values()]


def _renames_what_varies(given: Given, step: TypedStep) -> bool:
    """After τ = 1/σ², a ∝ in τ must not take σ for a constant."""
    is_a_renaming = given.name in step.varying and len(given.body.free) == 1
    return is_a_renaming and _is_in_force(given, step) and given.body.free <= step.left.free


def _is_in_force(given: Given, step: TypedStep) -> bool:
    """An equation that is no explicit definition counts only nearby, since its letters may be reused."""
    return given.stipulated or abs(step.position - given.position) < _NEAR


def _may_bound_convergence(given: Given, step: TypedStep) -> bool:
    """As t < λ does, just beside an integral in both."""
    is_a_bound = given.name is None and given.body.head in ("lt", "le") and len(given.about) > 1
    return is_a_bound and given.body.free <= step.left.free and abs(step.position - given.position) < _NEAR


def _moving_names(step: TypedStep) -> set[str]:
    """Those that a ∝ is in, that are integrated over, or that tend to a limit."""
    found = [node for side in step.sides if side.heads & {"integral", "limit"} for node in subterms(side)]
    integrated = {node.variable.name for node in found if isinstance(node, Integral)}
    tending = {name for node in found if node.head == "limit" for name in node.parts[1].free}
    return {name.name for name in step.varying} | integrated | tending


def _depends_on(given: Given, moving: set[str], step: TypedStep) -> bool:
    """Whether it defines a name in terms of the `moving` names."""
    if given.name is None or given.name.name in moving:
        return False
    return _is_in_force(given, step) and any(name.name in moving for name in variables(given.body))


def _nearest(givens: Sequence[Given]) -> list[Given]:
    """Each condition once, and of several definitions of a name the first, which is the nearest to the step."""
    return list({given.name or given.body: given for given in reversed(givens)}.values())[::-1]


def _nearest_definitions(givens: Sequence[Given]) -> list[Given]:
    return [given for given in _nearest(givens) if given.name]


def _selections(givens: list[Given]) -> Iterator[list[Given]]:
    """Each statement alone; then the nearest for each name together; then those without one."""
    nearest = _nearest(givens)
    yield from ([given] for given in [*givens[:5], *(given for given in givens[5:] if not given.is_in_the_text)])
    if len(nearest) > 1:
        yield [given for given in nearest if given.name]
        yield nearest
        yield from ([other for other in nearest if other is not given] for given in nearest[:4] if len(nearest) > 2)


def _with_statements(step: TypedStep, always: list[Given], usable: list[Given]) -> Outcome | None:
    """The outcome, if some of the document's statements make the step hold."""
    for chosen in islice(_selections(usable), _MOST_TRIES):
        if saves(step, [*always, *chosen]):
            givens = [*always, *_without_needless(step, always, chosen)]
            if holds(verdict := try_step(step, givens)):
                return _holding(step, verdict, givens)
    return None


def _without_needless(step: TypedStep, always: list[Given], chosen: list[Given]) -> list[Given]:
    """The report should list only the statements that the step needs."""
    if len(chosen) > 1:
        for given in chosen[::-1]:
            fewer = [other for other in chosen if other is not given]
            if saves(step, [*always, *fewer]):
                chosen = fewer
    return chosen


def _with_guessed_size(step: TypedStep, always: list[Given], usable: list[Given]) -> Outcome | None:
    """The outcome, if the step holds once a sum without bounds is given an end."""
    outcome = _with_any_size(step, always)
    if outcome is None and (definitions := _nearest_definitions(usable)):
        return _with_any_size(step, [*always, *definitions])
    return outcome


def _with_any_size(step: TypedStep, givens: list[Given]) -> Outcome | None:
    try:
        guesses = list(size_guesses(*problem_of(step, givens).terms))
    except (Error, ZeroDivisionError):
        return None
    conditions = [given for given in givens if given.name is None]
    for guess, is_plain in guesses:
        if holds(verdict := try_step(_with_size(step, givens, guess), conditions)):
            used = tuple(given for given in givens if any(map(given.touches, step.sides)))
            return Outcome(verdict, (*used, guess)) if is_plain else unknown(f"it holds only if {guess.text}", used)
    return None


def _with_size(step: TypedStep, givens: Sequence[Given], size: Given) -> TypedStep:
    left, right = map(size.applied, problem_of(step, givens).terms)
    return replace(step, left=left, right=right)


def _with_plain_size(step: TypedStep, givens: Sequence[Given]) -> TypedStep:
    """A name that comes in on the right is no new name if it plainly ends the sums on the left."""
    for size, is_plain in size_guesses(*problem_of(step, givens).terms):
        if is_plain and size.body.free <= step.right.free - step.left.free and size.touches(step.left):
            return replace(step, left=size.applied(step.left), right=size.applied(step.right))
    return step


def _failing(
    step: TypedStep, verdict: Verdict, always: list[Given], statements: Statements, context: DocumentContext
) -> Outcome:
    if verdict.status != "refuted":
        return Outcome(verdict, tuple(always))
    definitions = _nearest_definitions(statements.usable)
    linking = [given for given in definitions if _links(given, step) and given not in always]
    given = [*always, *linking]
    if linking and (verdict := try_step(step, given)).status != "refuted":
        return Outcome(verdict, tuple(given)) if not holds(verdict) else unknown("it holds only as 0 = 0", given)
    step = _with_plain_size(step, given)
    stated, limits = [*always, *definitions], frozenset(context.limits)
    failure = Failure(step, given, stated, statements.doubtful, limits, context.has_binaries, context.has_signs)
    for excuse in FIRM:
        if reason := excuse(failure):
            return unknown(reason, always)._replace(excuse=excuse.__name__)
    if not step.is_likely:  # an unlikely reading that fails is not reported, so no slip is sought
        return Outcome(verdict, tuple(given))
    return _slip_or_weak_excuse(failure, verdict, always, linking, _nearest(statements.usable))


def _slip_or_weak_excuse(
    failure: Failure, verdict: Verdict, always: list[Given], linking: list[Given], nearest: list[Given]
) -> Outcome:
    """A weak excuse stands unless one small change, of the step or of a definition, makes the step hold."""
    step, given = failure.step, list(failure.given)
    weak = [(excuse, reason) for excuse in WEAK if (reason := excuse(failure))]
    only_typos = any(excuse in ABOUT_FACTS for excuse, _ in weak)
    own = [definition for definition in linking if definition.is_in_the_text and definition.stipulated]
    # If the step loses a name, an unstated fact may be why. A change on the left could mimic it, so none is tried.
    mend = partial(mended_step, step, only_typos=only_typos, on_the_left=not failure.loses_names)
    others = [one for one in nearest if one.is_in_the_text and one not in given and not _is_unused_value(one, step)]
    mended = None
    if weak or own:
        mended = next(filter(None, map(mend, _selections_to_mend(given, always, linking, nearest))), None)
    if weak and not mended and others and (mended := mend([*given, *others])):
        given = [*given, *others]
        verdict = try_step(step, given)
    suspect = None if only_typos else _suspect(step, given, own, is_mended=bool(mended))
    if verdict.status != "refuted":
        return unknown(verdict.reason if not holds(verdict) else "it holds only as 0 = 0", given)
    if weak and not mended and not suspect:
        excuse, reason = weak[0]
        return unknown(reason, always)._replace(excuse=excuse.__name__)
    should_be = mended.right if mended and mended.left == step.left else correction(step, always)
    is_faint = has_faint_signs(step, mended, given)
    return Outcome(verdict, tuple(given), should_be, suspect, is_slip=bool(mended), is_faint=is_faint)


def _selections_to_mend(
    given: list[Given], always: list[Given], linking: list[Given], nearest: list[Given]
) -> Iterator[list[Given]]:
    """The statements in force, with the conventions. Two definitions may cancel, so each is also tried alone."""
    yield [*given, *(one for one in nearest if one.name and not one.is_in_the_text and one not in given)]
    if len(linking) > 1:
        yield from ([*always, one] for one in linking[:2])


def _suspect(step: TypedStep, given: list[Given], definitions: list[Given], is_mended: bool) -> Suspect | None:
    """The first definition that one small change would reconcile with the step."""
    for definition in definitions:
        if body := mended_definition(step, given, definition):
            # A sum on the left may have a wrong subscript, which a changed definition would copy.
            may_be_the_sum = "sum" in step.left.heads and mended_step(step, given, only_typos=True, on_the_left=True)
            is_sole = not (is_mended or may_be_the_sum)
            return Suspect(definition, body, is_sole)
    return None


def _is_unused_value(given: Given, step: TypedStep) -> bool:
    """Whether it is a value, such as the β = 1 of some example, that the step is unlikely to have put in.

    That is so if β is still on the right, or if the text is long enough to have many examples.
    """
    return given.name is not None and not given.body.free and (given.touches(step.right) or step.is_discussed)


def _links(definition: Given, step: TypedStep) -> bool:
    """Whether it defines a name that only one side has, and is more than a value or a change of variable."""
    assert definition.name
    is_change = step.relation == PROPORTIONAL and any(definition.name.name == name.name for name in step.varying)
    return (
        definition.touches(step.left) != definition.touches(step.right) and bool(definition.body.free) and not is_change
    )


def _guess_limit(step: TypedStep, context: DocumentContext) -> Outcome:
    gone = sorted(key for key in step.left.free - step.right.free if not key.endswith("]"))
    stated = [key for key in gone if key in context.limits]
    for key in (stated or gone)[:3]:
        outcome = judge(replace(step, towards=(Var(key), INFINITY)), context)
        if holds(outcome.verdict) or len(stated) == 1:
            return outcome._replace(used=(*outcome.used, Given(None, INFINITY, f"{key} → ∞")))
    return unknown(r"the arrow does not say what tends where; write \xrightarrow{K \to \infty}")
