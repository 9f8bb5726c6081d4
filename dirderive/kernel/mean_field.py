"""The statements about a mean-field approximation q. The checker evaluates them from the model and from q alone.

An *item* is an entry, or a whole array. What is *held* is a row, or the event that an entry has a value.
"""

from collections.abc import Sequence

from dirderive.terms.nodes import Call, Term, Var

BOUND = Call("elbo")


def q_of(items: Sequence[Term], given: Sequence[Term] = ()) -> Term:
    return Call("q", Call("list", *items), Call("list", *given))


def log_p(items: Sequence[Term], given: Sequence[Term] = ()) -> Term:
    """The sum of the log densities of the items, each under its own line of the model."""
    return Call("log-p", Call("list", *items), Call("list", *given))


def log_q(items: Sequence[Term], given: Sequence[Term] = ()) -> Term:
    return Call("log-q", Call("list", *items), Call("list", *given))


def q_mean(term: Term, held: Sequence[Term] = ()) -> Term:
    """The expectation under q, over all the latent variables but those held."""
    return Call("q-mean", term, Call("list", *held))


def log_best(held: Sequence[Term]) -> Term:
    """Up to a constant, the logarithm of the best factor for the first of these, given the others."""
    return Call("log-best", Call("list", *held))


def best_chance(chance: Term, event: Term) -> Term:
    """Up to a factor, the probability of the event that makes the bound greatest. It is printed as `chance`."""
    return Call("best-chance", chance, event)


def best_odds(chance: Term, entry: Var) -> Term:
    """The log odds of a 1 that make the bound greatest."""
    return Call("best-odds", chance, entry)


def update(parameter: Var, row: Var, values: Sequence[Term]) -> Term:
    """One of the values, once the checker has found that the bound is greatest with the row's parameters at these."""
    return Call("update", parameter, row, Call("list", *values))
