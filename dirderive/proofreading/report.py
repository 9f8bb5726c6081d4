"""What `check` found, for a terminal, a program or a notebook."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from dirderive.checking.verdict import Counterexample, Verdict
from dirderive.rendering.alignment import columns

KINDS = ("holds", "wrong", "conditional", "unknown", "unread", "skipped")
DECIDED = KINDS[:3]
_COLOURS = {"holds": 32, "wrong": 31, "conditional": 36, "unknown": 33, "unread": 33, "skipped": 2}
_SHOWN_WIDTH = 110


@dataclass(frozen=True)
class Finding:
    """One step. `line` and `column` are where its right side starts; in a notebook, within `cell`."""

    file: str
    line: int
    column: int
    status: str  # a verdict's, or "skipped"
    reason: str
    text: str  # the right side, as typed
    source_line: str
    cell: int | None = None
    unread: bool = False
    counterexample: Counterexample | None = None
    should_be: str | None = None
    used: tuple[str, ...] = ()
    ambiguous: bool = False  # it holds, but not on its likeliest reading
    excuse: str | None = None
    conditional: bool = False  # it holds if what the reason names is true

    @property
    def kind(self) -> str:
        if self.unread:
            return "unread"
        if self.conditional:
            return "conditional"
        return {"proved": "holds", "checked": "holds", "refuted": "wrong"}.get(self.status, self.status)

    @property
    def place(self) -> str:
        return f"{self.file}{f':cell {self.cell}' if self.cell else ''}:{self.line}:{self.column}"

    def record(self) -> dict[str, Any]:
        fields = ("file", "cell", "line", "column", "status", "kind", "reason", "text", "should_be", "used", "excuse")
        example = Verdict("refuted", counterexample=self.counterexample).record()["counterexample"]
        return {**{name: getattr(self, name) for name in fields}, "counterexample": example}

    def notes(self) -> list[str]:
        notes = [str(self.counterexample)] if self.counterexample else []
        if self.should_be and self.kind == "wrong":
            notes.append(f"the right side should be: {self.should_be}")
        elif self.should_be:
            notes.append(f"it would hold with the right side {self.should_be}")
        if self.used:
            notes.append(f"using: {'; '.join(self.used)}")
        return notes

    def underlined(self) -> tuple[str, str, str]:
        """The line around the right side: before it, the side itself, and after it."""
        line = "".join(c if c.isprintable() else " " for c in self.source_line)
        start = self.column - 1
        end = start + min(len(self.text.partition("\n")[0]), _SHOWN_WIDTH)
        return line[max(0, start - 40) : start].lstrip(), line[start:end], line[end : end + 20]


@dataclass(frozen=True)
class Report:
    """`steps` are in the order of the text. `errors` are the files that could not be read.

    `notes` tell of what was passed over, such as a file in which no step was found.

    >>> import dirderive as dd
    >>> print(dd.check("$$(n + 1)! = (n + 1) n!$$"))
    1 step: 1 hold, 0 wrong, 0 unknown, 0 unread, 0 skipped
    """

    steps: tuple[Finding, ...]
    errors: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @staticmethod
    def joined(reports: Sequence["Report"]) -> "Report":
        """One report of all the `reports`.

        >>> import dirderive as dd
        >>> dd.Report.joined([dd.check("$$(n + 1)! = (n + 1) n!$$")] * 2).counts["holds"]
        2
        """
        return Report(
            tuple(step for report in reports for step in report.steps),
            tuple(error for report in reports for error in report.errors),
            tuple(note for report in reports for note in report.notes),
        )

    @property
    def is_decided(self) -> bool:
        """Whether some step was decided, and none is unknown or unread.

        >>> import dirderive as dd
        >>> dd.check("$$(n + 1)! = (n + 1) n!$$").is_decided
        True
        """
        kinds = {step.kind for step in self.steps} - {"skipped"}
        return bool(kinds) and kinds <= set(DECIDED)

    @property
    def counts(self) -> dict[str, int]:
        """The number of steps of each kind.

        >>> import dirderive as dd
        >>> dd.check("$$(n + 1)! = (n + 2) n!$$").counts["wrong"]
        1
        """
        found = Counter(step.kind for step in self.steps)
        return {kind: found[kind] for kind in KINDS}

    @property
    def first_wrong(self) -> Finding | None:
        """The first step that is wrong, if any is.

        >>> import dirderive as dd
        >>> dd.check("$$(n + 1)! = (n + 2) n!$$").first_wrong.text
        '(n + 2) n!'
        """
        return next((step for step in self.steps if step.status == "refuted"), None)

    @property
    def summary(self) -> str:
        """The counts, as the last line of the report has them.

        >>> import dirderive as dd
        >>> dd.check("$$(n + 1)! = (n + 2) n!$$").summary
        '1 step: 0 hold, 1 wrong, 0 unknown, 0 unread, 0 skipped'
        """
        shown = {kind: count for kind, count in self.counts.items() if count or kind != "conditional"}
        counts = ", ".join(f"{count} {'hold' if kind == 'holds' else kind}" for kind, count in shown.items())
        return f"{len(self.steps)} {'step' if len(self.steps) == 1 else 'steps'}: {counts}"

    def record(self) -> dict[str, Any]:
        """The report as data that JSON can hold.

        >>> import dirderive as dd
        >>> dd.check("$$(n + 1)! = (n + 1) n!$$").record()["steps"][0]["kind"]
        'holds'
        """
        return {
            "version": 1,
            "steps": [step.record() for step in self.steps],
            "summary": self.counts,
            "errors": self.errors,
            "notes": self.notes,
        }

    def _notable(self, everything: bool) -> list[Finding]:
        quiet = ("holds", "skipped")
        return [step for step in self.steps if everything or step.kind not in quiet or step.used or step.ambiguous]

    def text(self, colour: bool = False, everything: bool = False) -> str:
        """The report for a terminal, in `colour` if asked. With `everything`, it lists every step.

        >>> import dirderive as dd
        >>> dd.check("$$(n + 1)! = (n + 1) n!$$").text(everything=True).split(": ")[1]
        'holds'
        """

        def paint(words: str, kind: str) -> str:
            return f"\x1b[{_COLOURS[kind]}m{words}\x1b[0m" if colour else words

        lines = []
        for step in self._notable(everything):
            lines.append(f"{step.place}: {paint(step.kind, step.kind)}: {step.reason}")
            if step.kind not in ("holds", "skipped"):
                before, side, after = step.underlined()
                lines += [
                    f"    {before}{side}{after}",
                    " " * (4 + columns(before)) + paint("^" * max(1, columns(side)), step.kind),
                ]
            lines += [f"    {note}" for note in step.notes()]
        return "\n".join([*lines, *self.errors, *self.notes, self.summary])

    def __str__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        items = []
        for step in self._notable(False):
            before, side, after = map(escape, step.underlined())
            notes = "".join(f"\n{escape(note)}" for note in step.notes())
            items.append(
                f"<b>{escape(step.place)}: {step.kind}</b>: {escape(step.reason)}\n{before}<u>{side}</u>{after}{notes}"
            )
        items += map(escape, (*self.errors, *self.notes))
        # In a pre element, the page's own MathJax leaves the user's LaTeX as text.
        blocks = "".join(f'<pre style="white-space: pre-wrap">{item}</pre>' for item in items)
        return f"{blocks}<p>{self.summary}</p>"
