"""A model with V = 10,000 has no small data sets. Its chains are instances of ones with a name for V, which has."""

from dirderive.checking.formulas import try_claim
from dirderive.checking.lines import Claim
from dirderive.errors import Error
from dirderive.kernel.chain import EQUAL, Chain
from dirderive.kernel.script import Script
from dirderive.terms.build import ungroup
from dirderive.terms.facts import Each
from dirderive.terms.nodes import Term, substitute


def general_form(script: Script, chain: Chain) -> tuple[Script, Chain]:
    """A chain that gives this one, line for line, when the sizes are put in. Else this one itself."""
    if not (script.general and script.model and script.model.general):
        return script, chain
    sizes = script.model.general[1]

    def same(general: Term, own: Term) -> bool:
        return ungroup(substitute(general, sizes)) == ungroup(own)

    def equal(general: Term, own: Term) -> bool:
        """A number may have let the rules write a line another way."""
        claim = Claim(substitute(general, sizes), EQUAL, own)
        return same(general, own) or try_claim(claim, chain.facts, (), 12).status == "checked"

    def covers(other: Chain) -> bool:
        conditions = (*other.where, *other.assumed)
        return (
            len(other.steps) == len(chain.steps)
            and same(other.head, chain.head)
            and all(not isinstance(c, Each) and chain.facts.holds(substitute(c, sizes)) for c in conditions)
            and all(
                a.relation == b.relation and equal(a.term, b.term)
                for a, b in zip(other.steps, chain.steps, strict=True)
            )
        )

    try:
        general = script.general()
    except Error:
        return script, chain
    bodies = {definition.name: definition.body for definition in general.definitions}
    if not all(name in bodies and same(bodies[name], body) for name, body, _ in script.definitions):
        return script, chain
    return next(((general, other) for other in general.chains if covers(other)), (script, chain))
