"""A whole document: its chains and its context, and a finding for each step."""

import os
from bisect import bisect
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice, pairwise
from pathlib import Path

from dirderive.checking.verdict import Verdict
from dirderive.errors import Error, InputError
from dirderive.proofreading.context import Context, Position, assumption_givens, statement_givens
from dirderive.proofreading.excuses import NEW_NAME, typed
from dirderive.proofreading.judging import Outcome, TypedStep, judge
from dirderive.proofreading.report import Finding, Report
from dirderive.reading.latex.chains import STEPS, Side, read_chains, split_sides
from dirderive.reading.latex.cleaning import clean
from dirderive.reading.latex.cursor import Opaque, Reading, readings, split_commas
from dirderive.reading.latex.names import as_typed, plain
from dirderive.reading.latex.parser import Parser
from dirderive.reading.latex.regions import Text, read_texts
from dirderive.reading.latex.tokens import Macro, Token, Unread, definitions, expand, tokenize
from dirderive.reading.problem import Assumptions
from dirderive.reading.tokens import MOST_FILE_BYTES, place_of, read_file
from dirderive.terms.build import variables
from dirderive.terms.nodes import Term, Var

MOST_STEPS, _MOST_READINGS = 20_000, 16
_FAULTS = {"=": "the two sides are not equal", "∝": "the two sides are not proportional", "→": "this is not the limit"}
Progress = Callable[[int, int], None]


