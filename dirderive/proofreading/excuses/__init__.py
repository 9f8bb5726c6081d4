"""Reasons why a step that fails as an identity may be right all the same. Each makes it unknown, never true.

An excuse returns its reason, or "" if it does not apply. A weak one gives way if one small change mends the step.
"""

from collections.abc import Callable

from dirderive.proofreading.excuses import equations, facts, names, notation, relations
from dirderive.proofreading.excuses.failure import Failure

Excuse = Callable[[Failure], str]
FIRM: tuple[Excuse, ...] = (
    facts.stated_elsewhere,
    names.new_name,
    names.names_made_equal,
    relations.proportional_in_what,
    relations.likelihood,
    relations.added_constant,
    relations.normalised_head,
    notation.eulers_formula,
    notation.complex_modulus,
    notation.dot_as_an_average,
    notation.counted_from_zero,
    notation.identity_matrix,
    notation.square_of_a_matrix,
    notation.change_of_unit,
    equations.set_to_a_constant,
    equations.scaled_equation,
    equations.equation_for_a_number,
    equations.equal_entries,
    notation.superscript_as_index,
    relations.limit_of_a_case,
    equations.second_equation,
    equations.rearranged_equation,
    equations.by_an_equation_beside_it,
    relations.unmarked_limit,
    facts.one_draw_apart,
    facts.complement,
    facts.one_of_two_cases,
    facts.symmetric_entries,
    facts.plus_or_minus_one,
    facts.within_the_support,
    facts.total_of_its_entries,
    facts.ratio_put_in,
    notation.runs_downwards,
    notation.empty_range,
    equations.statement_in_a_sentence,
    equations.one_edit_apart,
)
# These give way only to a typo, as a fact about a name could explain any other change.
ABOUT_FACTS: tuple[Excuse, ...] = (
    facts.zero_or_one,
    facts.special_case,
    facts.unstated_total,
    notation.imaginary_unit,
    notation.doubtful_notation,
    names.numbers_put_in,
)
WEAK: tuple[Excuse, ...] = (
    facts.zero_or_one,
    facts.special_case,
    facts.unstated_total,
    notation.imaginary_unit,
    names.stray_name,
    notation.doubtful_notation,
    notation.average,
    names.numbers_put_in,
    equations.lone_equation,
    facts.unstated_abbreviation,
    names.prior_and_posterior,
    facts.cited_fact,
    facts.unstated_fact,
    names.other_names,
    facts.fact_in_the_text,
)
# With these the step has been seen to hold, under a fact that is common. A typo would hardly make it do so.
_CONFIRMED: tuple[Excuse, ...] = (
    relations.added_constant,
    notation.identity_matrix,
    notation.dot_as_an_average,
    equations.rearranged_equation,
    equations.by_an_equation_beside_it,
    facts.plus_or_minus_one,
    facts.symmetric_entries,
    facts.one_of_two_cases,
)
CONFIRMED_NAMES = frozenset(excuse.__name__ for excuse in _CONFIRMED)
WEAK_NAMES = frozenset(excuse.__name__ for excuse in WEAK)
