"""The steps of a derivation, as users see them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, overload

from dirderive.kernel import chain as kernel
from dirderive.kernel.chain import Chain, Detail
from dirderive.terms.nodes import Term

if TYPE_CHECKING:
    from dirderive.derivation import Derivation
    from dirderive.rendering.page import Page


class Typeset:
    """Shows as mathematics in a notebook."""

    def _page(self) -> Page:
        raise NotImplementedError

    def _repr_markdown_(self) -> str:
        from dirderive.rendering.markdown import markdown

        return markdown(self._page())

    def _repr_latex_(self) -> str:
        from dirderive.rendering.markdown import displays

        return displays(self._page())

    def __str__(self) -> str:
        from dirderive.rendering.text import text

        return text(self._page())


@dataclass(frozen=True, repr=False, eq=False)
class Step(Typeset):
    """One line: `left`, the `relation`, and `expr`, by the `rule` of that name.

    The relation is =, ∝, →, ≥, or ≐ for equal up to an added constant.
    """

    _owner: Derivation
    _chain: Chain
    _place: int

    @property
    def _step(self) -> kernel.Step:
        return self._chain.steps[self._place]

    @property
    def _before(self) -> Term:
        return self._chain.steps[self._place - 1].term if self._place else self._chain.head

    @property
    def rule(self) -> str:
        return self._step.rule

    @property
    def relation(self) -> str:
        return self._step.relation

    @property
    def expr(self) -> Any:
        return self._owner._sympy(self._chain, self._place + 1)

    @property
    def left(self) -> Any:
        return self._owner._sympy(self._chain, self._place)

    @property
    def reason(self) -> str:
        from dirderive.rendering.text import plain_words

        return plain_words(self._owner._blank_page.reason([(self._before, self._step)], Detail.NORMAL))

    def _page(self) -> Page:
        return Steps(self._owner, [self])._page()

    def __repr__(self) -> str:
        if self._owner.verdict.status == "refuted":
            return f"<Step {self.rule} of a refuted derivation>"
        return f"<Step {self.rule}: {self.relation} {self._owner._spelled(self._step.term)}>"


class Steps(Typeset, Sequence[Step]):
    """A run of steps. A slice of it is one too."""

    def __init__(self, owner: Derivation, steps: Sequence[Step]) -> None:
        self._owner, self._steps = owner, tuple(steps)

    def __len__(self) -> int:
        return len(self._steps)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> Steps: ...
    def __getitem__(self, index: int | slice) -> Step | Steps:
        return Steps(self._owner, self._steps[index]) if isinstance(index, slice) else self._steps[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._steps == tuple(other)

    def __hash__(self) -> int:
        return hash(self._steps)

    def __repr__(self) -> str:
        return repr(self._steps)

    def _page(self) -> Page:
        chains: list[Chain] = []
        for step in self._steps:
            if not chains or chains[-1].term is not step._before:
                chains.append(replace(step._chain, head=step._before, steps=()))
            shown = replace(step._step, detail=Detail.BRIEF)
            chains[-1] = replace(chains[-1], steps=(*chains[-1].steps, shown))
        return self._owner._page(excerpt=chains)
