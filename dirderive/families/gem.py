"""GEM(α, d): the weights of a Pitman–Yor process. They have no density, so only draws from them have a probability."""

from typing import Any

from dirderive.families import dirichlet, domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric.exact import Undecided, Value
from dirderive.terms.build import lt
from dirderive.terms.nodes import ONE


def textbook_density(*arguments: Any) -> Value:
    raise Undecided("weights without end have no density")


FAMILY = Family(
    "GEM",
    (Parameter("concentration", domains.REAL), Parameter("discount", domains.PROBABILITY)),
    domains.SIMPLEX,
    kernel=lambda x, alpha, discount, label: ONE,
    conjugate=dirichlet.FAMILY.conjugate,  # its draws gather into the same counts
    needs=lambda alpha, discount, label: [lt(discount, 1), lt(-discount, alpha)],
    is_drawn=False,
    is_process=True,
    textbook=Textbook(textbook_density),
)