def check(source: str | os.PathLike[str], *, assume: Assumptions = ()) -> Report:
    """Check each step of the derivations in a LaTeX, Markdown or notebook file, or in a text."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"check takes a path or a text, not {source!r:.60}")
    named = isinstance(source, os.PathLike) or (
        "\n" not in source
        and (os.path.isfile(source) or not any(sign in source for sign in "$=\\"))
        and bool(source.strip())
    )
    return (
        check_text(read_file(Path(source)), str(source), assume) if named else check_text(str(source), "<text>", assume)
    )


def check_text(content: str, name: str, assume: Assumptions = (), progress: Progress | None = None) -> Report:
    if len(content) > MOST_FILE_BYTES:
        raise InputError(f"{name} is larger than {MOST_FILE_BYTES // 1_000_000} MB")
    document = _Document(name, read_texts(content, name), [assume] if isinstance(assume, str) else list(assume or ()))
    steps = [
        (part, chain, n)
        for part, chain in document.chains
        for n in range(1, len(chain))
        if _relation(chain[n]) in STEPS
    ]
    if len(steps) > MOST_STEPS:
        raise InputError(f"{name} has more than {MOST_STEPS:,} steps")
    findings = list(document.unread)
    for done, (part, chain, place) in enumerate(steps):
        if progress:
            progress(done, len(steps))
        findings += document.finding(part, chain, place)
    return Report(tuple(sorted(findings, key=lambda finding: (finding.cell or 0, finding.line, finding.column))))


def _relation(side: Side) -> str:
    return side.relation.text if side.relation else ""


class _Part:
    """A file or a cell, which knows the line and column of each offset."""

    def __init__(self, name: str, text: Text) -> None:
        self.name, self.text = name, text

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(place + 1 for place, character in enumerate(self.text.source) if character == "\n")]

    def position(self, offset: int) -> Position:
        return self.text.cell or 0, offset

    def typed(self, tokens: list[Token]) -> str:
        return self.text.source[min(t.start for t in tokens) : max(t.end for t in tokens)] if tokens else ""

    def finding(self, start: int, end: int, status: str, reason: str) -> Finding:
        line = bisect(self._starts, start)
        first = self._starts[line - 1]
        source_line = self.text.source[first : self._starts[line] - 1 if line < len(self._starts) else None]
        return Finding(
            self.name, line, start - first + 1, status, reason, self.text.source[start:end], source_line, self.text.cell
        )


class _Document:
    def __init__(self, name: str, texts: list[Text], assume: list[str]) -> None:
        self.context = Context()
        self.chains: list[tuple[_Part, list[Side]]] = []
        self.unread: list[Finding] = []
        self._inline: set[int] = set()
        self._parts: dict[int, _Part] = {}  # by side, as a chain may go on in the next cell
        defined = [definitions(text.visible) for text in texts]
        # A macro counts from its definition on; one that is used earlier takes its first.
        macros: dict[str, Macro] = {name: macro for found in defined[::-1] for _, name, macro in found[::-1]}
        for text, found in zip(texts, defined, strict=True):
            self._read(_Part(name, text), found[::-1], macros)
        self._places = {id(chain): place for place, (_, chain) in enumerate(self.chains)}
        for assumption in assume:
            self.context.required += assumption_givens(str(assumption), macros)
        for text in texts:
            for offset, assumption in text.assumptions:
                try:
                    self.context.required += assumption_givens(assumption, macros)
                except InputError as error:
                    raise InputError(error.message, place_of(text.source, offset, name)) from None

    def _read(self, part: _Part, pending: list[tuple[int, str, Macro]], macros: dict[str, Macro]) -> None:
        text = part.text
        for start, end, inline in text.regions:
            while pending and pending[-1][0] < end:
                macros.update([pending.pop()[1:]])
            raw = tokenize(text.visible, start, end, text.markdown)
            # The last display, unless words with a formula of their own have started another chain since.
            before = next((chain for _, chain in self.chains[:-40:-1] if id(chain) not in self._inline or inline), None)
            known = len(before or ())
            try:
                chains = read_chains(clean(expand(raw, macros)), before)
            except Unread as error:
                if any(token.text in STEPS for token in raw):
                    self.unread.append(replace(part.finding(raw[0].start, end, "unknown", str(error)), unread=True))
                    self.chains.append((part, [Side(tokens=[Token(r"\unread", start, end)])]))
                continue
            for chain in chains:
                self.chains.append((part, chain))
                self._inline |= {id(chain)} if inline or (text.source[start] == "{" and len(chain) < 2) else set()
                self._learn(part, chain)
                for value in _conditioned_values(chain[0]):
                    self._learn(part, value)
            for side in (*(before or ())[known:], *(side for chain in chains for side in chain)):
                self._parts[id(side)] = part
                for remark in side.remarks:
                    self._learn(part, split_sides(remark))
        for _, name, macro in pending[::-1]:
            macros[name] = macro

    def _learn(self, part: _Part, sides: list[Side]) -> None:
        if towards := _towards(sides):
            self.context.limits |= towards[0].free if "oo" in towards[1].heads else set()
        tokens = [token for side in sides[:3] for token in side.tokens]
        self.context.limits |= {
            a.text
            for a, b, c in zip(tokens, tokens[1:], tokens[2:], strict=False)
            if (b.text, c.text) == (r"\to", r"\infty")
        }
        if len(sides) > 1 and sides[1].relation and len(tokens) < 200:
            words = " ".join(part.typed(tokens).split())
            for given in statement_givens(sides, words, part.position(sides[1].relation.start)):
                self.context.add(given)

    def finding(self, part: _Part, chain: list[Side], place: int) -> Iterator[Finding]:
        """The finding for a step; none for a mere mention, such as k = 1 in a sentence or K → ∞."""
        left, right = chain[place - 1 : place + 1]
        assert right.relation
        part, inline = self._parts.get(id(right), part), id(chain) in self._inline
        if _towards([left, right]) or not left.tokens:
            return
        start, end = _extent(part.text.visible, right)
        try:
            outcome = self._outcome(part, chain, place)
        except Opaque as error:
            yield part.finding(start, end, "skipped", f"{error} has no formula to check")
        except (Error, ZeroDivisionError) as error:
            yield part.finding(start, end, "unknown", getattr(error, "message", "it divides by zero"))
        except Unread as error:
            yield replace(part.finding(start, end, "unknown", str(error)), unread=True)
        else:
            if outcome is None:
                yield from [part.finding(start, end, "skipped", "a definition")] * (not inline)
                return
            verdict, used, should_be = outcome
            example = verdict.counterexample
            if example:
                example = replace(example, point={_label(name): value for name, value in example.items()})
                if _relation(right) == r"\propto":
                    example = replace(example, sides=("the ratio of the sides", "at the primed values it"))
            reason = verdict.reason or _FAULTS[STEPS[_relation(right)]]
            found = part.finding(start, end, verdict.status, reason)
            yield replace(
                found,
                counterexample=example,
                should_be=typed(should_be) if should_be else None,
                used=tuple(g.text for g in used),
            )

    def _neighbours(self, chain: list[Side]) -> list[tuple[Term, Term]]:
        """The equations that stand just before and just after a chain."""
        place = self._places[id(chain)]
        near = (
            other for _, other in self.chains[max(0, place - 2) : place + 3] if other is not chain and len(other) > 1
        )
        pairs = ((_parses(other[-2]), _parses(other[-1])) for other in near if _relation(other[-1]) == "=")
        return [(left, right) for left, right in pairs if left and right]

    def _outcome(self, part: _Part, chain: list[Side], place: int) -> Outcome | None:
        """The best over all readings; None for a definition."""
        sides = chain[place - 1 : place + 1]
        assert sides[1].relation

        def parse(reading: Reading) -> list[Term]:
            terms, errors = [], []
            for side in sides:
                try:
                    terms.append(Parser([], reading).read(side.tokens))
                except (Unread, Opaque) as error:
                    errors.append(_probability_in(side.tokens) or error)
            if errors and place == 1 and len(terms) == 1 and isinstance(terms[0], Var) and _parses(sides[0]):
                return [terms[0], terms[0]]  # a definition, whatever its right side is
            if errors:
                raise min(errors, key=lambda error: isinstance(error, Unread))
            return terms

        relation, position = STEPS[sides[1].relation.text], part.position(sides[1].relation.start)
        towards = next(filter(None, (_towards(split_sides(remark)) for remark in sides[1].remarks)), None)
        outcomes, seen = [], set()
        for (left, right), reading in islice(readings(parse), _MOST_READINGS + 1):
            if (left, right) in seen:
                continue
            seen.add((left, right))
            opening = place == 1 or _relation(sides[0]) not in STEPS
            if (
                (opening or left not in variables(right))
                and relation != "→"
                and _is_definition(left, right, len(chain) == 2)
            ):
                return None
            earlier = _earlier(chain, place) if any(key[0] == "|" for key in left.free | right.free) else ()
            varying = _varying(chain[0]) if relation == "∝" else ()
            step = TypedStep(
                left,
                relation,
                right,
                position,
                varying,
                towards,
                opening,
                len(chain) == 2,
                earlier,
                partial(self._neighbours, chain),
            )
            outcome = judge(step, self.context)
            if outcome.verdict.status in ("proved", "checked"):
                return outcome
            doubt = next(filter(None, (*reading.doubts, *(side.doubt for side in sides))), "")
            if outcome.verdict.status == "refuted" and (doubt or len(seen) > _MOST_READINGS):
                outcome = Outcome(
                    Verdict("unknown", f"it fails as it was read, but {doubt or 'it has many other readings'}")
                )
            outcomes.append(outcome)
        # A reading under which a side has no value at all is not one that the author meant.
        meant = [o for o in outcomes if not o.verdict.reason.startswith("the sides have no value")] or outcomes
        # Nor is one that makes a new name of what the likeliest reading takes for π, e or a label.
        meant = [o for o in meant if o is meant[0] or NEW_NAME not in o.verdict.reason]
        return next((outcome for outcome in meant if outcome.verdict.status != "refuted"), meant[0])


def _parses(side: Side) -> Term | None:
    """The side's likeliest reading, if it has one."""
    with suppress(Unread, Opaque):
        return Parser([], Reading()).read(side.tokens)
    return None


