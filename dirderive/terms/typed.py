"""A formula exactly as it was typed.

The usual constructors collect like terms as they build, so a fault in them would reach the rules and the checker
alike. A reader therefore builds each input twice, and the checker holds the first line against the literal one.
"""

from collections.abc import Sequence

from dirderive.terms.nodes import Big, Call, Loop, Mul, Num, Term, big, call, combine, from_powers


class Collecting:
    """Builds the terms that the rules work on."""

    def sum(self, parts: Sequence[tuple[Term, int]]) -> Term:
        return combine(parts)

    def product(self, pairs: Sequence[tuple[Term, Term]]) -> Term:
        return from_powers(pairs)

    def call(self, head: str, *args: Term) -> Term:
        return call(head, *args)

    def loop(self, head: str, body: Term, loop: Loop) -> Term:
        return big(head, body, loop)

    def power(self, base: Term, exponent: Term) -> Term:
        return self.product([(base, exponent)])

    def quotient(self, above: Term, below: Term) -> Term:
        return self.product([(above, Num(1)), (below, Num(-1))])


class Literal(Collecting):
    """Builds "plus" and "times" nodes, which keep each operand with its sign or its exponent."""

    def sum(self, parts: Sequence[tuple[Term, int]]) -> Term:
        return Call("plus", *(item for part, sign in parts for item in (part, Num(sign))))

    def product(self, pairs: Sequence[tuple[Term, Term]]) -> Term:
        return Call("times", *(item for pair in pairs for item in pair))

    def call(self, head: str, *args: Term) -> Term:
        return Call(head, *args)

    def loop(self, head: str, body: Term, loop: Loop) -> Term:
        return Big(head, body, loop)


COLLECTING, LITERAL = Collecting(), Literal()


def is_literal(term: Term) -> bool:
    """Whether the term has any operation that the usual constructors would have had a hand in."""
    return not term.heads.isdisjoint(("plus", "times"))


def operands(node: Term) -> list[tuple[Term, Term]]:
    """Of a "plus", each summand and its sign. Of a product, literal or not, each base and its exponent."""
    if isinstance(node, Mul):
        return list(node.factors.items())
    return list(zip(node.parts[::2], node.parts[1::2], strict=True))


def collected(term: Term) -> Term:
    """A literal term as the rules would see it."""
    if not is_literal(term):
        return term
    parts = [collected(part) for part in term.parts]
    pairs = list(zip(parts[::2], parts[1::2], strict=False))
    if term.head == "plus":
        return combine((part * sign, 1) for part, sign in pairs)
    return from_powers(pairs) if term.head == "times" else term.rebuilt(parts)
