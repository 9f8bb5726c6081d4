"""A question about one or two distributions, and the two ways in which a mean under the first is found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from dirderive.derivation import Derivation
from dirderive.kernel.chain import Chain
from dirderive.kernel.prose import Message, say
from dirderive.kernel.script import Block, Input
from dirderive.model.graph import Model
from dirderive.model.variable import Variable
from dirderive.reading.problem import Problem
from dirderive.terms.nodes import Call, Term


@dataclass(frozen=True)
class Posed:
    """`model` has a line for each distribution. `formula` is the user's, if there is one."""

    model: Model
    problem: Problem
    formula: Input | None = None

    @property
    def line(self) -> Variable:
        return self.model.statements[0]

    @property
    def other(self) -> Variable | None:
        """The second distribution, as one of the same variable."""
        return next((replace(line, entry=self.line.entry) for line in self.model.statements[1:]), None)

    def start(self, head: Term) -> Chain:
        return Chain(head, self.problem.facts, may_assume=True)

    @property
    def introduction(self) -> list[Message]:
        laws = [Call("given-law", line.distribution.term) for line in self.model.statements]
        first = say("under", variable=self.line.value, distribution=laws[0])
        return [first, *(say("against", distribution=law) for law in laws[1:])]


class Means(Protocol):
    """`chains` derives the means that have been needed so far."""

    @property
    def chains(self) -> list[Chain]: ...

    def statement(self, term: Term) -> Term:
        """E[term]."""

    def value(self, product: Term) -> Term:
        """The mean of a product whose factors all involve the variable."""

    def derivation(self, blocks: Sequence[Block], main: Chain) -> Derivation: ...
