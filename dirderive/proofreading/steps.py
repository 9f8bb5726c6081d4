"""One reading of a typed step, and what became of it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dirderive.checking.verdict import Verdict
from dirderive.proofreading.givens import Given
from dirderive.terms.build import subterms, variables
from dirderive.terms.nodes import Term, Var


@dataclass(frozen=True)
class TypedStep:
    left: Term
    relation: str
    right: Term
    position: int = 0
    varying: tuple[Var, ...] = ()  # what the chain's head is a probability of
    parameters: tuple[Var, ...] = ()  # what it is a likelihood of
    restores: tuple[Var, ...] = ()  # what the head is a probability of, if this step follows a ∝
    towards: tuple[Var, Term] | None = None
    opening: bool = False  # the first step of its chain
    closing: bool = False  # the last
    left_as_typed: str = ""
    right_as_typed: str = ""
    is_likely: bool = True  # among the readings
    misgiving: str = ""  # a doubt about the notation
    is_set_to_zero: bool = False  # its chain is
    has_reason: bool = False  # a note stands on its relation, or beside it
    is_inline: bool = False  # it stands in a sentence
    is_discussed: bool = False  # other formulas use its names, so the text may give facts about them
    earlier: tuple[Term, ...] = ()  # the sides before it
    neighbours: Callable[[], Sequence[tuple[Term, Term]]] = tuple  # the equations around its chain

    @property
    def sides(self) -> tuple[Term, Term]:
        return self.left, self.right

    @property
    def alone(self) -> bool:
        """The only step of its chain, so perhaps an equation and no identity."""
        return self.opening and self.closing

    @property
    def right_symbols(self) -> list[str]:
        """What was typed on the right, with a Greek letter as its bare name."""
        return self.right_as_typed.replace("\\", "").split()

    @property
    def collects(self) -> bool:
        """Whether reading the left side already joined like parts of it, as in θ^a θ^b. That invites a rewriting."""
        typed = Counter(self.left_as_typed.replace("\\", "").split())
        read = Counter(node.name for node in subterms(self.left) if isinstance(node, Var))
        return "sum" not in self.left.heads and any(typed[name] > count for name, count in read.items())

    @property
    def one_sided(self) -> frozenset[str]:
        return self.left.free ^ self.right.free


class Suspect(NamedTuple):
    """A definition with which a step fails, and what it would have to say for the step to hold."""

    definition: Given
    mended: Term
    is_sole: bool  # no small change of the step itself would do


class Outcome(NamedTuple):
    verdict: Verdict
    used: tuple[Given, ...] = ()
    should_be: Term | None = None
    suspect: Suspect | None = None
    excuse: str = ""  # the name of the excuse that made it unknown
    is_slip: bool = False  # one small change makes it hold
    is_faint: bool = False  # it fails, and the signs of a slip are of a kind that a fact in the words often gives too
    is_ambiguous: bool = False  # it holds, but not on its likeliest reading
    is_conditional: bool = False  # it holds under the independence or the symmetry that its reason names


def holds(verdict: Verdict) -> bool:
    return verdict.status in ("proved", "checked")


def unknown(reason: str, used: Sequence[Given] = ()) -> Outcome:
    return Outcome(Verdict("unknown", reason), tuple(used))


def hidden_subscripts(left: Term, right: Term, tried_right: Term) -> set[Var]:
    """The free subscripts that only the right side has, and that go when its definitions are put in.

    After E[xᵢ] = μ, the j of Σᵢ tᵢ E[xⱼ] does no harm. But the author surely did not mean it.
    """
    free = {i for i in _in_subscripts(right) if i.free <= right.free}
    return free - _in_subscripts(left) - _in_subscripts(tried_right)


def _in_subscripts(term: Term) -> set[Var]:
    return {name for entry in variables(term) for subscript in entry.index for name in variables(subscript)}
