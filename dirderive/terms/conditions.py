"""Conditions as plain data. The checker evaluates these, and never asks the prover in `facts`."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dirderive.terms.nodes import Template, Term, Var


@dataclass(frozen=True)
class Each:
    """A condition on every entry of an array: `entry` has plain names for subscripts."""

    entry: Var
    condition: Term
    # Nested sums ask about the same entries again and again.
    _instances: dict[tuple[Term, ...], Term] = field(default_factory=dict, init=False, repr=False, compare=False)

    def at(self, index: Iterable[Term]) -> Term:
        subscripts = tuple(index)
        if subscripts not in self._instances:
            parameters = tuple(part for part in self.entry.index if isinstance(part, Var))
            self._instances[subscripts] = Template(parameters, self.condition).at(subscripts)
        return self._instances[subscripts]

    @property
    def free(self) -> frozenset[str]:
        return self.condition.free - self.entry.free | {self.entry.key}


Fact = Term | Each


def condition_of(fact: Fact) -> Term:
    return fact.condition if isinstance(fact, Each) else fact


def fact_about(name: Var, condition: Term) -> Fact:
    """The condition on a number, or on each entry of an array."""
    return Each(name, condition) if name.index else condition
