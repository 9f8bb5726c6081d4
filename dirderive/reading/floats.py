"""The rational number that a float stands for."""

from fractions import Fraction

from dirderive.terms.nodes import Rational, reduced

_MOST_DIGITS, _MOST_DENOMINATOR = 12, 10**4


def meant_by(decimal: str) -> tuple[Rational, bool]:
    """The number, and whether it is sure: 0.25 is 1/4 and 1.3333333333333333 is 4/3, but √2 is lost."""
    written = Fraction(decimal)
    digits = decimal.lower().partition("e")[0].replace(".", "").strip("-0")
    if len(digits) <= _MOST_DIGITS:
        return reduced(written), True
    simple = written.limit_denominator(_MOST_DENOMINATOR)
    if abs(simple - written) <= abs(written) / 10 ** (min(len(digits), 15) - 1):
        return reduced(simple), True
    return reduced(written), False
