"""Which kind of document a text is."""

import re
import warnings
from pathlib import Path

from dirderive.errors import InputError
from dirderive.reading.documents.contents import Contents
from dirderive.reading.documents.markup import read_markup
from dirderive.reading.documents.packages import ALWAYS
from dirderive.reading.documents.regions import in_markdown, in_rst
from dirderive.reading.documents.tex import read_tex

_BY_SUFFIX = {".ipynb": "notebook", ".tex": "tex", ".ltx": "tex", ".rst": "rst"}
_BY_CONTENT = {
    "notebook": r'\A\ufeff?\s*\{\s*"(cells|metadata|nbformat)"',
    "tex": r"^[ \t\ufeff]*(\\documentclass|\\begin\{document\}|%)",
    "rst": r"\.\. math::|:math:`",
}


def read_document(text: str, name: str, path: Path | None = None) -> Contents:
    """`path` is where the text came from, if from a file. The files that it takes in are looked for beside it."""
    contents = Contents()
    contents.expander.load(ALWAYS)
    kind = _kind(text, name)
    if kind == "tex":
        read_tex(contents, contents.add_source(name, text), path)
        return contents
    pieces = _markdown_cells(text, name) if kind == "notebook" else {None: text}
    sources = [contents.add_source(name, piece, cell) for cell, piece in pieces.items()]
    read_markup(contents, [(source, (in_rst if kind == "rst" else in_markdown)(source.text)) for source in sources])
    return contents


def _kind(text: str, name: str) -> str:
    suffix = Path(name).suffix.lower()
    if suffix in _BY_SUFFIX or suffix.endswith("md"):
        return _BY_SUFFIX.get(suffix, "markdown")
    return next((kind for kind, sign in _BY_CONTENT.items() if re.search(sign, text, re.MULTILINE)), "markdown")


def _markdown_cells(text: str, name: str) -> dict[int | None, str]:
    import nbformat

    try:
        with warnings.catch_warnings(action="ignore"):
            cells = nbformat.convert(nbformat.reader.reads(text.removeprefix("\ufeff")), 4).cells
            return {number: str(cell.source) for number, cell in enumerate(cells, 1) if cell.cell_type == "markdown"}
    except Exception as error:  # nbformat has no one error for a file that is not a notebook
        raise InputError(f"{name} is not a notebook: {str(error).splitlines()[0][:80]}") from None
