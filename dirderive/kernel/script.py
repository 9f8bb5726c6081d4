"""A whole derivation, in no format or language yet."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from dirderive.kernel.chain import Chain, Message
from dirderive.terms.facts import Fact
from dirderive.terms.model import Model, Question
from dirderive.terms.nodes import Template, Term, Var


class Definition(NamedTuple):
    """A name that the derivation introduces, in words and as a formula."""

    name: Var
    body: Term
    words: Message | None = None

    @property
    def template(self) -> Template:
        return Template(tuple(part for part in self.name.index if isinstance(part, Var)), self.body)


class Style(NamedTuple):
    """How a derived name is set: as the array `base`, with marks."""

    base: str
    total: bool = False  # a dot in place of the subscript that was summed
    reduced: bool = False  # a raised minus: without the draws that involve the resampled entry
    bar: bool = False  # the zeros of a Bernoulli variable
    change: bool = False  # Δ in front; the last subscript is the resampled value, and is not shown


class Heading(NamedTuple):
    words: Message


class Aside(NamedTuple):
    """A chain of which only the result is shown, except at full detail."""

    chain: Chain


class Summary(NamedTuple):
    """The results of the cases, one under the other."""

    relation: str
    rows: tuple[tuple[Term, Term, Message], ...]


Block = Heading | Message | Definition | Chain | Aside | Summary | Model


@dataclass(frozen=True)
class Script:
    """`blocks` is the page, top to bottom; `main` is the chain that holds the result."""

    blocks: tuple[Block, ...]
    main: Chain
    cases: dict[str, Script] = field(default_factory=dict)
    definitions: tuple[Definition, ...] = ()
    styles: dict[str, Style] = field(default_factory=dict)
    model: Model | None = None
    question: Question | None = None
    title: str | Message = ""
    stated: tuple[Fact, ...] = ()  # the user's assumptions
    used_labels: Term | None = None  # the size whose used labels the derivation numbers 1, 2, …
    free_terms: tuple[Term, ...] = ()  # the user's own formulas, whose names the model does not declare
    # The same derivation with names for large fixed sizes, and the numbers that they stand for.
    general: Callable[[], tuple[Script, dict[Var, Term]]] | None = None

    @property
    def chains(self) -> list[Chain]:
        """Every chain that the result rests on, shown or not."""
        shown = [b.chain if isinstance(b, Aside) else b for b in self.blocks if isinstance(b, Chain | Aside)]
        cases = [chain for case in self.cases.values() for chain in case.chains]
        return list({id(chain): chain for chain in (*shown, self.main, *cases)}.values())

    @property
    def assumed(self) -> tuple[Fact, ...]:
        return tuple(dict.fromkeys(fact for chain in self.chains for fact in chain.assumed))
