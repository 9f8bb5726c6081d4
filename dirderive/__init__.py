"""Derive, check and typeset the algebra of Dirichlet models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dirderive.errors import Error, InputError, Refuted, Unsupported

if TYPE_CHECKING:
    from dirderive.api import derive, limit, seating, simplify
    from dirderive.checking.verdict import Counterexample, Verdict
    from dirderive.derivation import Derivation
    from dirderive.dirichlet import Dirichlet
    from dirderive.fitting import fit, simulate
    from dirderive.notebook import load_ipython_extension
    from dirderive.proofreading import Report, check
    from dirderive.steps import Step
    from dirderive.verifying import verify

__version__ = "0.1.0"
__all__ = [
    "Counterexample",
    "Derivation",
    "Dirichlet",
    "Error",
    "InputError",
    "Refuted",
    "Report",
    "Step",
    "Unsupported",
    "Verdict",
    "check",
    "derive",
    "fit",
    "limit",
    "load_ipython_extension",
    "seating",
    "simplify",
    "simulate",
    "verify",
]
# Each name is imported on first use, so that `dirderive --help` loads nothing.
_HOMES = {
    **dict.fromkeys(("derive", "limit", "seating", "simplify"), "api"),
    **dict.fromkeys(("fit", "simulate"), "fitting"),
    "verify": "verifying",
    **dict.fromkeys(("Counterexample", "Verdict"), "checking.verdict"),
    "Derivation": "derivation",
    "Step": "steps",
    **dict.fromkeys(("check", "Report"), "proofreading"),
    "Dirichlet": "dirichlet",
    "load_ipython_extension": "notebook",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dirderive' has no attribute '{name}'")
    globals()[name] = getattr(import_module(f"dirderive.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
