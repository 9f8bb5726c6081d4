"""What a sampler integrates out and what it draws, and the checked derivations that it is made from."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from dirderive.derivation import Derivation
from dirderive.errors import Unsupported
from dirderive.inference.completion import complete
from dirderive.inference.plan import must_stay
from dirderive.inference.questions import answer
from dirderive.kernel.script import Script
from dirderive.model.graph import Model, Question
from dirderive.model.variable import Variable
from dirderive.sampling.request import Request
from dirderive.sampling.storage import Process, Storage
from dirderive.terms.nodes import Var


class Plan:
    """`typed` has all its parameters integrated out. `model` keeps those that are known or must be drawn."""

    def __init__(self, typed: Model, request: Request) -> None:
        self.asked, self.request = typed.question, request
        self.typed = replace(typed, question=None, endless=request.endless)
        self.known = dict(request.known)
        given = tuple(name for name in typed.priors if name in self.known)
        self.kept = (*given, *must_stay(self.typed, Question("joint", given=given)))
        self.model = self.typed.keeping(self.kept)
        names = (name for name, (line, *_) in self.model.arrays.items() if self.known.get(name) != "all")
        self.latent = {name: "some" if name in self.known else "all" for name in names if not self.line(name).is_given}

    def line(self, name: str) -> Variable:
        return self.model.lines[name][0]

    @cached_property
    def processes(self) -> list[Process]:
        return [self._process(Var(size)) for size in self.model.endless]

    def _process(self, size: Var) -> Process:
        weights = self.model.global_weights.get(size)
        for name, (line, *_) in self.model.arrays.items():
            if line.places_of(size) and (line is not weights or name in self.known):
                cause = "it is in the data" if name in self.known else "it cannot be integrated out"
                hint = "leave it out" if name in self.known else "use a conjugate prior, or a finite number of labels"
                raise Unsupported(
                    f"'{name}' has an entry for each of the endless labels, and {cause}; {hint}", line.place
                )
        for prior in self.model.priors.values():
            if prior.loops and prior.label and prior.label.high == size and not weights:
                raise Unsupported(
                    f"as {size} -> oo the rows of '{prior.name}' share no label; give {size}", prior.place
                )
        return Process(size, tuple(self.model.labelled_by(size)), weights.name if weights else None)

    def storage(self) -> Storage:
        return Storage(self.model, self.latent, self.processes, dict(self.request.constants))

    def derive(self, kind: str, target: str, also_given: Iterable[str] = (), is_finite: bool = False) -> Script:
        """It is checked. With `is_finite`, the number of labels is the one that there is room for."""
        typed = replace(self.typed, endless=()) if is_finite else self.typed
        given = tuple(name for name in (*self.kept, *also_given) if name != target)
        question = complete(typed, kind, target, None, given)
        return checked(answer(typed, question._replace(at_any_position=True)))

    def blocks(self) -> Iterator[list[str]]:
        """The arrays of latent labels that are drawn together: as the model asks, or as a switch ties them."""
        names = [name for name in self.latent if self.model.is_finite(name)]
        self._require_free_moves(names)
        ties = [self.asked.targets] if self.asked and self.asked.kind == "conditional" else []
        for line in (line for line in self.model.draws if line.is_constraint):
            ties.append([entry.name for entry in line.reads if entry.index == line.entry.index])
        together = {name: {name} for name in names}
        for tie in ties:
            members = set().union(*(together[name] for name in tie if name in together))
            together |= dict.fromkeys(members, members)
        for block in dict.fromkeys(map(frozenset, together.values())):
            yield [name for name in names if name in block]

    def _require_free_moves(self, names: list[str]) -> None:
        """Data that ties labels at two positions may allow neither to change alone, and so trap the chain."""
        for line in (line for line in self.model.draws if line.is_constraint and self.latent.get(line.name) != "all"):
            tied = {entry.index: entry for entry in line.reads[1:] if entry.name in names}
            if len(tied) > 1:
                cause = (
                    f"its fixed value ties {' to '.join(map(repr, tied.values()))}, and they are drawn one at a time"
                )
                raise Unsupported(
                    f"a sampler could not reach every state: '{line.name}' is observed, and {cause}", line.place
                )


def checked(script: Script) -> Script:
    """Raises `Refuted` if a step is wrong."""
    return Derivation(script)._checked