def _probability_in(tokens: list[Token]) -> Opaque | None:
    """A side with p(…) or E[…] in it has nothing to check, whether or not the rest can be read."""
    names = (
        a.text.lstrip("@")
        for a, b in pairwise(tokens)
        if b.text in ("(", "[") and a.text.lstrip("@") in ("p", "P", "E")
    )
    return next((Opaque(f"{name}(…)") for name in names), None)


def _is_definition(left: Term, right: Term, alone: bool) -> bool:
    named = isinstance(left, Var) or (alone and isinstance(right, Var) and right not in variables(left))
    return named or (
        alone
        and left.head == "sum"
        and isinstance(left.parts[2], Var)
        and "sum" not in right.heads
        and not right.free & left.free
    )


def _extent(text: str, side: Side) -> tuple[int, int]:
    """Where a side was typed, with the \\left or \\underbrace that it may start with."""
    assert side.relation
    if not side.tokens:
        return side.relation.start, side.relation.end
    start, end = min(t.start for t in side.tokens), max(t.end for t in side.tokens)
    lead = text[max(side.relation.end, text.rfind("\n", 0, start) + 1) : start]
    return start - len(lead.lstrip(" \t&")) * ("}" not in lead), end


def _towards(sides: list[Side]) -> tuple[Var, Term] | None:
    """The variable and the point, of a statement such as K → ∞."""
    if len(sides) == 2 and _relation(sides[1]) == r"\to" and len(sides[1].tokens) <= 2:
        with suppress(Unread, Opaque):
            name, point = (Parser([], Reading()).bound(side.tokens) for side in sides)
            return (name, point) if isinstance(name, Var) else None
    return None


def _conditioned_values(head: Side) -> Iterator[list[Side]]:
    """y = 0, from a head such as E(θ | Y = 0): a formula below it may have that value put in."""
    texts = [token.text for token in head.tokens]
    for item in split_commas(head.tokens[texts.index("|") + 1 : -1]) if "|" in texts else ():
        if len(item) > 2 and item[1].text == "=" and all(token.text.isdigit() for token in item[2:]):
            yield split_sides([item[0]._replace(text=item[0].text.lower()), *item[1:]])


def _varying(head: Side) -> tuple[Var, ...]:
    """The names before the bar in the head of a chain: k in p(z = k | …), or θ in p(θ | x)."""
    texts = [token.text for token in head.tokens]
    if "(" not in texts or texts[-1] != ")" or texts[0] in (r"\frac", r"\Gamma", "("):
        return ()
    inner = head.tokens[texts.index("(") + 1 : -1]
    event = inner[: next((n for n, token in enumerate(inner) if token.text in ("|", ";")), len(inner))]
    names = []
    for item in split_commas(event):
        with suppress(Unread, Opaque):
            name = Parser([], Reading({"pi": 1})).read(split_sides(item)[-1].tokens)
            labelled = isinstance(name, Var) and len(split_sides(item)) > 1 and name.index  # as in s = ω_i
            names += [plain(v) for v in (name.parts if labelled else [name]) if isinstance(v, Var)]
    return tuple(names)


def _earlier(chain: list[Side], place: int) -> tuple[Term, ...]:
    return tuple(filter(None, map(_parses, chain[max(0, place - 5) : place - 1][::-1])))


def _label(name: str) -> str:
    """A counterexample's n[1, 2] as the document writes it."""
    stem, _, index = name.removesuffix("]").rpartition("[") if name.endswith("]") else (name, "", "")
    return f"the size of {stem.strip('|')}" if stem[0] == "|" else as_typed(stem, index.split(", ") if index else [])
