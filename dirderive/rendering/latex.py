"""LaTeX to paste, which needs amsmath alone, and a whole document."""

import re
from collections.abc import Iterator

from dirderive.reading.tokens import spelled
from dirderive.rendering.alignment import formula, lay_out, wrapped
from dirderive.rendering.boxes import Box
from dirderive.rendering.notation import GREEK
from dirderive.rendering.page import Display, Page, Title
from dirderive.rendering.prose import Prose, escape_tex, in_math, width_of

_ARTICLE, _OWN = 33.5, 43.0  # ems across a default article, and across our own page
_SMALL = 0.87


def _words(prose: Prose) -> str:
    text = "".join(f"${part.tex}$" if isinstance(part, Box) else escape_tex(part) for part in prose)
    # pdfLaTeX has no Greek text, so a title's α is set as mathematics.
    return re.sub("[Α-Ωα-ω]", lambda m: rf"\ensuremath{{\{name}}}" if (name := spelled(m[0])) in GREEK else name, text)


def _display(page: Page, display: Display, width: float) -> str:
    rows = []
    lines = lay_out(page, display, width)
    left = max(line.left.width for line in lines)
    if (
        display.ranges
        and left + max(formula(ln).width for ln in lines) + max(width_of(ln.reason) for ln in lines) + 3 <= width
    ):
        rows = [
            f"{line.left.tex} &{formula(line).tex}" + rf" \qquad && {in_math(line.reason).tex}" * bool(line.reason)
            for line in lines
        ]
        return "\\begin{alignat*}{2}\n" + " \\\\\n".join(rows) + "\n\\end{alignat*}"
    for above, line in zip([None, *lines], lines, strict=False):
        row = f"{line.left.tex} &{formula(line).tex}".strip()
        # Neither a formula nor a left side that stands alone is left behind on a page.
        if line.indent > 1 or (above and line.relation and not above.relation and not above.indent):
            row = rows.pop() + " \\\\*\n" + row
        if not line.reason:
            rows.append(row)
        elif left + formula(line).width + _SMALL * width_of(line.reason) + 3 <= width:
            rows.append(rf"{row} \tag*{{\footnotesize {_words(line.reason)}}}")
        else:
            notes = wrapped(line.reason, (width - left - 3) / _SMALL, width_of)
            rows.append(
                " \\\\*\n".join([row, *(rf"& \tag*{{\footnotesize {_words(note).strip()}}}" for note in notes)])
            )
    return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}"


def _body(page: Page, width: float, whole: bool) -> Iterator[str]:
    for element in page.elements:
        if isinstance(element, Display):
            yield _display(page, element, width)
        elif isinstance(element, Title):
            command = "section*" if element.level == 1 else "subsubsection*" if whole else "paragraph*"
            ragged = r"\raggedright " * (element.level == 1)
            yield f"\n\\{command}{{{ragged}{_words(element.words)}}}" + (
                r"\leavevmode" if command == "paragraph*" else r"\noindent" * (element.level > 1) + "%"
            )
        else:
            yield "\n\\noindent " + _words(element.words) if not whole else "\n" + _words(element.words)


def fragment(page: Page) -> str:
    needs = "% Needs amsmath" + ", and color for the highlights" * page.options.highlight
    return "\n".join([needs, *_body(page, _ARTICLE, whole=False)]) + "\n"


def needs_unicode(text: str) -> bool:
    """Whether the text has letters that pdfLaTeX lacks."""
    return any(ord(character) > 0x17F and character not in "–—‘’“”…" for character in text)


def document(page: Page) -> str:
    body = "\n".join(_body(page, _OWN, whole=True))
    japanese = needs_unicode(body)
    preamble = [
        "% Compile with " + ("lualatex" if japanese else "pdflatex"),
        r"\documentclass[a4paper,fleqn]{article}",
        r"\usepackage{amsmath}",
        *[r"\usepackage{luatexja}"] * japanese,
        *[r"\usepackage{color}"] * page.options.highlight,
        r"\setlength{\textwidth}{16cm} \setlength{\oddsidemargin}{0pt}",
        r"\setlength{\textheight}{24cm} \setlength{\topmargin}{-1.2cm}",
        r"\setlength{\parindent}{0pt} \setlength{\parskip}{0.5ex} \setlength{\mathindent}{1em}",
        r"\setlength{\jot}{5pt} \allowdisplaybreaks \raggedbottom \sloppy",
    ]
    return "\n".join([*preamble, r"\begin{document}", body, r"\end{document}"]) + "\n"
