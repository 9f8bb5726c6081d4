"""A known value, as one branch of a switch."""

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric.functions import agree
from dirderive.terms.build import eq

FAMILY = Family(
    "point",
    (Parameter("value", domains.REAL),),
    domains.CONSTRAINT,
    kernel=eq,
    is_drawn=False,
    draw="{0}",
    textbook=Textbook(lambda x, value: int(agree(x, value))),
)
