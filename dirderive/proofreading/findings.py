"""A finding for each step of a document."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from dirderive.errors import Error, InputError
from dirderive.files import MOST_FILE_BYTES, read_file
from dirderive.proofreading.document import Document
from dirderive.proofreading.excuses import typed
from dirderive.proofreading.readings import best_outcome
from dirderive.proofreading.report import Finding, Report
from dirderive.proofreading.sides import tends_to
from dirderive.reading.latex.chains import STEPS, Side
from dirderive.reading.latex.cursor import Opaque
from dirderive.reading.latex.names import as_typed
from dirderive.reading.latex.regions import read_texts
from dirderive.reading.latex.tokens import Unread
from dirderive.reading.problem import Assumptions

MOST_STEPS = 20_000

_ROUGH = (r"\approx", r"\simeq", r"\cong")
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
    document = Document(name, read_texts(content, name), [assume] if isinstance(assume, str) else list(assume or ()))
    steps = [
        (chain, n) for _, chain in document.chains for n in range(1, len(chain)) if chain[n].sign in (*STEPS, *_ROUGH)
    ]
    if len(steps) > MOST_STEPS:
        raise InputError(f"{name} has more than {MOST_STEPS:,} steps")
    findings = list(document.unread)
    for done, (chain, place) in enumerate(steps):
        if progress:
            progress(done, len(steps))
        findings += filter(None, [_finding(document, chain, place)])
    return Report(tuple(sorted(findings, key=lambda finding: (finding.cell or 0, finding.line, finding.column))))


def _finding(document: Document, chain: list[Side], place: int) -> Finding | None:
    """None for a mere mention, such as k = 1 in a sentence or K → ∞."""
    left, right = chain[place - 1 : place + 1]
    if tends_to([left, right]) or not left.tokens:
        return None
    part = document.part_of(right)
    found = partial(part.finding, *_extent(part.text.visible, right))
    try:
        outcome = best_outcome(document, chain, place) if right.sign in STEPS else None
    except Opaque as error:
        return found("skipped", f"{error} has no formula to check")
    except (Error, ZeroDivisionError) as error:
        return found("unknown", getattr(error, "message", "it divides by zero"))
    except Unread as error:
        return replace(found("unknown", str(error)), unread=True)
    if outcome is None:
        kind = "a definition" if right.sign in STEPS else "an approximation"
        return None if document.is_inline(chain) else found("skipped", kind)
    verdict, used, should_be = outcome
    if example := verdict.counterexample:
        example = replace(example, point={_label(name): value for name, value in example.items()})
        if right.sign == r"\propto":
            example = replace(example, sides=("the ratio of the sides", "at the primed values it"))
    return replace(
        found(verdict.status, verdict.reason or _FAULTS[STEPS[right.sign]]),
        counterexample=example,
        should_be=typed(should_be) if should_be else None,
        used=tuple(given.text for given in used),
    )


def _extent(text: str, side: Side) -> tuple[int, int]:
    """Where a side was typed, with the \\left or \\underbrace that it may start with."""
    assert side.relation
    if not side.tokens:
        return side.relation.start, side.relation.end
    start, end = min(t.start for t in side.tokens), max(t.end for t in side.tokens)
    lead = text[max(side.relation.end, text.rfind("\n", 0, start) + 1) : start]
    return start - len(lead.lstrip(" \t&")) * ("}" not in lead), end


def _label(name: str) -> str:
    """A counterexample's n[1, 2] as the document writes it."""
    stem, _, index = name.removesuffix("]").rpartition("[") if name.endswith("]") else (name, "", "")
    return f"the size of {stem.strip('|')}" if stem[0] == "|" else as_typed(stem, index.split(", ") if index else [])
