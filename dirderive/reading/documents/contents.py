"""What was found in a document. Its files and cells lie end to end, so that one offset names any place."""

import re
from bisect import bisect
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from dirderive.errors import InputError, Place
from dirderive.reading.latex.expansion import Expander
from dirderive.reading.latex.tokens import Token

ASSUME = re.compile(r"(?:%+|<!--|^\.\. )[ \t]*assume[ \t]*[:：](.*?)(?:-->|$)", re.IGNORECASE | re.MULTILINE)
_MOST_CHARACTERS = 60_000_000


@dataclass(frozen=True)
class Source:
    """A file, or one cell of a notebook."""

    name: str
    text: str
    base: int  # the offset of its first character
    cell: int | None = None

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def place(self, offset: int) -> Place:
        line = bisect(self._line_starts, offset - self.base)
        start = self._line_starts[line - 1]
        end = self._line_starts[line] - 1 if line < len(self._line_starts) else None
        return Place(self.name, line, offset - self.base - start + 1, self.text[start:end])

    def between(self, start: int, end: int) -> str:
        return self.text[max(0, start - self.base) : end - self.base]

    def with_braces(self, start: int, end: int) -> str:
        """The same, and the braces after it that close what it opened, as in \\bar{x}."""
        text = self.between(start, end)
        closing = re.match(rf"(?:\s*\}}){{0,{max(0, text.count('{') - text.count('}'))}}}", self.between(end, end + 20))
        return text + (closing[0] if closing else "")


class Formula(NamedTuple):
    tokens: list[Token]  # with the macros expanded
    inline: bool
    position: int  # how many characters are read before it
    lead: str  # the words since the formula before
    fault: str = ""  # why it can't be read, if it can't


@dataclass
class Contents:
    sources: list[Source] = field(default_factory=list)
    formulas: list[Formula] = field(default_factory=list)
    assumptions: list[tuple[int, str]] = field(default_factory=list)  # each with its offset
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    expander: Expander = field(default_factory=Expander)

    def add_source(self, name: str, text: str, cell: int | None = None) -> Source:
        if "\0" in text:
            raise InputError(f"{name} is not a text file")
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        base = self.sources[-1].base + len(self.sources[-1].text) + 1 if self.sources else 0
        if base > _MOST_CHARACTERS:
            raise InputError(f"{self.sources[0].name} and the files that it takes in are larger than 60 MB")
        self.sources.append(Source(name, text, base, cell))
        return self.sources[-1]

    def source_at(self, offset: int) -> Source:
        return self.sources[bisect(self.sources, offset, key=lambda source: source.base) - 1]

    def where(self, offset: int) -> str:
        source = self.source_at(offset)
        place, cell = source.place(offset), f":cell {source.cell}" if source.cell else ""
        return f"{source.name}{cell}:{place.line}:{place.column}"

    def typed(self, tokens: list[Token]) -> str:
        if not tokens:
            return ""
        start, end = min(token.start for token in tokens), max(token.end for token in tokens)
        return self.source_at(start).with_braces(start, end)
