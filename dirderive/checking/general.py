"""A model with V = 10,000 has no small data sets. Its steps are instances of ones with a name for V, which has."""

from collections.abc import Sequence

from dirderive.checking.claims import Numbered, claims_of, conditions_of
from dirderive.checking.formulas import try_claim
from dirderive.checking.lines import Claim
from dirderive.checking.models import in_model
from dirderive.errors import Error
from dirderive.kernel.chain import EQUAL, Chain
from dirderive.kernel.prose import Message
from dirderive.kernel.script import Script
from dirderive.terms.build import le, subterms, ungroup, whole
from dirderive.terms.conditions import Each, Fact, fact_about
from dirderive.terms.nodes import ONE, Big, Term, Var, substitute
from dirderive.terms.typed import collected


def holding_in_general(script: Script, chain: Chain, claims: Sequence[Numbered]) -> set[int]:
    """The places of the claims that hold for every size, and so need no check at this one."""
    if script.general is None:
        return set()
    try:
        general, sizes = script.general()
    except Error:
        return set()
    instances = _Instances(script, chain, sizes)
    best: tuple[Script, Chain, dict[int, Numbered]] = (general, chain, {})
    for part in (part for part in (general, *general.parts) if part.model and instances.defines_alike(part)):
        for other in filter(instances.starts_alike, part.chains):
            matches = instances.matching(claims, claims_of(part, other))
            best = max(best, (part, other, matches), key=lambda found: len(found[2]))
    part, other, matches = best
    holds = matches and in_model(part, other, list(matches.values())).status == "checked"
    return set(matches) if holds else set()


def _is_count(words: Message | None) -> bool:
    """A statistic of real numbers, or an updated parameter, may be negative or a matrix."""
    return words is not None and (words.key == "statistic-total" or not words.key.startswith("statistic"))


class _Instances:
    """Compares a chain with general ones, once the numbers are put in for the names of their sizes."""

    def __init__(self, script: Script, chain: Chain, sizes: dict[Var, Term]) -> None:
        self.script, self.chain, self.sizes = script, chain, sizes
        self.conditions = conditions_of(script, chain)
        ends = {node.loop.high for line in chain.lines for node in subterms(line) if isinstance(node, Big)}
        self.counts = [fact_about(name, le(0, name)) for name, _, words in script.definitions if _is_count(words)]
        self.counts += [whole(name) for name, _, _ in script.definitions if name in ends]

    def instance(self, term: Term) -> Term:
        return ungroup(collected(substitute(term, self.sizes)))

    def defines_alike(self, general: Script) -> bool:
        bodies = {name: ungroup(body) for name, body, _ in self.script.definitions}
        return all(name not in bodies or bodies[name] == self.instance(body) for name, body, _ in general.definitions)

    def starts_alike(self, other: Chain) -> bool:
        same_head = self.instance(other.head) == ungroup(self.chain.head)
        return same_head and all(map(self._applies, (*other.where, *other.assumed)))

    def _applies(self, fact: Fact) -> bool:
        if isinstance(fact, Each):
            return fact in self.conditions
        condition = self.instance(fact)
        if condition == ONE or condition in self.conditions:
            return True
        concrete = [definition for definition in self.script.definitions if definition.words is None]
        return try_claim(Claim(condition, EQUAL, ONE), self.conditions, concrete, 24).status == "checked"

    def matching(self, own: Sequence[Numbered], general: Sequence[Numbered]) -> dict[int, Numbered]:
        """For the place of each of our claims, the general claim that it is an instance of."""
        matches = {}
        for place, one in enumerate(own):
            for other in general:
                if (other.step, other.note) == (one.step, one.note) and self._is_instance(one.claim, other.claim):
                    matches[place] = other
                    break
        return matches

    def _is_instance(self, own: Claim, general: Claim) -> bool:
        same_loops = [tuple(map(self.instance, loop)) for loop in general.over] == list(map(tuple, own.over))
        same_kind = own.relation == general.relation and own.approach == general.approach and same_loops
        return same_kind and self._alike(own.left, general.left) and self._alike(own.right, general.right)

    def _alike(self, own: Term, general: Term) -> bool:
        """A number may have let the rules write a line another way."""
        sides = ungroup(collected(own)), self.instance(general)
        if sides[0] == sides[1]:
            return True
        if "range" in sides[0].heads | sides[1].heads:
            return False  # only a model's own data sets have vectors and matrices
        return try_claim(Claim(sides[0], EQUAL, sides[1]), [*self.conditions, *self.counts], (), 12).status == "checked"
