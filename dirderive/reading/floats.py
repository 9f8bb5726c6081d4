"""The rational number that a float stands for."""

from fractions import Fraction

from dirderive.terms.nodes import Rational, reduced

_MOST_DIGITS, _MOST_DENOMINATOR = 12, 10**4
_DIGITS_OF_A_DOUBLE = 17


def meant_by(decimal: str) -> tuple[Rational, bool]:
    """The number, and whether it is sure: 0.25 is 1/4 and 1.3333333333333333 is 4/3, but √2 is lost.

    The decimal has all the digits that the float has.
    """
    written = Fraction(decimal)
    digits = decimal.lower().partition("e")[0].replace(".", "").lstrip("-0")
    if len(digits.rstrip("0")) <= _MOST_DIGITS:
        return reduced(written), True
    rounding = Fraction(1, 2**50) if len(digits) <= _DIGITS_OF_A_DOUBLE else Fraction(10, 10 ** len(digits))
    simple = written.limit_denominator(_MOST_DENOMINATOR)
    if abs(simple - written) <= abs(written) * rounding:
        return reduced(simple), True
    return reduced(written), False
