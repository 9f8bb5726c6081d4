"""The left-hand sides of derivations: statements that the checker evaluates from the model alone."""

from collections.abc import Collection, Iterable, Sequence

from dirderive.model.graph import Model
from dirderive.terms.nodes import Call, Term, Var


def probability(event: Sequence[Term], given: Sequence[Term] = ()) -> Term:
    return Call("P", Call("list", *event), Call("list", *given))


def expectation(term: Term, given: Sequence[Term] = ()) -> Term:
    return Call("E", term, Call("list", *given))


def posterior_mean(term: Term, given: Sequence[Term], law: Term) -> Term:
    """The checker takes the mean of the law, once it has found that this is the posterior."""
    return Call("E", term, Call("list", *given), law)


def drawn(entry: Var, parents: Sequence[Var]) -> Term:
    """The density of one entry, given the parameters in its line."""
    return Call("drawn", entry, Call("list", *parents))


def marginal(row: Var, parents: Sequence[Var]) -> Term:
    """The density of all the draws that depend on a row of a prior, with that row and those below it integrated out."""
    return Call("marginal", row, Call("list", *parents))


def predictive(root: str, events: Sequence[Term], draws: Sequence[Term]) -> Term:
    """The density, given the rest, of those draws from the root's group of priors that involve the resampled entry."""
    return Call("predictive", Call("all", Var(root)), Call("list", *events), Call("list", *draws))


def over_the_rest(joint: Term, events: Sequence[Term]) -> Term:
    """A joint probability, over that of the draws which do not involve the entries in these events."""
    return Call("over-the-rest", joint, Call("list", *events))


def observed(model: Model, without: Collection[str] = ()) -> list[Term]:
    """Each drawn array as a whole."""
    names = {draw.name: bool(draw.cell.index) for draw in model.draws if draw.name not in without}
    return [Call("all" if array else "one", Var(name)) for name, array in names.items()]


def stated(items: Iterable[Term]) -> list[Term]:
    """The items that say something. A lone variable has no other entries."""
    return [item for item in items if item.head != "others" or item.parts[0].parts]
