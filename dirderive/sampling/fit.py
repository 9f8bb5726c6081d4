"""A Gibbs sampler on some data, which can be looked at and run further."""

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from dirderive.errors import InputError, Unsupported
from dirderive.model.graph import Model
from dirderive.reading.resolve import read_model
from dirderive.reading.tokens import spelled
from dirderive.sampling.inputs import Inputs, decoded, encoded, endless_sizes, plain
from dirderive.sampling.loading import loaded, remembered
from dirderive.sampling.request import Request
from dirderive.sampling.running import generator, reporting, rounds, whole_number

_VERSION = 1  # of a pickled fit


def _source(text: tuple[str, str], request: Request, home: str, function: str, *more: str) -> str:
    """The derivations are loaded only if the cache lacks the text."""

    def generate() -> str:
        writer: Callable[..., str] = getattr(import_module(f"dirderive.sampling.{home}"), function)
        return writer(read_model(*text), request, *more)

    return remembered((function, text[0], request, more), generate)


def usual_source(text: tuple[str, str]) -> str:
    model = read_model(*text)
    given = (*(model.question.given if model.question else ()), *model.observed)
    known = tuple((name, "all") for name, (line, *_) in model.lines.items() if name in given or line.is_given)
    return _source(text, Request(known, endless_sizes(model, {})), "sampler", "sampler_source")


