"""Where the mathematics is in Markdown or reStructuredText. Offsets always refer to the user's own text."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from dirderive.reading.latex.expansion import DISPLAYS

_OPENING = re.compile(
    rf"\\begin\{{(?P<environment>(?:{'|'.join(sorted(DISPLAYS))})\*?)\}}|\\\\?[\[(]|\$\$|\$`|\[tex:|\{{math\}}`|\\.|\$"
    r"|(?P<ticks>`+)|<!--|<(?P<tag>pre|code|script)\b",
    re.DOTALL,
)
_CLOSINGS = {
    "$$": "$$",
    r"\[": r"\]",
    r"\(": r"\)",
    r"\\[": r"\\]",
    r"\\(": r"\\)",
    "$`": "`$",
    "[tex:": "]",
    "{math}`": "`",
    "<!--": "-->",
}
_INLINE_END = re.compile(r"(?:\\.|[^$\\\n]|\n(?![ \t]*\n)){1,2000}\$(?!\d)", re.DOTALL)
# MyST and bookdown put prose in fences too.
_PROSE_DIRECTIVE = re.compile(
    r"\{(=latex|=tex|note|tip|hint|warning|admonition|important|attention|caution|danger|error|seealso"
    r"|margin|sidebar|dropdown"
    r"|toggle|exercise|solution|prf:\w+|theorem|lemma|proof|definition|example|corollary|proposition|remark|card"
    r"|tab-set|tab-item|topic|div|block2?)\b"
)
_COLON_MATH = re.compile(r"^[ \t]*(:{3,}) ?\{math\}.*\n((?:(?![ \t]*:::).*\n)*)", re.MULTILINE)
_OPTION = re.compile(r"^[ \t]*:[\w-]+:.*$|\A---\n(?:.*\n)*?---$", re.MULTILINE)
_RST_BLOCK = re.compile(
    r"^(?P<indent>[ \t]*)(?:[-*+] +|\d+\. +)?(?P<head>\.\. .*?::|\.\.(?= |$)|\S.*::$)"
    r"(?P<body>.*\n?(?:(?P=indent)[ \t].*\n?|[ \t]*\n)*)",
    re.MULTILINE,
)
_RST_HIDDEN = re.compile(r"\.\.( (code|code-block|sourcecode|raw|ipython|plot|doctest)::)?|(?!\.\.).*")
_MOST_NESTED_FENCES = 8


class Region(NamedTuple):
    start: int
    end: int
    inline: bool


class Marked(NamedTuple):
    regions: list[Region]
    visible: str  # the text, with its code and comments blanked out
    with_comments: str  # the same, with the comments left in


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _blanked(text: str, spans: Iterable[range]) -> str:
    pieces, done = [], 0
    for span in sorted(spans, key=lambda span: span.start):
        start = max(span.start, done)
        pieces += [text[done:start], _blank(text[start : span.stop])]
        done = max(done, span.stop)
    return "".join([*pieces, text[done:]])


def _without_options(text: str, regions: list[Region]) -> str:
    """A directive's own lines, such as :label:, are not mathematics."""
    found = ((start, option) for start, end, _ in regions for option in _OPTION.finditer(text[start:end]))
    return _blanked(text, (range(start + option.start(), start + option.end()) for start, option in found))


def in_markdown(text: str) -> Marked:
    text, code, fenced = _blocks(text)
    fenced += [Region(*match.span(2), False) for match in _COLON_MATH.finditer(_blanked(text, code.fenced))]
    text = _without_options(_blanked(text, code.fenced), fenced)
    # The marks of a block quote are not "greater than".
    text = re.sub(r"^ {0,3}(?:> ?)+", lambda match: _blank(match[0]), text, flags=re.MULTILINE)
    found, hidden = _scan(_blanked(text, (range(start, end) for start, end, _ in fenced)), code.indented)
    return Marked(sorted([*found, *fenced]), _blanked(text, hidden), text)


class _Code(NamedTuple):
    fenced: list[range]
    indented: list[range]


