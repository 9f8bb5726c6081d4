"""One offline HTML file, with MathML and no scripts. Lines wrap at factors, to fit any screen."""

from html import escape

from math_core import LatexToMathML

from dirderive.rendering.boxes import RELATIONS, Box
from dirderive.rendering.breaking import Breaker
from dirderive.rendering.page import Display, Page, Row, Title
from dirderive.rendering.printer import Printer
from dirderive.rendering.prose import Prose
from dirderive.rendering.text import plain_words
from dirderive.terms.nodes import Term

_PAGE = """<!DOCTYPE html>
<html lang="{lang}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
{body}
</body>
</html>
"""
_STYLE = """
:root { color-scheme: light dark; --faint: light-dark(#555, #b4b4b4); }
body { max-width: 50rem; margin: 0 auto; padding: 1rem; line-height: 1.5;
  font-family: "Latin Modern Roman", Georgia, serif; }
@media (prefers-color-scheme: dark) { body { background: #16181c; color: #e6e6e6; } }
h1 { font-size: 1.5rem; line-height: 1.25; }
h2 { font-size: 1.1rem; margin: 1.6rem 0 0.4rem; }
math { font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", math; font-size: 1.08em; }
.display { margin: 0.5rem 0; }
.row, .formula { display: flex; flex-wrap: wrap; align-items: baseline; }
.row { gap: 0 1.5rem; padding: 0.2rem 0; }
.row.step { padding-left: 1.2rem; }
.formula { max-width: 100%; overflow-x: auto; overflow-y: hidden; padding: 0.25rem 0; row-gap: 0.5rem; }
.formula math { flex: none; }
.reason { margin-left: auto; color: var(--faint); font-size: 0.85rem; text-align: right; }
@media (max-width: 32rem) { .formula { font-size: 0.85rem; } .row.step { padding-left: 0.4rem; } }
"""


def html(page: Page) -> str:
    converter = LatexToMathML()

    def math(tex: str) -> str:
        return converter.convert_with_local_state(tex, displaystyle=False)

    def words(prose: Prose) -> str:
        return "".join(math(part.tex) if isinstance(part, Box) else escape(part) for part in prose)

    def pieces(term: Term | Box, opening: str, printer: Printer) -> str:
        if isinstance(term, Term):
            chunks = Breaker(printer, 36, lambda box: box.width).chunks(term, 36, always=True)
            parts = [glue.tex + box.tex for glue, _, box in chunks]
        else:
            parts = [term.tex]
        return "".join(math(rf"\displaystyle {{}}{opening * (not place)}{tex}") for place, tex in enumerate(parts))

    def row(one: Row, chain: bool, printer: Printer) -> str:
        left = pieces(one.left, "", printer) if one.left else ""
        printer.marked = one.marked
        right = pieces(one.right, RELATIONS[one.relation].tex if one.relation else "", printer)
        printer.marked = frozenset()
        above = f'<div class="row"><div class="formula">{left}</div></div>' if chain and left else ""
        reason = f'<div class="reason">{words(one.reason)}</div>' if one.reason else ""
        formula = f'<div class="formula">{left * (not chain)}{right}</div>'
        return f'{above}<div class="row{" step" * chain}">{formula}{reason}</div>'

    body = []
    for element in page.elements:
        if isinstance(element, Display):
            chain = not all(one.left for one in element.rows)
            body.append(
                '<div class="display">\n'
                + "\n".join(row(one, chain, element.print) for one in element.rows)
                + "\n</div>"
            )
        else:
            tag = f"h{element.level}" if isinstance(element, Title) else "p"
            body.append(f"<{tag}>{words(element.words)}</{tag}>")
    title = next((plain_words(e.words) for e in page.elements if isinstance(e, Title) and e.level == 1), "dirderive")
    return _PAGE.format(lang=page.options.lang, title=escape(title), style=_STYLE, body="\n".join(body))
