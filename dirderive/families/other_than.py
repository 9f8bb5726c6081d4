"""A continuous branch of a switch has no chance of the very value that another branch gives."""

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric.functions import agree
from dirderive.terms.build import ne

FAMILY = Family(
    "otherthan",
    (Parameter("value", domains.REAL),),
    domains.CONSTRAINT,
    kernel=ne,
    is_drawn=False,
    textbook=Textbook(lambda x, value: int(not agree(x, value))),
)
