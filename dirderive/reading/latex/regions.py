"""Where the mathematics is in a LaTeX, Markdown or notebook file. Offsets always refer to the user's own text."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from dirderive.errors import InputError
from dirderive.reading.latex.tokens import definitions

_ENVIRONMENTS = "equation|align|aligned|alignat|flalign|eqnarray|gather|multline|split|displaymath|IEEEeqnarray"
_OPENING = re.compile(
    rf"\\begin\{{((?:{_ENVIRONMENTS})\*?)\}}|\\\\?[\[(]|\$\$|\$`|\[tex:|\\.|\$|(`+)|<!--|<(pre|code|script)\b",
    re.DOTALL,
)
_NOT_TEXT = re.compile(
    r"\\verb\*?([^a-zA-Z\s]).*?\1|\\[\\%]|%[^\n]*|\\iffalse\b[\s\S]*?\\fi\b"
    r"|\\begin\{(verbatim\*?|lstlisting|minted|comment|tikzpicture)\}[\s\S]*?\\end\{\2\}"
)
_ASSUME = re.compile(r"(?:%+|<!--)[ \t]*assume[ \t]*[:：](.*?)(?:-->|$)", re.IGNORECASE | re.MULTILINE)
_INLINE_END = re.compile(r"(?:\\.|[^$\\\n]|\n(?![ \t]*\n)){1,2000}\$(?!\d)", re.DOTALL)


class Region(NamedTuple):
    start: int
    end: int
    inline: bool


@dataclass(frozen=True)
class Text:
    """A file, or one cell of a notebook. `visible` is `source` with its code and comments blanked out."""

    source: str
    visible: str
    regions: tuple[Region, ...]
    assumptions: tuple[tuple[int, str], ...]  # each with its offset
    markdown: bool
    cell: int | None = None


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def read_texts(content: str, name: str) -> list[Text]:
    content = content.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in content:
        raise InputError(f"{name} is not a text file")
    if name.lower().endswith(".ipynb") or re.match(r'\s*\{\s*"(cells|metadata|nbformat)"', content):
        return list(_cells(content, name))
    is_latex = name.lower().endswith((".tex", ".ltx")) or (
        not name.lower().endswith("md")
        and re.search(r"^\s*(\\documentclass|\\begin\{document\}|%)", content, re.MULTILINE)
    )
    return [_latex(content) if is_latex else _markdown(content)]


def _cells(content: str, name: str) -> Iterator[Text]:
    import nbformat

    try:
        with warnings.catch_warnings(action="ignore"):
            cells = [(c.cell_type, str(c.source)) for c in nbformat.convert(nbformat.reader.reads(content), 4).cells]
    except Exception as error:  # nbformat has no one error for a file that is not a notebook
        raise InputError(f"{name} is not a notebook: {str(error).splitlines()[0][:80]}") from None
    for number, (kind, source) in enumerate(cells, 1):
        if kind == "markdown":
            yield _markdown(source.replace("\r\n", "\n"), number)


def _latex(source: str) -> Text:
    visible = _NOT_TEXT.sub(lambda m: m[0] if m[0] in ("\\\\", "\\%") else _blank(m[0]), source)
    assumptions = tuple((m.start(1), m[1]) for m in _ASSUME.finditer(source))
    return Text(source, visible, tuple(_scan(_without_aliases(visible), False, [])[0]), assumptions, False)


def _without_aliases(text: str) -> str:
    """The text with \\[ and \\] where a macro such as \\be or \\ee opens or closes a display."""
    for _, name, macro in definitions(text):
        body = "".join(token.text for token in macro.body)
        if match := re.fullmatch(rf"\\(begin|end)\{{(?:{_ENVIRONMENTS})\*?\}}", body):
            fence = r"\[".rjust(len(name)) if match[1] == "begin" else r"\]".ljust(len(name))
            text = re.sub(
                rf"(?<!def)(?<!command)(?<!command\{{){re.escape(name)}(?![A-Za-z])", fence.replace("\\", r"\\"), text
            )
    return text


def _markdown(source: str, cell: int | None = None) -> Text:
    from markdown_it import MarkdownIt

    starts = [0, *(match.end() for match in re.finditer("\n", source)), len(source)]
    pieces, fenced, indented, done = [], [], [], 0
    for token in MarkdownIt("commonmark").disable(["inline", "html_block"]).parse(source):
        first, last = (starts[line] for line in token.map or (0, 0))
        if token.type == "code_block":
            indented.append(range(first, last))
        elif token.type == "fence":
            pieces += [source[done:first], _blank(source[first:last])]
            done = last
            if token.info.strip(" {}").lower() == "math" and token.map:
                fenced.append(
                    Region(starts[token.map[0] + 1], starts[token.map[0] + 1 + token.content.count("\n")], False)
                )
    outside = "".join([*pieces, source[done:]])
    assumptions = tuple((m.start(1), m[1]) for m in _ASSUME.finditer(outside))
    # The marks of a block quote are not "greater than".
    outside = re.sub(r"^ {0,3}(?:> ?)+", lambda m: _blank(m[0]), outside, flags=re.MULTILINE)
    found, hidden = _scan(outside, True, indented)
    visible = list(outside)
    for span in hidden:
        visible[span.start : span.stop] = _blank(outside[span.start : span.stop])
    for start, end, _ in fenced:
        visible[start:end] = source[start:end]
    return Text(source, "".join(visible), tuple(sorted([*found, *fenced])), assumptions, True, cell)


def _scan(text: str, markdown: bool, indented: list[range]) -> tuple[list[Region], list[range]]:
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
            continue
        if opening == "$":
            end = _INLINE_END.match(text, position)
            if end and not (text[position].isdigit() and end[0][-2].isspace()):  # not "$5 or $"
                regions.append(Region(position, end.end() - 1, True))
                position = end.end()
            continue
        closing = _closing(match, markdown)
        is_code = bool(match[2] or match[3] or opening == "<!--")
        limit = text.find("\n\n", position) if match[2] else -1
        end_at = (
            -1
            if not closing or closing in missing
            else text.find(closing, position, limit if limit >= 0 else len(text))
        )
        while opening == "[tex:" and end_at > 0 and text[end_at - 1] == "\\":
            end_at = text.find("]", end_at + 1)
        if end_at < 0:
            missing |= {closing} if limit < 0 else set()
            continue
        after = end_at + len(closing)
        if is_code:
            hidden.append(range(match.start(), after))
        else:
            whole = bool(match[1])
            regions.append(
                Region(match.start() if whole else position, after if whole else end_at, opening[-1] in "(`")
            )
        position = after
    return regions, hidden


def _closing(match: re.Match[str], markdown: bool) -> str:
    if match[1]:
        return rf"\end{{{match[1]}}}"
    shared = {"$$": "$$", r"\[": r"\]", r"\(": r"\)"}
    own = {r"\\[": r"\\]", r"\\(": r"\\)", "$`": "`$", "[tex:": "]", "<!--": "-->"}
    if not markdown:
        return shared.get(match[0], "")
    return match[2] or (f"</{match[3]}>" if match[3] else (shared | own).get(match[0], ""))
