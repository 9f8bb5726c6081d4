"""The distributions. Each file here declares one, under the name `FAMILY`; nothing else lists them."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dirderive.families.family import Family


@cache
def families() -> dict[str, "Family"]:
    """Each family, by its name."""
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return {module.FAMILY.name: module.FAMILY for module in modules if hasattr(module, "FAMILY")}


def family_named(name: str) -> "Family":
    return families()[name]
