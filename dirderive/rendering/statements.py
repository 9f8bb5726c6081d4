"""Probabilities, events and distributions."""

from dirderive.model.graph import CONJUGATE
from dirderive.rendering.boxes import (
    COMMA,
    DOTS,
    NEGATIVE,
    RELATIONS,
    TIGHT_COMMA,
    Box,
    fenced,
    join,
    plain,
    scripted,
    upright,
)
from dirderive.rendering.printer import Printer, Size
from dirderive.terms.build import integer
from dirderive.terms.nodes import ONE, Loop, Num, Term, Var, substitute

_SHORT = {"Dirichlet": "Dir", "Categorical": "Cat"}
_QUANTITIES = {
    "entropy": upright("H") + fenced(plain("p"), "[]"),
    "kl": upright("KL") + fenced(plain("p") + Box(r" \,\|\, ", " ‖ ", 0.9) + plain("q")),
}


class StatementPrinter(Printer):
    def statement(self, term: Term, size: Size) -> Box:
        head, args = term.head, term.parts
        if head == "density":
            return plain("p" if args[0] == args[-1] else "q") + fenced(self.event(args[0]))
        if head == "E":
            return upright("E") + fenced(self._given(self.inner(args[0], size), args[1]), "[]")
        if head == "P":
            letter = "p" if isinstance(args[0].parts[0], Var) else "P"
            return plain(letter) + fenced(self._given(join(COMMA, map(self.event, args[0].parts)), args[1]))
        if head == "named":
            return _QUANTITIES[args[0].head]
        if head == "seats":
            return plain("P") + fenced(self(Var("s", (Var("N") + 1,))) + RELATIONS["="] + self(args[0]))
        if head == "Dirichlet" and args[0].head == "list":  # concrete entries, and the name that stands for them
            entries = fenced(join(COMMA, (self(entry, Size.TEXT) for entry in args[0].parts)))
            return upright("Dir") + fenced(
                self.variable(Var(repr(args[1]).partition("[")[0]), bold=True) + RELATIONS["="] + entries
            )
        if head == "Dirichlet" and isinstance(args[1], Var):
            return upright("Dir") + fenced(self.listing(args[0], Loop(args[1], ONE, args[2])))
        if head in CONJUGATE or head in CONJUGATE.values():
            shown = (self.event(arg) if head == "Categorical" else self.inner(arg, Size.TEXT) for arg in args)
            return upright(_SHORT.get(head, head)) + fenced(join(COMMA, shown))
        return self.event(term)

    def listing(self, term: Term, loop: Loop) -> Box:
        """a₁, …, a_K; in full if it is short."""
        last = integer(loop.high - loop.low)
        places = (
            [loop.low + Num(j) for j in range(last + 1)]
            if last is not None and last < 4
            else [loop.low, None, loop.high]
        )
        return join(COMMA, (self(substitute(term, {loop.index: at}), Size.TEXT) if at else DOTS for at in places))

    def _given(self, event: Box, given: Term) -> Box:
        items = [self.event(item) for item in given.parts]
        items = items if len(items) <= 6 else [*items[:4], DOTS, items[-1]]
        return event + RELATIONS["|"] + join(COMMA, items) if items else event

    def event(self, term: Term) -> Box:
        model = self.notation.model
        entry = term if isinstance(term, Var) else term.parts[0]
        assert isinstance(entry, Var) and model
        if term is entry or term.head == "row":
            prior = model.priors.get(entry.name)
            return self.variable(entry, bold=prior is None or prior.label is not None)
        if term.head in ("others", "rows", "adds"):
            column = model.arrays[entry.name][0].feature_axis[0] if term.head != "others" else None
            kept = [self.script(part) for place, part in enumerate(entry.index) if place != column]
            if term.head == "adds":
                return scripted(upright("new"), kept[0]) + RELATIONS["="] + self(term.parts[1])
            index = fenced(join(TIGHT_COMMA, kept)) if len(kept) > 1 else kept[0]
            return self.notation.name(entry.name, [NEGATIVE + index], bold=True)
        if term.head == "before":
            return (
                self.listing(Var(entry.name, (Var("#"),)), Loop(Var("#"), ONE, entry.index[0] - 1))
                if entry.index[0] != ONE
                else DOTS
            )
        if term.head == "is":
            named = model.value_names.get(entry.name)
            return self(entry) + RELATIONS["="] + self(Var(named, term.parts[1:]) if named else term.parts[1])
        if term.head == "unused":
            return self(entry) + RELATIONS["="] + upright("new")
        whole = self.notation.name(entry.name, [], bold=term.head != "one")
        return fenced(whole, "[]") if term.head == "class" else whole