def _blocks(text: str) -> tuple[str, _Code, list[Region]]:
    """The text without the fences that hold prose; its code; and the fences that hold mathematics."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.admon import admon_plugin
    from mdit_py_plugins.deflist import deflist_plugin
    from mdit_py_plugins.footnote import footnote_plugin

    parser = (
        MarkdownIt("commonmark")
        .use(admon_plugin)
        .use(deflist_plugin)
        .use(footnote_plugin, move_to_end=False)
        .disable(["inline", "html_block"])
    )
    starts = [0, *(match.end() for match in re.finditer("\n", text)), len(text)]
    text = re.sub(r'^([ \t]*)===(?= ")', r"\1!!!", text, flags=re.MULTILINE)  # a MkDocs tab is laid out as a note is
    for _ in range(_MOST_NESTED_FENCES):
        code, math, around_prose = _Code([], []), [], []
        for token in parser.parse(text):
            first, last = token.map or (0, 0)
            whole = range(starts[first], starts[last])
            if token.type == "code_block":
                code.indented.append(whole)
            elif token.type == "fence":
                inner = range(starts[first + 1], starts[min(last, first + 1 + token.content.count("\n"))])
                fences = [range(whole.start, inner.start), range(inner.stop, whole.stop)]
                if opening := re.match(
                    r"[^\n]*?[`~] *(\{math\}|math\b)", text[whole.start : inner.start], re.IGNORECASE
                ):
                    first_line = whole.start + opening.end() if opening[1][0] == "{" else inner.start
                    fences[0], inner = range(whole.start, first_line), range(first_line, inner.stop)
                    math.append(Region(inner.start, inner.stop, False))
                    code.fenced.extend(fences)
                elif _PROSE_DIRECTIVE.match(token.info.strip()):
                    around_prose += fences
                else:
                    code.fenced.append(whole)
        if not around_prose:
            break
        text = _blanked(text, around_prose)
    return text, code, math


def _scan(text: str, indented: list[range]) -> tuple[list[Region], list[range]]:
    """The mathematics, and the code and comments met on the way."""
    regions, hidden, position = [], [], 0
    missing: set[str] = set()  # closings that the rest of the text does not have
    code = indented[::-1]
    while match := _OPENING.search(text, position):
        opening, position = match[0], match.end()
        while code and code[-1].stop <= match.start():
            code.pop()
        if code and match.start() in code[-1]:
            hidden.append(range(match.start(), position := code[-1].stop))
        elif opening == "$":
            end = _INLINE_END.match(text, position)
            if end and not _is_price(text[position : end.end() - 1]):
                regions.append(Region(position, end.end() - 1, True))
                position = end.end()
        elif closed := _closed(text, match, missing):
            if match["ticks"] or match["tag"] or opening == "<!--":
                hidden.append(range(match.start(), closed.stop))
            elif match["environment"]:
                regions.append(Region(match.start(), closed.stop, False))
            else:
                regions.append(Region(position, closed.start, opening[-1] in "(`"))
            position = closed.stop
    return regions, hidden


def _is_price(between: str) -> bool:
    """Whether what stands between two dollar signs is as in "$5 or $"."""
    return between[0].isdigit() and between[-1].isspace() and not re.search(r"[\\=<>^_]", between)


def _closed(text: str, opening: re.Match[str], missing: set[str]) -> range | None:
    """Where the closing stands."""
    if opening["environment"] or opening["tag"]:
        closing = f"</{opening['tag']}>" if opening["tag"] else rf"\end{{{opening['environment']}}}"
    else:
        closing = opening["ticks"] or _CLOSINGS.get(opening[0], "")
    if not closing or closing in missing:
        return None
    paragraph_end = text.find("\n\n", opening.end()) if opening["ticks"] else -1
    place = text.find(closing, opening.end(), paragraph_end if paragraph_end >= 0 else len(text))
    while opening[0] == "[tex:" and place > 0 and text[place - 1] == "\\":
        place = text.find("]", place + 1)
    if place < 0 and paragraph_end < 0:
        missing.add(closing)
    return range(place, place + len(closing)) if place >= 0 else None


def in_rst(text: str) -> Marked:
    blocks, hidden, position = [], [], 0
    while match := _RST_BLOCK.search(text, position):
        is_math, is_hidden = match["head"].lower() == ".. math::", _RST_HIDDEN.fullmatch(match["head"])
        if is_math:
            blocks.append(Region(*match.span("body"), False))
        elif is_hidden:
            hidden.append(range(*match.span("body")))
        position = match.end() if is_math or is_hidden else match.end("head")
    visible = _without_options(_blanked(text, hidden), blocks)
    regions = [Region(*match.span(1), True) for match in re.finditer(r":math:`([^`]+)`", visible)]
    for start, end, _ in blocks:  # a blank line parts one equation from the next
        paragraphs = re.finditer(r"(?:.*\S.*\n?)+", visible[start:end])
        regions += [Region(start + match.start(), start + match.end(), False) for match in paragraphs]
    return Marked(sorted(regions), visible, text)