class Fit:
    """`source` is the generated module, and `sweeps` the number of sweeps so far.

    `categories` has, for each array that was given as strings, the string of each label.
    """

    def __init__(self, text: tuple[str, str], data: Any, seed: int, start: Any, first_label: int, kernel: str) -> None:
        self._text, self._first_label, self._rng = text, first_label, generator(seed)
        inputs = Inputs(self._model, data, first_label)
        self.categories = inputs.categories
        hopeful, literal = inputs.request(kernel, none_is_padding=True), inputs.request(kernel)
        # None in an array with gaps is mostly padding, which needs no step of its own.
        if hopeful == literal or not self._begin(hopeful, inputs, start, may_fail=True):
            self._begin(literal, inputs, start)
        # If a sweep says by how much the log joint has risen, those rises are kept in place of its values.
        self._values: list[float] = []
        self._are_rises = False
        self._series: dict[str, list[float]] = {}

    def _begin(self, request: Request, inputs: Inputs, start: Any, may_fail: bool = False) -> bool:
        """With `may_fail`, it returns False if an entry that the request takes for known is None."""
        self._request, self.source = request, _source(self._text, request, "sampler", "sampler_source")
        module = self._module = loaded(self.source)
        with reporting(module):
            try:
                self._state = module.start(inputs.data, self._rng, self._first_values(start), self._first_label)
            except module.NotKnown:
                if may_fail:
                    return False
                raise
        return True

    def _first_values(self, start: Any) -> dict[str, Any]:
        """It may be a whole state, of which only the latent arrays count."""
        if start is not None and not hasattr(start, "items"):
            raise InputError(f"start must map names to values, as a dict does, not {start!r:.40}")
        values = {spelled(str(name)): value for name, value in (start or {}).items()}
        for name in values.keys() - self._model.names:
            raise InputError(f"start: the model has no '{name}'")
        latent = (array.name for array in self._module.MODEL.arrays if array.latent != "none")
        return {name: self._encoded(name, values[name]) for name in latent if name in values}

    def _encoded(self, name: str, value: Any) -> Any:
        strings = self.categories.get(name)
        return encoded(plain(value), name, strings, self._first_label) if strings else plain(value)

    @cached_property
    def _model(self) -> Model:
        return read_model(*self._text)

    @cached_property
    def _module(self) -> ModuleType:
        return loaded(self.source)

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: value for name, value in vars(self).items() if name not in ("_model", "_module")}
        return {**kept, "_request": tuple(self._request), "version": _VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.pop("version") > _VERSION:
            raise InputError("this fit was saved by a later release of dirderive")
        vars(self).update(state, _request=Request(*state["_request"]))

    def __repr__(self) -> str:
        latent = ", ".join(array.name for array in self._module.MODEL.arrays if array.latent != "none")
        return f"<Fit of {latent or 'nothing latent'} after {self.sweeps} sweeps>"

    @property
    def sweeps(self) -> int:
        return len(self._values)

    def sweep(self, count: int = 1) -> "Fit":
        """Run so many more sweeps. Ctrl-C takes effect after the current one."""
        module, state = self._module, self._state
        lone = [a for a in module.MODEL.arrays if a.latent != "none" and not a.blocks[0].subscripts]
        with reporting(module), rounds(whole_number(count, "sweeps"), " sweeps") as numbers:
            for _ in numbers:
                rise = module.sweep(state, self._rng)
                self._are_rises = rise is not None
                self._values.append(module.log_joint(state) if rise is None else rise)
                for process in module.MODEL.processes:
                    name = "clusters" if len(module.MODEL.processes) == 1 else f"clusters of {process.labels[0]}"
                    self._series.setdefault(name, []).append(len(process.in_use(state)))
                for array in lone:
                    self._series.setdefault(array.name, []).append(getattr(state, array.attribute)[0])
        return self

    @property
    def state(self) -> dict[str, Any]:
        """The data and every latent entry, shaped and numbered as the data is."""
        found: dict[str, Any] = self._module.as_data(self._module.MODEL, self._state, self._first_label)
        return found | {
            name: decoded(found[name], strings, self._first_label) for name, strings in self.categories.items()
        }

    def log_joint(self) -> float:
        """Of the current state, without the integrated parameters. With a process, it is that of the partition."""
        with reporting(self._module):
            return float(self._module.log_joint(self._state))

    @property
    def trace(self) -> dict[str, Any]:
        """After each sweep: the log joint, each process's number of clusters, and each lone latent number."""
        values = np.array(self._values)
        if self._are_rises:
            from_the_end = np.cumsum(values[1:][::-1])
            later_rises = np.append(from_the_end[::-1], 0)
            values = self.log_joint() - later_rises
        return {"log_joint": values, **{name: np.array(series) for name, series in self._series.items()}}

    def plot(self) -> Any:
        """One panel for each series of the trace. Returns the axes."""
        from dirderive.plotting import plot_trace

        return plot_trace(self.trace)

    def to_arviz(self, *others: "Fit") -> Any:
        """The traces of this chain and of others of the same length, as ArviZ's InferenceData."""
        try:
            import arviz
        except ImportError:
            raise Unsupported("this needs ArviZ: pip install arviz") from None
        traces = [chain.trace for chain in (self, *others)]
        if any(
            chain.sweeps != self.sweeps or trace.keys() != traces[0].keys()
            for chain, trace in zip(others, traces[1:], strict=True)
        ):
            raise InputError("the chains must be of one model, and have the same number of sweeps")
        return arviz.convert_to_inference_data(
            {name: np.array([trace[name] for trace in traces]) for name in traces[0]}
        )

    def mean(self, name: str) -> Any:
        """A parameter's posterior mean at the current state, as an array whose subscripts count from 0.

        For a parameter that is sampled, it is the current draw. A process gives a row for each cluster in use.
        """
        name = spelled(str(name))
        module = loaded(_source(self._text, self._request, "summaries", "mean_source", name))
        state, line = SimpleNamespace(**vars(self._state)), self._model.lines[name][0]
        for process in self._module.MODEL.processes:
            process.make_room(state, spare=0)
        with reporting(module):
            values = module.answer(state)
        if not line.cell.index:
            return float(values[0])
        sizes = (axis.high.free for axis in line.axes)
        return values[tuple(slice(1, -1 if free & set(self._request.endless) else None) for free in sizes)]

    def held_out(self, truth: Any) -> float:
        """The log likelihood of the true values of entries that are None in the data, through the predictive.

        `truth` has whole arrays, shaped as in the data. Each entry is predicted from the rest of the current state.
        """
        if not hasattr(truth, "items"):
            raise InputError(f"the truth must map names to values, as a dict does, not {truth!r:.40}")
        total = 0.0
        for name, values in ((spelled(str(name)), values) for name, values in truth.items()):
            if (name, "some") not in self._request.known:
                raise InputError(f"no entry of '{name}' is held out; write None for such entries in the data")
            module = loaded(_source(self._text, self._request, "summaries", "held_out_source", name))
            with reporting(self._module):
                state = self._module.with_truth(
                    self._module.MODEL, self._state, name, self._encoded(name, values), self._first_label
                )
            total += module.answer(state)
        return total
