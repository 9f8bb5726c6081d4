"""Uniform(low..high): each whole number in the range is as likely as any other."""

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric import functions as numbers
from dirderive.terms.build import le
from dirderive.terms.nodes import ONE

FAMILY = Family(
    "Uniform",
    (Parameter("low", domains.COUNTS), Parameter("high", domains.COUNTS)),
    domains.RANGE,
    kernel=lambda x, low, high: ONE,
    normaliser=lambda low, high: high - low + 1,
    needs=lambda low, high: [le(low, high)],
    bounds=lambda low, high: (low, high),
    draw="{0} + int(rng.random() * ({1} - {0} + 1))",
    textbook=Textbook(lambda x, low, high: numbers.quotient(1, len(range(low, high + 1)))),
)
