"""The sign of a term without names, such as log 2 − 1."""

from typing import Any

from dirderive.terms.nodes import Add, Mul, Num, Term

_FUNCTIONS = frozenset(("log", "gamma", "factorial", "loggamma", "polygamma", "sin", "cos"))
_CONSTANTS = frozenset(("pi", "e", "euler"))


def constant_sign(term: Term) -> int:
    """±1 if two precisions agree on the value to 20 digits, else 0."""
    if not term.heads <= _FUNCTIONS | _CONSTANTS | {"add", "mul"}:
        return 0
    from mpmath import MPContext

    context, values = MPContext(), []
    for context.dps in (40, 90):
        try:
            values.append(_value(term, context))
        except (ValueError, ZeroDivisionError, OverflowError):
            return 0
    rough, fine = values
    return int(context.sign(fine)) if abs(rough - fine) < abs(fine) / 10**20 else 0


def _value(term: Term, context: Any) -> Any:
    if isinstance(term, Num):
        return context.mpf(term.value.numerator) / term.value.denominator
    if isinstance(term, Add):
        return context.fsum(_value(part, context) * _value(Num(c), context) for part, c in term.terms.items())
    if term.head in _CONSTANTS:
        return +getattr(context, term.head)
    args = [_value(part, context) for part in term.parts]
    if any(abs(x) > 10**15 for x in args):
        raise OverflowError
    if isinstance(term, Mul):
        count = len(term.factors)
        value = context.fprod(map(context.power, args[:count], args[count:])) * _value(Num(term.coefficient), context)
    else:
        value = getattr(context, term.head)(*args)
    if context.im(value):
        raise ValueError
    return context.re(value)
