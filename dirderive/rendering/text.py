"""Unicode text, for a terminal."""

from dirderive.rendering.alignment import columns, formula, lay_out, wrapped
from dirderive.rendering.boxes import Box
from dirderive.rendering.page import Display, Page, Title
from dirderive.rendering.prose import Prose

_WIDTH = 100


def plain_words(prose: Prose) -> str:
    return "".join(part.text if isinstance(part, Box) else part for part in prose)


def _wrapped(prose: Prose, width: int) -> list[str]:
    return [plain_words(line).strip() for line in wrapped(prose, width, lambda words: columns(plain_words(words)))]


def _display(page: Page, display: Display) -> str:
    lines = lay_out(page, display, _WIDTH - 2, terminal=True)
    left = max(columns(line.left.text) for line in lines)
    rows = [" " * (2 + left - columns(line.left.text)) + line.left.text + formula(line).text for line in lines]
    reasons = [plain_words(line.reason) for line in lines]
    fitting = [
        columns(row)
        for row, reason in zip(rows, reasons, strict=True)
        if reason and columns(row + reason) + 3 <= _WIDTH
    ]
    column = max(fitting, default=40) + 3
    result = []
    for row, reason, line in zip(rows, reasons, lines, strict=True):
        start = min(column, _WIDTH - columns(reason))
        if not reason or columns(row) + 3 <= start:
            result.append((row + " " * (start - columns(row)) + reason).rstrip())
        else:
            result += [row, *(" " * max(start, 12) + note for note in _wrapped(line.reason, _WIDTH - max(start, 12)))]
    return "\n".join(result)


def text(page: Page) -> str:
    blocks = []
    for element in page.elements:
        if isinstance(element, Display):
            blocks.append(_display(page, element))
        elif isinstance(element, Title):
            words = "".join(c for c in plain_words(element.words) if c.isprintable())
            blocks.append(words + "\n" + "=-"[element.level - 1] * min(columns(words), _WIDTH))
        else:
            blocks.append("\n".join(_wrapped(element.words, _WIDTH)))
    return "\n\n".join(blocks) + "\n"
