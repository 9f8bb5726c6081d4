"""The distributions. Each file here declares one under the name `FAMILY`, and nothing else lists them.

A file is named after its family, as mv_normal.py is after MvNormal, and is loaded only when it is needed.
"""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dirderive.families.family import Family


@cache
def _files() -> dict[str, str]:
    """Each module, by its name without underscores."""
    return {path.stem.replace("_", ""): path.stem for path in sorted(Path(__file__).parent.glob("[!_]*.py"))}


@cache
def find_family(name: str) -> "Family | None":
    """The family of this name, in any letter case."""
    if name.lower() not in _files():
        return None
    return getattr(import_module(f"{__name__}.{_files()[name.lower()]}"), "FAMILY", None)


def family_named(name: str) -> "Family":
    family = find_family(name)
    assert family, name
    return family


def families() -> Iterator["Family"]:
    return filter(None, map(find_family, _files()))
