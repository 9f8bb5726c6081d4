"""A logarithm is read as the natural one. These are the steps whose verdict may change with another base."""

import re

from dirderive.kernel.chain import EQUAL
from dirderive.proofreading.sides import likeliest
from dirderive.proofreading.steps import TypedStep, holds
from dirderive.proofreading.trying import try_step
from dirderive.reading.latex.chains import Side
from dirderive.reading.latex.names import spells_a_letter
from dirderive.reading.latex.tokens import joined
from dirderive.terms.build import transform
from dirderive.terms.nodes import Call, Num, Term

_OF_THE_NATURAL_BASE = re.compile(r"(?<![a-z])e(?![a-z])|\\pie|\\exp|\\partial|\\nabla|\\frac\{d")
_OF_ANOTHER_BASE = re.compile(r"\\log\(?(2|10)|(2|10)\^")


def may_hold_for_natural_logarithms_only(sides: list[Side]) -> bool:
    """It has an e or a derivative beside its logarithm."""
    return _has_a_plain_log(sides) and any(_OF_THE_NATURAL_BASE.search(joined(side.tokens)) for side in sides)


def may_hold_in_another_base(sides: list[Side]) -> bool:
    """It has the logarithm of 2 or 10, or a power of one of them."""
    return _has_a_plain_log(sides) and any(_OF_ANOTHER_BASE.search(joined(side.tokens)) for side in sides)


def _has_a_plain_log(sides: list[Side]) -> bool:
    r"""A \ln is read as \log, so only its length shows what was typed."""
    tokens = (token for side in sides for token in side.tokens)
    return any(token.text == r"\log" and token.end - token.start != len(r"\ln") for token in tokens)


def evaluates_logarithms(sides: list[Side]) -> bool:
    """Whether a step of numbers alone may have used a log 2 = 1 or a log 10 = 1."""
    texts = [token.text for side in sides for token in side.tokens]
    if r"\log" not in texts or any(map(spells_a_letter, texts)):
        return False
    left, right = (likeliest(side) for side in sides)
    if left is None or right is None:
        return True
    in_other_bases = (TypedStep(_to_base(left, base), EQUAL, _to_base(right, base)) for base in (2, 10))
    has_a_value = texts[-1].isdigit() or "." in joined(sides[1].tokens)
    is_a_number = has_a_value and r"\log" not in joined(sides[1].tokens)
    return is_a_number or any(holds(try_step(step, [])) for step in in_other_bases)


def _to_base(term: Term, base: int) -> Term:
    return transform(term, lambda node: node / Call("log", Num(base)) if node.head == "log" else node)
