"""Given data: whole numbers in a range, with no distribution of their own."""

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.terms.nodes import ONE

FAMILY = Family(
    "given",
    (Parameter("low", domains.COUNTS), Parameter("high", domains.COUNTS)),
    domains.Domain("given", is_whole=True),
    kernel=lambda x, low, high: ONE,
    bounds=lambda low, high: (low, high),
    is_drawn=False,
    textbook=Textbook(lambda x, low, high: 1),
)
