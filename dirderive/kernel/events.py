"""The left-hand sides of derivations: probabilities of events, which the checker takes from the urn."""

from collections.abc import Sequence

from dirderive.model.graph import Model
from dirderive.terms.nodes import Call, Term, Var


def probability(event: Sequence[Term], given: Sequence[Term] = ()) -> Term:
    return Call("P", Call("list", *event), Call("list", *given))


def expectation(term: Term, given: Sequence[Term] = ()) -> Term:
    return Call("E", term, Call("list", *given))


def observed(model: Model, without: str | None = None) -> list[Term]:
    """Each drawn array as a whole."""
    names = {draw.name: bool(draw.entry.index) for draw in model.draws if draw.name != without}
    return [Call("all" if array else "one", Var(name)) for name, array in names.items()]
