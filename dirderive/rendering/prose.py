"""Messages in a language: words with mathematics among them."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from dirderive.kernel.prose import Dropped, Equation, Identity, Law, Message, Quantity
from dirderive.reading.formula import parse_formula
from dirderive.reading.identities import sides_of
from dirderive.rendering.boxes import RELATIONS, Box, join, prose_width
from dirderive.rendering.notation import Notation
from dirderive.rendering.printer import Printer, Size
from dirderive.terms.conditions import Each
from dirderive.terms.nodes import CONDITIONS, Term

LANGUAGES = ("en", "ja")
Prose = list[str | Box]
_PARTS = re.compile(r"(\$[^$]+\$|\{\w+\}(?: [=≠→∼] (?:\{\w+\}|1))?)")


@cache
def catalogue() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("messages.toml").read_text(encoding="utf-8"))


def width_of(prose: Prose) -> float:
    return sum(part.width if isinstance(part, Box) else prose_width(part) for part in prose)


def escape_tex(text: str) -> str:
    """Text that LaTeX prints as it stands."""
    special = {"\\": "backslash", "^": "asciicircum", "~": "asciitilde", "<": "less", ">": "greater", "|": "bar"}
    return re.sub(r"[\\^~<>|{}$&#_%]", lambda m: rf"\text{special[m[0]]}{{}}" if m[0] in special else "\\" + m[0], text)


def in_math(prose: Prose) -> Box:
    """The catalogue's words, set inside a formula."""
    boxes = (p if isinstance(p, Box) else Box(rf"\text{{{escape_tex(p)}}}", p, prose_width(p)) for p in prose)
    return join(Box(), boxes)


class Writer:
    def __init__(self, printer: Printer, language: str) -> None:
        self.print, self.language = printer, language

    def word(self, key: str) -> str:
        return str(catalogue()[key][self.language])

    def title(self, text: str) -> str:
        return str(catalogue()["titles"].get(self.language, {}).get(text, text))

    def __call__(self, message: Message) -> Prose:
        prose: Prose = []
        for part in filter(None, _PARTS.split(self.word(message.key))):
            if part[0] == "$":
                prose.append(self._general(parse_formula(part[1:-1])))
            elif part[0] == "{" and " " in part:
                left, sign, right = part.split()
                other = self._filled(message.values[right[1:-1]]) if right != "1" else [Box("1", "1", 0.5)]
                sides = [box for box in (*self._filled(message.values[left[1:-1]]), *other) if isinstance(box, Box)]
                prose.append(join(RELATIONS[sign], sides))
            else:
                prose += self._filled(message.values[part[1:-1]]) if part[0] == "{" else [part]
        return prose

    def _general(self, *sides: Term) -> Box:
        """The letters of a general formula are not the user's, so they take no names or roles."""
        printer = Printer(Notation())
        printer.met = self.print.met  # the legend explains its notation too
        return join(RELATIONS["="], (printer(side, Size.TEXT) for side in sides))

    def identity(self, identity: Identity) -> Box:
        return self._general(*sides_of(identity))

    def _filled(self, value: Any) -> Prose:
        if isinstance(value, str | Box):
            return [value]
        if isinstance(value, Message):
            return self(value)
        if isinstance(value, Identity):
            return [self.identity(value)]
        if isinstance(value, Equation):
            return [self.print(value.left, Size.TEXT) + RELATIONS["="] + self.print(value.right, Size.TEXT)]
        if isinstance(value, Quantity | Dropped | Law):
            return [self.print(value.shown, Size.TEXT)]
        if isinstance(value, Each):
            return self._filled(value.condition)
        if isinstance(value, Term):
            return [self.print.condition(value) if value.head in CONDITIONS else self.print(value, Size.TEXT)]
        return self.listed([self._filled(item) for item in value])

    def listed(self, items: list[Prose], separator: str = "separator") -> Prose:
        return [part for place, item in enumerate(items) for part in (*[self.word(separator)] * bool(place), *item)]
