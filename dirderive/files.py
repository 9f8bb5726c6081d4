"""The built-in models, the output formats, and writing a file whole or not at all."""

import os
from pathlib import Path

from dirderive.errors import InputError, suggestion

FORMATS = ("latex", "tex", "pdf", "markdown", "github", "note", "html", "text", "json")
DETAILS = ("brief", "normal", "full")
_EXTENSIONS = {
    ".tex": "tex",
    ".pdf": "pdf",
    ".md": "markdown",
    ".qmd": "markdown",
    ".html": "html",
    ".htm": "html",
    ".txt": "text",
    ".json": "json",
}


def built_ins() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).with_name("models").glob("*.model"))}


def built_in(name: str) -> Path:
    known = built_ins()
    if name.lower() not in known:
        hint = suggestion(name, known) or "; `dirderive list` names them"
        raise InputError(f"there is no file or built-in model called '{name}'{hint}")
    return known[name.lower()]


def format_of(path: Path) -> str:
    if path.suffix.lower() not in _EXTENSIONS:
        raise InputError(f"cannot tell the format of '{path}'; name one, or end it in {', '.join(_EXTENSIONS)}")
    return _EXTENSIONS[path.suffix.lower()]


def write_whole(path: Path, content: str | bytes) -> None:
    """The old file stays as it was unless the new one is complete."""
    data = content.encode() if isinstance(content, str) else content
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        if path.exists() and not path.is_file():  # a device or a pipe can't be replaced
            path.write_bytes(data)
            return
        try:
            partial.write_bytes(data)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
