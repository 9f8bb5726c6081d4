"""One relation between two lines, in one world."""

from typing import Any, NamedTuple

from dirderive.checking.defined import iterate
from dirderive.checking.evaluate import World, chosen_case
from dirderive.checking.exact import Value, product, total
from dirderive.checking.functions import agree, as_number, quotient, sign
from dirderive.kernel.chain import PROPORTIONAL, TENDS, Approach
from dirderive.terms.nodes import INFINITY, ONE, Loop, Term, Var, substitute


class Mismatch(NamedTuple):
    """The two sides' values, and the names that were set to get them."""

    left: Any
    right: Any
    at: dict[str, Value]


class Claim(NamedTuple):
    left: Term
    relation: str
    right: Term
    varying: Loop | None = None  # the values across which ∝ holds
    approach: Approach | None = None
    integer: bool = False  # whether the limit's variable is one


class Judge:
    """Compares lines in a world, evaluating each line once."""

    def __init__(self, world: World, varying: Loop | None = None, values: list[Value] | None = None) -> None:
        self.world, self.variable = world, varying.index if varying else Var("")
        self._known: dict[Term, list[Value]] = {}
        if varying and values is None:
            scratch = world.but({})
            low = varying.low
            short = varying._replace(high=low + 5) if sign(world(varying.high - low - 5)) > 0 else varying
            values = [scratch(varying.index) for _ in iterate(scratch, [short])]
        self.settings = [{self.variable.name: value} for value in values] if values else [{}]

    def values(self, term: Term) -> list[Value]:
        if term not in self._known:
            self._known[term] = [self.world.but(setting)(term) for setting in self.settings]
        return self._known[term]

    def mismatch(self, claim: Claim) -> Mismatch | None:
        if claim.relation == TENDS:
            return self._limit(claim)
        if "oo" in claim.left.heads | claim.right.heads:
            sides = [chosen_case(side, self.world) for side in (claim.left, claim.right)]
            if any("oo" in side.heads for side in sides):
                signs = [sign(self.world(substitute(s, {INFINITY: ONE}))) * ("oo" in s.heads) for s in sides]
                return None if signs[0] == signs[1] else Mismatch(repr(sides[0]), repr(sides[1]), {})
        left, right = self.values(claim.left), self.values(claim.right)
        if claim.relation == PROPORTIONAL:
            return self._proportional(left, right)
        for a, b, setting in zip(left, right, self.settings, strict=True):
            if not agree(a, b):
                return Mismatch(as_number(a), as_number(b), setting)
        return None

    def _proportional(self, left: list[Value], right: list[Value]) -> Mismatch | None:
        anchor = next((place for place, value in enumerate(left) if sign(value)), 0)
        scales = left[anchor], right[anchor]
        crossed = (agree(product((a, scales[1])), product((b, scales[0]))) for a, b in zip(left, right, strict=True))
        if bool(sign(scales[0])) == bool(sign(scales[1])) and all(crossed):
            return None
        shares = [
            [as_number(quotient(v, total(side)) if sign(total(side)) else v) for v in side] for side in (left, right)
        ]
        return Mismatch(shares[0], shares[1], {})

    def _limit(self, claim: Claim) -> Mismatch | None:
        from dirderive.checking.limits import infinite_sign, limit_gap

        assert claim.approach
        for setting in self.settings:
            world = self.world.but(setting)
            if gap := limit_gap(claim.left, claim.right, claim.approach, world, claim.integer):
                infinite = infinite_sign(claim.right, world)
                right = infinite * float("inf") if infinite else as_number(world(chosen_case(claim.right, world)))
                return Mismatch(as_number(gap[1]), right, {**setting, claim.approach.variable.name: gap[0]})
        return None
