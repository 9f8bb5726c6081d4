"""The definitions in `runtime`, as text. A generated module gets a copy of those that it uses."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

_FILES = ("arithmetic", "draws", "data", "chain", "urns", "rows", "seeds", "ascent", "lookups", "distances", "pairs")
_DEFINITION = re.compile(r"^(?:[#@].*\n)*(?:(?:def|class) (\w+)|([\w, ]+) = ).*\n(?:(?:[ )].*)?\n)*", re.MULTILINE)
_WORD = re.compile(r"(?<![.\w])[A-Za-z_]\w*")
IMPORTS = {
    "import math": "math",
    "import os": "os",
    "from collections.abc import Callable, Iterator, Mapping, Sequence": "Sequence",
    "from dataclasses import dataclass": "dataclass",
    "from types import SimpleNamespace": "SimpleNamespace",
    "from typing import Any": "Any",
    "\nimport numpy as np": "np",
    "from llvmlite import ir": "ir",
    "from numba import njit": "njit",
    "from numba import types": "intrinsic",
    "from numba.extending import intrinsic": "intrinsic",
}


@cache
def library() -> dict[str, str]:
    """The text that defines each name, in the order of the files."""
    found: dict[str, str] = {}
    for name in _FILES:
        text = (Path(__file__).with_name("runtime") / f"{name}.py").read_text(encoding="utf-8")
        for match in _DEFINITION.finditer(text):
            found |= dict.fromkeys((match[1] or match[2]).split(", "), match[0].rstrip())
    return found


def needed_by(texts: Iterable[str]) -> list[str]:
    wanted: set[str] = set()
    pending = list(texts)
    while pending:
        code = re.sub(r'""".*?"""|#.*?$', "", pending.pop(), flags=re.DOTALL | re.MULTILINE)
        new = set(_WORD.findall(code)) & library().keys() - wanted
        wanted |= new
        pending += [library()[name] for name in new]
    return list(dict.fromkeys(text for name, text in library().items() if name in wanted))


def module_text(summary: str, own: Sequence[str], also: Sequence[str] = ()) -> str:
    """A module: what is common to all models comes first, and then these definitions."""
    common = needed_by((*own, *also))
    words = set(_WORD.findall("\n".join((*common, *own))))
    imports = "\n".join(line for line, word in IMPORTS.items() if word in words)
    marked = [f"# {'-' * 40} What follows is derived from the model.", *own]
    return f"{summary}\n\n{imports}\n\n" + "\n\n\n".join((*common, *marked)) + "\n"
