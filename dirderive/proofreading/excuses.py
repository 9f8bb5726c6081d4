"""Reasons why a step that fails as an identity may be right all the same. Each makes it unknown, never true.

An excuse returns its reason, or "" if it does not apply. A weak one gives way if one small change mends the step.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from dirderive.algebra.rules.cost import cost
from dirderive.algebra.rules.loops import pull_constants, split
from dirderive.algebra.simplify import simplify
from dirderive.errors import Error
from dirderive.kernel.chain import EQUAL, PROPORTIONAL, TENDS, Chain
from dirderive.proofreading import guesses
from dirderive.proofreading.domain import natural_problem, open_sizes
from dirderive.proofreading.givens import Given
from dirderive.proofreading.spelling import typed
from dirderive.proofreading.steps import TypedStep
from dirderive.proofreading.trying import problem_of, saves
from dirderive.reading.latex.names import GREEK, stem
from dirderive.terms.algebra import factor, irreducible_powers
from dirderive.terms.build import GAMMA_FAMILY, exp, le, subterms, transform, variables
from dirderive.terms.nodes import INFINITY, ONE, ZERO, Add, Big, E, Loop, Num, Term, Var, bits, powers

_SUBSTANTIAL = GAMMA_FAMILY | {"integral", "limit", "prod", "sum", "loggamma"}
_GAMMA_ALGEBRA = frozenset(("gamma", "factorial", "beta", "binomial", "rf", "ff", "integral", "limit"))
_MOST_GUESSES = 24


@dataclass(frozen=True)
class Failure:
    """A step that fails with `given` put in. `stated` is all that it may use, and `doubtful` what it may not."""

    step: TypedStep
    given: Sequence[Given] = ()
    stated: Sequence[Given] = ()
    doubtful: Sequence[Given] = ()
    limits: frozenset[str] = frozenset()  # the names that tend to infinity somewhere
    has_binaries: bool = False

    @cached_property
    def sides(self) -> Sequence[Term]:
        return problem_of(self.step, self.given).terms

    @cached_property
    def new(self) -> list[Var]:
        return _absent(self.sides[1], self.sides[0])

    @cached_property
    def gone(self) -> list[Var]:
        return _absent(self.sides[0], self.sides[1])

    @property
    def loses_names(self) -> bool:
        """In a/a, the name is gone from the term, but not from the page."""
        typed_names = self.step.right_symbols
        gone = [*self.gone, *_absent(*self.step.sides)]
        return any(stem(name.name) not in typed_names or name.name != stem(name.name) or name.index for name in gone)

    @property
    def is_equation(self) -> bool:
        """Whether some values of its names could make it true."""
        left, right = self.sides
        return (
            self.step.relation == EQUAL
            and bool(left.free and (left - right).free)
            and "limit" not in self.step.left.heads
        )

    def holds(self, step: TypedStep | None = None, *more: Given) -> bool:
        return saves(step or self.step, [*more, *self.given])

    def unstated(self, candidates: Iterable[Given]) -> str:
        for guess in islice(candidates, _MOST_GUESSES):
            if self.holds(None, guess):
                return f"it holds if {guess.text}, which is not stated; declare it: assume: {guess.text}"
        return ""


def _names(term: Term) -> dict[object, Var]:
    """Each free name. α₀ or a₁ counts as a name of its own, unless a sum or product runs over its array."""
    tending = {node.parts[1] for node in subterms(term) if node.head == "limit"}
    entries = [v for v in variables(term) if v.key in term.free and v.name[0] != "|" and v not in tending]
    return {v if v.index and not any(i.free for i in v.index) else (v.key, len(v.index)): v for v in entries}


def _absent(term: Term, other: Term) -> list[Var]:
    others = _names(other)
    missing = (name for key, name in _names(term).items() if key not in others)
    return [name for name in missing if ZERO in name.index or (name.key, len(name.index)) not in others]


def stated_elsewhere(failure: Failure) -> str:
    """What would save the step comes later, or was replaced, or belongs to some example."""
    subscripts = {i for side in failure.step.sides for name in variables(side) for i in name.index}
    for given in failure.doubtful[:6]:
        if (given.body.free or given.name not in subscripts) and failure.holds(None, given):
            where = "only later" if given.since > failure.step.position else "elsewhere, and may not apply here"
            return f"it holds if {given.text}, which is stated {where}"
    return ""


def proportional_in_what(failure: Failure) -> str:
    present = {name.name for side in failure.sides for name in variables(side)}
    if failure.step.relation == PROPORTIONAL and not any(name.name in present for name in failure.step.varying):
        return "the head of the chain does not say what this is proportional in"
    return ""


def likelihood(failure: Failure) -> str:
    step = failure.step
    if step.parameters and failure.holds(replace(step, varying=step.parameters)):
        return f"it holds only as a likelihood, in {', '.join(map(typed, step.parameters))}"
    return ""


def added_constant(failure: Failure) -> str:
    step = failure.step
    if step.relation == PROPORTIONAL and failure.holds(replace(step, left=exp(step.left), right=exp(step.right))):
        return "the sides differ by an added constant, not by a factor"
    return ""


def imaginary_unit(failure: Failure) -> str:
    for letter in ("i", "j"):
        if _may_be_imaginary(Var(letter), failure.step.sides):
            return f"it fails as it was read, but {letter} may be the imaginary unit"
    return ""


def _may_be_imaginary(unit: Var, sides: Sequence[Term]) -> bool:
    """It is never a subscript or a bound. It stands in an exponent of e, or as a factor in plain algebra."""
    nodes = [node for side in sides for node in subterms(side)]
    places = [place for node in nodes if isinstance(node, Var) for place in node.index]
    places += [end for node in nodes if isinstance(node, Big) for end in node.loop]
    if any(unit.name in place.free for place in places):
        return False
    factors = [powers(node)[1] for node in nodes]
    is_turned = any(unit.name in found.get(E, ONE).free for found in factors)
    is_a_factor = any(unit in found for found in factors if len(found) > 1 or found.get(unit) == Num(2))
    return is_turned or (is_a_factor and not any(side.heads & _SUBSTANTIAL for side in sides))


def normalised_head(failure: Failure) -> str:
    """In "p ∝ a = a/Z", the equals sign goes back to p."""
    step = failure.step
    if step.relation == EQUAL and step.restores and (step.right / step.left).free:
        if failure.holds(replace(step, relation=PROPORTIONAL, varying=step.restores)):
            return "the sides are only proportional, but the = may go back to the head of the chain"
    return ""


def average(failure: Failure) -> str:
    names = [name for side in failure.sides for name in variables(side)]
    for name in names:
        if name.name.startswith("bar ") and any(other.key == name.name[4:] + "[]" for other in names):
            return f"it fails as it was read, but {typed(name)} may be an average"
    return ""


def counted_from_zero(failure: Failure) -> str:
    """Beside α₀, a sum over α that states no bounds may start from 0."""
    zeroth = {name.key for side in failure.step.sides for name in variables(side) if ZERO in name.index}
    for node in (node for side in failure.step.sides for node in subterms(side)):
        if isinstance(node, Big) and open_sizes([node.loop.high]) and node.free & zeroth:
            from_zero = node.rebuilt([ZERO, *node.parts[1:]])
            left, right = (_with(side, node, from_zero) for side in failure.step.sides)
            if failure.holds(replace(failure.step, left=left, right=right)):
                return "it holds if its sum without bounds starts from 0"
    return ""


def _with(term: Term, old: Term, new: Term) -> Term:
    return transform(term, lambda node: new if node == old else node)


def set_to_a_constant(failure: Failure) -> str:
    """A chain ends in a typed 0, as when a derivative is set to it, or a total is set to 1."""
    step = failure.step
    is_total = step.alone or any(side.heads & {"sum", "integral"} for side in (step.left, *step.earlier))
    if (
        failure.is_equation
        and step.closing
        and (step.right_as_typed == "0" or (step.right_as_typed == "1" and is_total))
    ):
        return f"it is no identity, but may be an equation that sets something to {step.right_as_typed}"
    return ""


def equal_entries(failure: Failure) -> str:
    """Like σ₁² = σ₂², it says that two entries of an array are alike."""
    factors = [list(powers(side)[1].items()) for side in failure.step.sides]
    if failure.step.relation == EQUAL and all(len(found) == 1 for found in factors):
        [(left, left_power)], [(right, right_power)] = factors
        if isinstance(left, Var) and isinstance(right, Var) and left.name == right.name and left_power == right_power:
            return "it is no identity, but may say that two entries are equal" if left != right else ""
    return ""


def superscript_as_index(failure: Failure) -> str:
    """As powers, xᵗ = xᵗ⁻¹ would be absurd. It says that x is the same at two times."""
    left, right = map(_as_power_of_a_name, failure.step.sides)
    if failure.step.relation != EQUAL or left is None or right is None:
        return ""
    (left_name, left_exponent), (right_name, right_exponent) = left, right
    has_plain_index = isinstance(left_exponent, Var) or isinstance(right_exponent, Var)
    if left_name == right_name and has_plain_index and not (left_exponent - right_exponent).free:
        return "it fails as it was read, but a superscript may be an index"
    return ""


def _as_power_of_a_name(term: Term) -> tuple[Var, Term] | None:
    scale, factors = powers(term)
    if scale != 1 or len(factors) != 1:
        return None
    [(base, exponent)] = factors.items()
    return (base, exponent) if isinstance(base, Var) else None


def limit_of_a_case(failure: Failure) -> str:
    """Like pⁿ → 0, it has a limit with no name in it, which may hold for the values that the words give."""
    step = failure.step
    if step.towards and step.alone and step.right == ZERO and step.left.free - step.towards[0].free:
        return "it fails for some values of its names, which the words may rule out"
    return ""


def rearranged_equation(failure: Failure) -> str:
    step = failure.step
    if failure.is_equation and step.alone and any(_rearranges(step, *other) for other in step.neighbours()):
        return "it is no identity, but rearranges an equation beside it, which may be being solved"
    return ""


def zero_or_one(failure: Failure) -> str:
    for name in _names(failure.sides[0]).values():
        if stem(name.name) not in GREEK and (failure.has_binaries or ONE - name in subterms(failure.sides[0])):
            if all(failure.holds(None, Given(name, value, "")) for value in (ZERO, ONE)):
                return f"it holds if {typed(name)} is 0 or 1, which is not stated"
    return ""


def unmarked_limit(failure: Failure) -> str:
    for name in failure.gone if failure.step.relation == EQUAL else ():
        as_limit = replace(failure.step, relation=TENDS, towards=(name, INFINITY))
        if name.key in failure.limits and failure.holds(as_limit):
            return rf"it holds only in the limit {typed(name)} \to \infty; write it with \to"
    return ""


def special_case(failure: Failure) -> str:
    for values in guesses.special_cases(failure.gone) if failure.step.relation == EQUAL else ():
        if failure.holds(None, *values):
            text = "; ".join(given.text for given in values)
            return f"it holds in the special case {text}, which is not stated; declare it: assume: {text}"
    return ""


def unstated_total(failure: Failure) -> str:
    return failure.unstated(guesses.totals(failure.sides, failure.stated))


def one_draw_apart(failure: Failure) -> str:
    return failure.unstated(guesses.twins(failure.gone, failure.sides[1]))


def complement(failure: Failure) -> str:
    return failure.unstated(guesses.complements(failure.sides))


def total_of_its_entries(failure: Failure) -> str:
    return failure.unstated(guesses.totals_by_letter(failure.sides))


def ratio_put_in(failure: Failure) -> str:
    return failure.unstated(guesses.ratios(*failure.sides)) if failure.is_equation else ""


def _loops(failure: Failure) -> list[Loop]:
    """Those whose ends are no indices of other loops."""
    found = ((node.loop, side) for side in failure.sides for node in subterms(side) if isinstance(node, Big))
    return [loop for loop, side in found if loop.low.free | loop.high.free <= side.free]


def runs_downwards(failure: Failure) -> str:
    for loop in _loops(failure):
        if isinstance(loop.low, Var) and loop.high in (ZERO, ONE):
            return f"it fails as it was read, but {typed(loop.index)} may count down from {typed(loop.low)}"
    return ""


def empty_range(failure: Failure) -> str:
    """An author who sums from t to n takes it for granted that t ≤ n."""
    loops = [loop for loop in _loops(failure) if loop.low.free and loop.high.free and not open_sizes([loop.high])]
    ordered = (Given(None, le(low, high), rf"{typed(low)} \le {typed(high)}") for _, low, high in loops)
    return failure.unstated(given for given in ordered if given.body.free)


def _is_subscript_like(name: Var, failure: Failure) -> bool:
    """Whether a new name is just another subscript, or another entry, of arrays that the left side has."""
    left, right = failure.sides
    entries = [name] if name.index else [entry for entry in variables(right) if name in entry.index]
    ranks = {(entry.key, len(entry.index)) for entry in variables(left)}
    return ZERO not in name.index and any((entry.key, len(entry.index)) in ranks for entry in entries)


def _new_here(names: list[Var]) -> str:
    if not names:
        return ""
    subject = f"{', '.join(map(typed, names))} {'are' if names[1:] else 'is'}"
    return f"it fails as it stands, but {subject} new here; declare it, as in: assume: {typed(names[0])} = …"


def _may_cancel(name: Var, step: TypedStep) -> bool:
    """Whether a name is typed twice on the right, or comes from a definition there."""
    return name.key not in step.right.free or step.right_symbols.count(stem(name.name)) > 1


def new_name(failure: Failure) -> str:
    defined = failure.step.right.free & {given.name.key for given in failure.stated if given.name and given.body.free}
    new = (name for name in failure.new if name.key not in defined and not _may_cancel(name, failure.step))
    return _new_here([name for name in new if not _is_subscript_like(name, failure)])


def doubtful_notation(failure: Failure) -> str:
    return failure.step.misgiving and f"it fails as it was read, but {failure.step.misgiving}"


def stray_name(failure: Failure) -> str:
    """A new subscript, or a new name that might have cancelled."""
    return _new_here(failure.new)


def prior_and_posterior(failure: Failure) -> str:
    """Where a₀ and a_n stand together, one is mostly defined by the other."""
    entries = [name for side in failure.sides for name in variables(side) if name.free <= side.free]
    for prior in (name for name in entries if name.index == (ZERO,)):
        if updated := next((name for name in entries if name.key == prior.key and name != prior), None):
            return f"it fails as it stands, but {typed(updated)} may be defined by {typed(prior)}; declare it"
    return ""


def cited_fact(failure: Failure) -> str:
    """The step gives a reason, which may be a hypothesis or a constraint that is put in."""
    if failure.step.has_reason and failure.is_equation:
        return "it is no identity, but may follow from the reason that it gives"
    return ""


def unstated_fact(failure: Failure) -> str:
    """Outside the algebra of Γ, a step that loses a name or leans on definitions mostly uses a fact in the words."""
    step = failure.step
    is_gamma_algebra = step.relation != EQUAL or (step.left.heads | step.right.heads) & _GAMMA_ALGEBRA
    leans = any(given.name for given in failure.given)
    if leans or (failure.gone and failure.loses_names and not is_gamma_algebra and failure.is_equation):
        return "it is no identity, and no small change makes it one; it may rest on a fact that is not stated"
    return ""


def numbers_put_in(failure: Failure) -> str:
    left, right = failure.step.sides
    numbers = [right, *(node.parts[0] for node in subterms(right) if node.head in GAMMA_FAMILY)]
    has_new_number = any(isinstance(n, Num) and bits(n.value) > 2 and n not in subterms(left) for n in numbers)
    has_data = re.search(r"[3-9]|\d [\d.]", failure.step.right_as_typed)  # 0, 1 and 2 also belong to formulas
    if left.free and (has_new_number or (has_data and failure.loses_names)):
        return "it fails as it was read, but numbers may have been put in for its names"
    return ""


def lone_equation(failure: Failure) -> str:
    """Like θ(m + n) = m or λ π_k = N_k, it has the looks of a condition, and not of a rewriting."""
    step = failure.step
    is_elementary = not (step.left.heads | step.right.heads) & _SUBSTANTIAL
    has_plain_factors = all(isinstance(base, Var) for base in powers(step.left)[1])
    is_monomial = step.opening and has_plain_factors and (step.alone or bool(_absent(*step.sides)))
    drops_names = step.alone and (not failure.sides[1].free or (is_elementary and bool(failure.gone)))
    if failure.is_equation and (is_monomial or drops_names):
        return "it is no identity, but may be an equation that is imposed or is being solved"
    return ""


def unstated_abbreviation(failure: Failure) -> str:
    return failure.unstated(guesses.abbreviations(failure.gone, failure.sides))


def other_names(failure: Failure) -> str:
    """Algebra outside Γ mostly keeps its names. A recurrence, a constraint or a misread word does not."""
    left, right = (_entries(side) for side in failure.sides)
    right |= {name for name in left if not name.index and name.name in failure.step.right_symbols}  # as in a/a
    is_gamma_algebra = bool(failure.step.left.heads & {"gamma", "factorial"})
    if failure.step.relation == EQUAL and left != right and not is_gamma_algebra:
        name = typed(min(left ^ right, key=repr))
        return f"no small change makes it an identity, and only one side has {name}; it may state a fact"
    return ""


def _entries(term: Term) -> set[Var]:
    return {name for name in variables(term) if name.free <= term.free and name.name[0] != "|"}


Excuse = Callable[[Failure], str]
FIRM: tuple[Excuse, ...] = (
    stated_elsewhere,
    new_name,
    proportional_in_what,
    likelihood,
    added_constant,
    normalised_head,
    imaginary_unit,
    counted_from_zero,
    set_to_a_constant,
    equal_entries,
    superscript_as_index,
    limit_of_a_case,
    rearranged_equation,
    unmarked_limit,
    one_draw_apart,
    complement,
    total_of_its_entries,
    ratio_put_in,
    runs_downwards,
    empty_range,
)
# These give way only to a typo, as a fact about a name could explain any other change.
ABOUT_FACTS: tuple[Excuse, ...] = (zero_or_one, special_case, unstated_total, doubtful_notation)
WEAK: tuple[Excuse, ...] = (
    zero_or_one,
    special_case,
    unstated_total,
    stray_name,
    doubtful_notation,
    average,
    numbers_put_in,
    lone_equation,
    unstated_abbreviation,
    prior_and_posterior,
    cited_fact,
    unstated_fact,
    other_names,
)


def _rearranges(step: TypedStep, left: Term, right: Term) -> bool:
    """Whether the step is another equation times some factor, as when one is solved line by line."""
    own, other = step.left - step.right, left - right
    if (
        step.sides == (left, right)
        or not own.free & other.free
        or cost(own) + cost(other) > 800
        or "integral" in own.heads | other.heads
    ):
        return False
    facts = natural_problem([own, other], []).facts
    with suppress(Error, ZeroDivisionError):
        own, other = (factor(pull_constants(split(side, facts), facts)) for side in (own, other))
        own, other = (simplify(Chain(side, facts)).term for side in (own, other))
        sums = [
            {base for base in irreducible_powers(side)[1] if isinstance(base, Add) and not facts.nonzero(base)}
            for side in (own, other)
        ]
        return any(irreducible_powers(own)[1][base] == ONE for base in sums[0] & sums[1])
    return False
