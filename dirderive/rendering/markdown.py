"""Markdown, in the dialects of Jupyter and Zenn, of GitHub and Qiita, and of note.com."""

import re
from typing import NamedTuple

from dirderive.rendering.alignment import formula, lay_out, wrapped
from dirderive.rendering.boxes import Box
from dirderive.rendering.page import Display, Page, Title
from dirderive.rendering.prose import Prose, in_math, width_of


class Dialect(NamedTuple):
    inline: tuple[str, str]
    display: tuple[str, str]
    width: float


DIALECTS = {
    "markdown": Dialect(("$", "$"), ("$$", "$$"), 40),
    "github": Dialect(("$`", "`$"), ("```math", "```"), 40),
    "note": Dialect(("$${", "}$$"), ("$$", "$$"), 30),
}


def _escape(text: str, dialect: str) -> str:
    if dialect == "note":  # note.com has no escapes; it takes only $$ as markup
        return text.replace("$", "＄").replace("<", "＜")
    text = re.sub(r"[&<>$\\\[\]]", lambda m: {"&": "&amp;", "<": "&lt;", ">": "&gt;"}.get(m[0], "\\" + m[0]), text)
    return re.sub(r"[`*_#|~]", r"\\\g<0>", text)


def aligned(page: Page, display: Display, width: float) -> str:
    lines = lay_out(page, display, width)
    left = max(line.left.width for line in lines)
    widest = max(formula(line).width for line in lines)
    in_column = all(left + widest + width_of(line.reason) + 2 <= width for line in lines)
    rows = []
    for line in lines:
        rows.append(f"{line.left.tex} &{formula(line).tex}".strip())
        if line.reason and in_column:
            rows[-1] += f" && {in_math(line.reason).tex}"
        elif line.reason and left + formula(line).width + width_of(line.reason) + 2 <= width:
            rows[-1] += rf" \qquad {{\small {in_math(line.reason).tex}}}"
        elif line.reason:
            rows += [
                rf"&\qquad {{\small {in_math(note).tex}}}" for note in wrapped(line.reason, width - left - 2, width_of)
            ]
    return _aligned_rows(rows)


def _aligned_rows(rows: list[str]) -> str:
    # A bare < can be taken for a tag by the Markdown around it.
    body = " \\\\\n".join(rows).replace(" < ", r" \lt ").replace(" > ", r" \gt ")
    return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"


def markdown(page: Page, dialect: str = "markdown") -> str:
    inline, display, width = DIALECTS[dialect]

    def words(prose: Prose) -> str:
        return "".join(p.tex.join(inline) if isinstance(p, Box) else _escape(p, dialect) for p in prose)

    blocks = []
    for element in page.elements:
        if isinstance(element, Display):
            blocks.append(f"\n{aligned(page, element, width)}\n".join(display))
        else:
            blocks.append(
                ("#" * (element.level + 1) + " " if isinstance(element, Title) else "") + words(element.words)
            )
    return "\n\n".join(blocks) + "\n"


def displays(page: Page) -> str:
    """The formulas with their conditions and the verdict, for a front end that shows only mathematics."""
    shown = [aligned(page, element, 40) for element in page.elements if isinstance(element, Display)]
    lines = [f"&{in_math(line).tex}" for sentence in page.caveats for line in wrapped(sentence, 34, width_of)]
    shown.append(_aligned_rows(lines))
    return "\n\n".join(f"$${display}$$" for display in shown)
