"""A model with V = 10,000 has no small data sets. Its steps are instances of ones with a name for V, which has."""

from dataclasses import replace
from itertools import takewhile

from dirderive.checking.formulas import try_claim
from dirderive.checking.lines import Claim
from dirderive.errors import Error
from dirderive.kernel.chain import EQUAL, Chain, Step
from dirderive.kernel.script import Script
from dirderive.terms.build import ungroup
from dirderive.terms.facts import Each, Fact
from dirderive.terms.nodes import Term, substitute


def general_form(script: Script, chain: Chain) -> tuple[Script, Chain] | None:
    """A chain that gives the first steps of this one, as many as can be, when the sizes are put in."""
    try:
        general, sizes = script.general() if script.general else (None, {})
    except Error:
        return None

    def instance(term: Term) -> Term:
        return ungroup(substitute(term, sizes))

    def applies(fact: Fact) -> bool:
        return fact in chain.facts.all if isinstance(fact, Each) else chain.facts.holds(instance(fact))

    def alike(steps: tuple[Step, Step]) -> bool:
        """A number may have let the rules write a line another way."""
        other, own = instance(steps[0].term), ungroup(steps[1].term)
        if (steps[0].rule, steps[0].relation) != (steps[1].rule, steps[1].relation):
            return False
        return other == own or try_claim(Claim(other, EQUAL, own), chain.facts, (), 12).status == "checked"

    bodies = {name: ungroup(body) for name, body, _ in script.definitions}
    if general is None or any(
        bodies.get(name, instance(body)) != instance(body) for name, body, _ in general.definitions
    ):
        return None
    starts = [
        replace(other, steps=tuple(step for step, _ in takewhile(alike, zip(other.steps, chain.steps, strict=False))))
        for other in general.chains
        if instance(other.head) == ungroup(chain.head) and all(map(applies, (*other.where, *other.assumed)))
    ]
    return (general, max(starts, key=lambda start: len(start.steps))) if starts else None
