"""Sticks(v): the label k, where the k-th break takes the fraction v[k] of what the earlier ones have left."""

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric.exact import Value, minus, product
from dirderive.terms.build import lt
from dirderive.terms.matrices import component
from dirderive.terms.nodes import ONE, Loop, Term, big


def kernel(x: Term, fractions: Term, label: Loop) -> Term:
    return component(fractions, x) * big("prod", 1 - component(fractions, label.index), label, [lt(label.index, x)])


def textbook_density(x: int, fractions: list[Value]) -> Value:
    return product((fractions[x - 1], *(minus(1, earlier) for earlier in fractions[: x - 1])))


FAMILY = Family(
    "Sticks",
    (Parameter("fractions", domains.FRACTIONS),),
    domains.LABELS,
    kernel=kernel,
    bounds=lambda fractions, label: (ONE, label.high),
    is_drawn=False,
    textbook=Textbook(textbook_density),
)
