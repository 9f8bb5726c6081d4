"""Where an attempt relies on names being positive."""

from collections.abc import Iterator

from dirderive.proofreading.calculus import nodes
from dirderive.proofreading.calculus.attempts import Attempt
from dirderive.terms.build import integer
from dirderive.terms.nodes import ZERO, Call, Num, Term, Var, powers


def taken_for_positive(attempt: Attempt) -> Iterator[Term]:
    """What is under a root, is found from its square or from its logarithm, is integrated from 0, or is cancelled."""
    starts_at_zero = any(ends[0] == ZERO for ends in attempt.reading.ranges)
    for node in (node for side in attempt.typed.sides for node in nodes.quantities(side)):
        yield from (base for base, n in powers(node)[1].items() if isinstance(n, Num) and integer(n) is None)
        if node.head == "log":
            yield from (
                base for base, n in powers(node.parts[0])[1].items() if n == Num(2) and _is_logged(base, attempt)
            )
        if starts_at_zero and node.head == nodes.OVER:
            yield node.parts[1]
    yield from (definition.name for definition in attempt.definitions if definition.is_a_root)
    if attempt.equation:
        factors = powers(attempt.equation.body)[1]
        yield from (base for base, n in factors.items() if isinstance(base, Var) and powers(n)[0] > 0)


def _is_logged(term: Term, attempt: Attempt) -> bool:
    return any(Call("log", term) in nodes.quantities(side) for side in attempt.typed.sides)
