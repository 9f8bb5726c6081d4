"""What one draw contributes to the prior that it is drawn from."""

from functools import lru_cache

from dirderive.algebra.statistics import NoStatistic, Split, as_factor, conjugate_family, split
from dirderive.families.distribution import Distribution
from dirderive.families.family import Family, Statistic
from dirderive.model.graph import Model
from dirderive.model.variable import Variable
from dirderive.terms.build import ungroup
from dirderive.terms.nodes import ONE, Loop, Term, Var, mul

LABEL = Var("#label")  # the entry of a Dirichlet that a coefficient belongs to


class NotConjugate(Exception):
    """The prior can't be integrated out, because of the way that it enters this other line."""

    def __init__(self, prior: Variable, line: Variable) -> None:
        self.prior, self.line = prior, line


def is_counted(model: Model, group: tuple[Variable, ...]) -> bool:
    """Whether the group is one prior whose draws gather into plain counts, with no square to complete."""
    lines = (*group, *model.draws_in(group))
    return len(group) == 1 and all(line.family.support.name not in ("real", "definite") for line in lines)


@lru_cache(maxsize=512)
def split_density(distribution: Distribution, value: Term, row: Var, is_listed: bool) -> Split:
    label = Loop(LABEL, ONE, row.index[-1].parts[1]) if is_listed else None
    return split(distribution.density(value), row, label)


def posterior_family(prior: Variable) -> Family:
    """The prior's own family; or a wider one, as the gamma is for an exponential prior."""
    support = prior.family.support
    try:
        forms = split_density(prior.distribution, prior.value, prior.value, support.is_listed).forms
    except NoStatistic:
        raise NotConjugate(prior, prior) from None
    if prior.family.conjugate:
        return prior.family
    if prior.family.bounds or not (family := conjugate_family(support.name, forms, bool(support.rank))):
        raise NotConjugate(prior, prior)
    return family


def statistics_of(prior: Variable) -> tuple[Statistic, ...]:
    conjugate = posterior_family(prior).conjugate
    assert conjugate
    return conjugate.statistics


def contribution(model: Model, draw: Variable, value: Term) -> tuple[Var, Split]:
    """For a draw from a counted prior: the row that it uses, and its density as a function of that row."""
    row, *others = model.sources(draw)
    prior = model.priors[row.name]
    try:
        found = split_density(draw.distribution, value, row, prior.family.support.is_listed)
    except NoStatistic:
        raise NotConjugate(prior, draw) from None
    if others or not found.forms <= {statistic.form for statistic in statistics_of(prior)}:
        raise NotConjugate(prior, draw)
    return row, found


def likelihood(model: Model, draw: Variable, value: Term) -> tuple[Term, Term]:
    """A draw's density, as the part that involves a counted prior and the part that does not."""
    if not model.sources(draw):
        return ONE, draw.distribution.density(value) if draw.is_discrete else draw.distribution.at(value)
    row, found = contribution(model, draw, value)
    prior = model.priors[row.name]
    if prior.label:
        return ungroup(draw.distribution.density(value)) / found.rest, found.rest
    return mul(*(as_factor(statistic, row, found.amount(statistic)) for statistic in statistics_of(prior))), found.rest
