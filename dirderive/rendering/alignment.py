"""A display, broken into lines of a given width."""

import re
from collections.abc import Callable
from typing import NamedTuple
from unicodedata import east_asian_width

from dirderive.rendering.boxes import EMPTY, RELATIONS, Box
from dirderive.rendering.breaking import Breaker
from dirderive.rendering.page import Display, Page
from dirderive.rendering.prose import Prose
from dirderive.terms.nodes import Term


class Line(NamedTuple):
    """`left` ends at the alignment point. A line with no relation carries on the one above."""

    left: Box
    relation: str
    right: Box
    reason: Prose
    indent: int = 0


def columns(text: str) -> int:
    return sum(2 if east_asian_width(c) in "WF" else c not in "\u0303\u0304" for c in text)


def lay_out(page: Page, display: Display, width: float, terminal: bool = False) -> list[Line]:
    """A short left side shares the first line; a long one, or one before long lines, stands above them."""
    measure: Callable[[Box], float] = (lambda box: columns(box.text)) if terminal else (lambda box: box.width)
    unit, printer = 2 if terminal else 1, display.print
    left = max(measure(printer(row.left)) if row.left else 0 for row in display.rows)
    widest = max(measure(printer(row.right) if isinstance(row.right, Term) else row.right) for row in display.rows)
    beside = left <= width / 5 or left + widest <= width * (0.6 if len(display.rows) > 1 else 0.9)
    room = width - (left if beside else unit) - 1.7 * unit
    lines = []
    for row in display.rows:
        if row.left and not beside:
            pieces = Breaker(printer, width - 2 * unit, measure, unit).lines(row.left)
            lines += [Line(EMPTY, "", piece, [], 2 * bool(place)) for place, piece in enumerate(pieces)]
        printer.marked = row.marked
        first, *rest = (
            Breaker(printer, room, measure, unit).lines(row.right) if isinstance(row.right, Term) else [row.right]
        )
        printer.marked = frozenset()
        lines.append(
            Line(printer(row.left) if row.left and beside else EMPTY, row.relation, first, [], int(not beside))
        )
        lines += [Line(EMPTY, "", piece, [], 2 + int(not beside)) for piece in rest]
        lines[-1] = lines[-1]._replace(reason=row.reason)
    return lines


def formula(line: Line) -> Box:
    """All that stands right of the alignment point."""
    indent = Box(r"\qquad " * (line.indent // 2) + r"\quad " * (line.indent % 2), "  " * line.indent, line.indent)
    relation = RELATIONS.get(line.relation, EMPTY)
    return indent + relation._replace(tex=relation.tex.lstrip()) + line.right


def wrapped(prose: Prose, width: float, measure: Callable[[Prose], float]) -> list[Prose]:
    """Prose in lines, broken between words."""
    lines: list[Prose] = [[]]
    for part in prose:
        for word in re.findall(r"[!-~]+ ?|.[，．）；]*", part) if isinstance(part, str) else [part]:
            if lines[-1] and word not in ("; ", ", ", "；", "，") and measure([*lines[-1], word]) > width:
                lines.append([])
            if lines[-1] and isinstance(word, str) and isinstance(lines[-1][-1], str):
                lines[-1][-1] += word
            else:
                lines[-1].append(word)
    return lines
