"""A whole document, read: its chains, and what it says of its names."""

from bisect import bisect
from dataclasses import replace
from functools import cached_property

from dirderive.errors import InputError
from dirderive.proofreading.context import Context, Position, assumption_givens, statement_givens
from dirderive.proofreading.report import Finding
from dirderive.proofreading.sides import conditioned_values, likeliest, tends_to
from dirderive.reading.latex.chains import STEPS, Side, read_chains, split_sides
from dirderive.reading.latex.cleaning import clean
from dirderive.reading.latex.regions import Text
from dirderive.reading.latex.tokens import Macro, Token, Unread, definitions, expand, tokenize
from dirderive.reading.tokens import place_of
from dirderive.terms.nodes import Term


class Part:
    """A file or a cell, which knows the line and column of each offset."""

    def __init__(self, name: str, text: Text) -> None:
        self.name, self.text = name, text

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(place + 1 for place, character in enumerate(self.text.source) if character == "\n")]

    def position(self, offset: int) -> Position:
        return self.text.cell or 0, offset

    def typed(self, tokens: list[Token]) -> str:
        return self.text.source[min(t.start for t in tokens) : max(t.end for t in tokens)] if tokens else ""

    def finding(self, start: int, end: int, status: str, reason: str) -> Finding:
        line = bisect(self._starts, start)
        first = self._starts[line - 1]
        source_line = self.text.source[first : self._starts[line] - 1 if line < len(self._starts) else None]
        return Finding(
            self.name, line, start - first + 1, status, reason, self.text.source[start:end], source_line, self.text.cell
        )


class Document:
    def __init__(self, name: str, texts: list[Text], assume: list[str]) -> None:
        self.context = Context()
        self.chains: list[tuple[Part, list[Side]]] = []
        self.unread: list[Finding] = []
        self._inline: set[int] = set()
        self._parts: dict[int, Part] = {}  # by side, as a chain may go on in the next cell
        defined = [definitions(text.visible) for text in texts]
        # A macro counts from its definition on; one that is used earlier takes its first.
        macros: dict[str, Macro] = {name: macro for found in defined[::-1] for _, name, macro in found[::-1]}
        for text, found in zip(texts, defined, strict=True):
            self._read(Part(name, text), found[::-1], macros)
        self._places = {id(chain): place for place, (_, chain) in enumerate(self.chains)}
        for assumption in assume:
            self.context.required += assumption_givens(str(assumption), macros)
        for text in texts:
            for offset, assumption in text.assumptions:
                try:
                    self.context.required += assumption_givens(assumption, macros)
                except InputError as error:
                    raise InputError(error.message, place_of(text.source, offset, name)) from None

    def _read(self, part: Part, pending: list[tuple[int, str, Macro]], macros: dict[str, Macro]) -> None:
        text = part.text
        for start, end, inline in text.regions:
            while pending and pending[-1][0] < end:
                macros.update([pending.pop()[1:]])
            raw = tokenize(text.visible, start, end, text.markdown)
            # The last display, unless words with a formula of their own have started another chain since.
            before = next((chain for _, chain in self.chains[:-40:-1] if inline or not self.is_inline(chain)), None)
            known = len(before or ()) - bool(before and not before[-1].tokens)
            try:
                chains = read_chains(clean(expand(raw, macros)), before)
            except Unread as error:
                if any(token.text in STEPS for token in raw):
                    self.unread.append(replace(part.finding(raw[0].start, end, "unknown", str(error)), unread=True))
                    self.chains.append((part, [Side(tokens=[Token(r"\unread", start, end)])]))
                continue
            for chain in chains:
                self.chains.append((part, chain))
                self._inline |= {id(chain)} if inline or (text.source[start] == "{" and len(chain) < 2) else set()
                self._learn(part, chain)
                for value in conditioned_values(chain[0]):
                    self._learn(part, value)
            for side in (*(before or ())[known:], *(side for chain in chains for side in chain)):
                self._parts[id(side)] = part
                for remark in side.remarks:
                    self._learn(part, split_sides(remark))
        for _, name, macro in pending[::-1]:
            macros[name] = macro

    def _learn(self, part: Part, sides: list[Side]) -> None:
        if towards := tends_to(sides):
            self.context.limits |= towards[0].free if "oo" in towards[1].heads else set()
        tokens = [token for side in sides[:3] for token in side.tokens]
        self.context.limits |= {
            a.text
            for a, b, c in zip(tokens, tokens[1:], tokens[2:], strict=False)
            if (b.text, c.text) == (r"\to", r"\infty")
        }
        if len(sides) > 1 and sides[1].relation and len(tokens) < 200:
            words = " ".join(part.typed(tokens).split())
            for given in statement_givens(sides, words, part.position(sides[1].relation.start)):
                self.context.add(given)

    def neighbours(self, chain: list[Side]) -> list[tuple[Term, Term]]:
        """The equations that stand just before and just after a chain."""
        place = self._places[id(chain)]
        near = (other for _, other in self.chains[max(0, place - 2) : place + 3] if other is not chain)
        pairs = (
            (likeliest(other[-2]), likeliest(other[-1])) for other in near if len(other) > 1 and other[-1].sign == "="
        )
        return [(left, right) for left, right in pairs if left and right]

    def is_inline(self, chain: list[Side]) -> bool:
        return id(chain) in self._inline

    def part_of(self, side: Side) -> Part:
        return self._parts[id(side)]
