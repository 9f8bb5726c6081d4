"""Fitting a model to data, and drawing data from it. Both run code that is generated from the model."""

import warnings
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from dirderive.errors import InputError, Unsupported
from dirderive.files import ModelSource, model_text
from dirderive.sampling.request import KERNELS

if TYPE_CHECKING:
    from dirderive.sampling.fit import Fit

METHODS = ("gibbs",)


def require_extra() -> None:
    if not all(map(find_spec, ("numpy", "numba", "tqdm", "platformdirs"))):
        raise Unsupported("fitting and simulating need NumPy, numba and tqdm: pip install 'dirderive[fit]'")


def _choice(value: str, what: str, choices: tuple[str, ...]) -> str:
    if str(value).lower() not in choices:
        raise InputError(f"there is no {what} {value!r:.40}; choose from {', '.join(choices)}")
    return value.lower()


def fit(
    model: ModelSource,
    data: Any,
    *,
    method: str = "gibbs",
    sweeps: int = 100,
    seed: int = 0,
    start: Any = None,
    first_label: int = 1,
    kernel: str | None = None,
) -> "Fit":
    """Run the model's collapsed Gibbs sampler. The arrays in `data` are observed, and the others are latent.

    An entry that is None is latent too. `start` has first values for latent arrays. With `first_label=0`, labels are
    counted from 0. `kernel` names the way to sweep, wherever it applies. Ctrl-C ends the run after the current sweep.

    >>> found = fit("lda", {"w": [[1, 1, 2], [3, 4]], "K": 2, "alpha": 0.5, "beta": 0.1}, sweeps=10)
    >>> found.mean("phi").shape
    (2, 4)
    """
    require_extra()
    from dirderive.sampling.fit import Fit

    _choice(method, "method", METHODS)
    found = Fit(model_text(model), data, seed, start, first_label, _choice(kernel, "kernel", KERNELS) if kernel else "")
    try:
        return found.sweep(sweeps)
    except KeyboardInterrupt:
        warnings.warn(f"interrupted after {found.sweeps} sweeps; the fit is whole, and can go on", stacklevel=2)
        return found


def simulate(model: ModelSource, data: Any, *, seed: int = 0, first_label: int = 1) -> dict[str, Any]:
    """`data` with every variable that it lacks, each drawn from its own line of the model.

    >>> len(simulate("gamma-poisson", {"a": 2, "b": 1, "N": 5})["x"])
    5
    """
    require_extra()
    from dirderive.sampling.simulation import simulated

    return simulated(model_text(model), data, seed, first_label)


def source_of(model: ModelSource, method: str = "gibbs") -> str:
    """The module that `fit` runs if the model's observed arrays, and no others, are in the data."""
    require_extra()
    from dirderive.sampling.fit import usual_source

    _choice(method, "method", METHODS)
    return usual_source(model_text(model))
