"""A script as a page of headings, paragraphs and displays, which each format then writes out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from dirderive.kernel.chain import Chain, Detail, Message, Step, say
from dirderive.kernel.rule import RULES
from dirderive.kernel.script import Aside, Block, Definition, Heading, Script, Summary
from dirderive.rendering.boxes import RELATIONS, Box
from dirderive.rendering.notation import Notation
from dirderive.rendering.products import product_of
from dirderive.rendering.prose import Prose, Writer
from dirderive.rendering.statements import StatementPrinter
from dirderive.terms.build import subterms
from dirderive.terms.model import Draw, Model, Prior, Statement
from dirderive.terms.nodes import ONE, Big, Call, Integral, Loop, Mul, Term, Var, summands


@dataclass(frozen=True)
class Options:
    lang: str = "en"
    detail: Detail = Detail.NORMAL
    highlight: bool = False
    names: Mapping[str, str] = field(default_factory=dict)


class Row(NamedTuple):
    """`left relation right`. `marked` are the parts of the right side to colour."""

    left: Term | None
    relation: str
    right: Term | Box
    reason: Prose
    marked: frozenset[Term] = frozenset()


class Display(NamedTuple):
    rows: list[Row]
    ranges: bool = False  # the reasons are a model's ranges, which belong close to their lines


class Title(NamedTuple):
    level: int
    words: Prose


class Paragraph(NamedTuple):
    words: Prose


Element = Title | Paragraph | Display


class Page:
    def __init__(self, script: Script, options: Options, verdict: Message | None) -> None:
        self.options = options
        self.print = StatementPrinter(Notation(script, options.names))
        self.write = Writer(self.print, options.lang)
        self.elements: list[Element] = []
        self._explained: set[str] = set()
        if title := script.title:
            self.elements.append(Title(1, [self.write.title(title)] if isinstance(title, str) else self.write(title)))
        if script.stated:
            self._say(say("stated", conditions=script.stated))
        for is_definition, blocks in groupby(script.blocks, lambda block: isinstance(block, Definition)):
            if is_definition:
                self._show([self._definition(block) for block in blocks if isinstance(block, Definition)])
            else:
                for block in blocks:
                    self._block(block)
        if script.assumed:
            self._say(say("assumed", conditions=script.assumed))
        if verdict:
            self._say(verdict)

    def _say(self, message: Message) -> None:
        self.elements.append(Paragraph(self.write(message)))

    def _show(self, rows: list[Row], ranges: bool = False) -> None:
        """Add a display, after explaining any notation that it is the first to use."""
        for term in (term for row in rows for term in (row.left, row.right) if isinstance(term, Term)):
            self.print(term)
        new = [key for key in self.print.met if key not in self._explained]
        self._explained.update(new)
        if new:
            sentences = [self.write(say(f"legend-{key}")) for key in new]
            gap = " " if self.options.lang == "en" else ""
            self.elements.append(Paragraph([part for sentence in sentences for part in (*sentence, gap)][:-1]))
        last = self.elements[-1] if self.elements else None
        if isinstance(last, Display) and len(rows) == 1 and all(row.left for row in (*last.rows, *rows)):
            last.rows.extend(rows)  # a run of one-line equations is one display
        else:
            self.elements.append(Display(rows, ranges))

    def _block(self, block: Block) -> None:
        if isinstance(block, Heading):
            self.elements.append(Title(2, self.write(block.words)))
        elif isinstance(block, Message):
            self._say(block)
        elif isinstance(block, Model):
            self._show([self._statement(line, block) for line in block.statements], ranges=True)
        elif isinstance(block, Summary):
            self._show([Row(head, block.relation, term, self.write(words)) for head, term, words in block.rows])
        elif isinstance(block, Aside):
            full = self.options.detail == Detail.FULL
            self._show(list(self._rows(block.chain, Detail.FULL if full else None)))
        elif isinstance(block, Chain):
            self._show(list(self._rows(block, self.options.detail)))

    def _definition(self, definition: Definition) -> Row:
        return Row(definition.name, "=", definition.body, self.write(definition.words) if definition.words else [])

    def _rows(self, chain: Chain, detail: Detail | None) -> Iterator[Row]:
        """The steps shown at this detail; with none, the result alone. Hidden steps lend their relation."""
        left: Term | None = chain.head
        before, hidden = chain.head, []
        if not chain.steps:
            yield Row(None, "", chain.head, [])
        for step in chain.steps:
            hidden.append(step)
            relations = {s.relation for s in hidden} - {"="}
            if step is chain.steps[-1] or step.relation == "→" or (detail is not None and step.detail <= detail):
                marked = _changed(step.term, before) if self.options.highlight else frozenset()
                reason = self.reason(hidden, detail) if detail is not None else []
                yield Row(left, max(relations, key="∝→".index, default="="), step.term, reason, marked)
                left, before, hidden = None, step.term, []

    def reason(self, steps: Sequence[Step], detail: Detail) -> Prose:
        """Why a line holds. A brief line gives the main reasons of all the steps that it stands for."""
        step = steps[-1]
        if detail == Detail.BRIEF:
            keys = {s.reason.key: s for s in steps if s.detail < Detail.FULL}
            return self.write.listed([self.write(s.reason) for s in list(keys.values())[-3:]], "clause")
        parts = [self.write(step.reason)]
        parts += [self.write(say("equivalent", left=f, right=g)) for f, g in step.equivalents()]
        if detail == Detail.FULL and step.rule in RULES and "$" not in self.write.word(step.reason.key):
            parts.append([self.write.identity(RULES[step.rule].identity)])
        return self.write.listed(parts, "clause")

    def _statement(self, line: Statement, model: Model) -> Row:
        ranges: list[Prose] = [
            [self.print(lp.index) + RELATIONS["="] + self.print.listing(lp.index, lp)] for lp in line.loops
        ]
        if isinstance(line, Prior):
            right = Call(line.family, *line.hyperparameters, *(line.label[::2] if line.label else ()))
            return Row(Call("row", line.entry), "∼", right, self.write.listed(ranges, "clause"))
        assert isinstance(line, Draw)
        values, name = Loop(Var("#"), line.low, line.high or ONE), model.value_names.get(line.name)
        listed = self.print.listing(Var(name, (values.index,)) if name else values.index, values)
        if line.family == "given":
            braces = Box(rf"\{{{listed.tex}\}}", f"{{{listed.text}}}", listed.width + 1)
            return Row(line.entry, "∈", braces, self.write.listed([self.write(say("given-data")), *ranges], "clause"))
        ranges = [self.write(say("values-are", values=listed))] * bool(name) + ranges
        return Row(line.entry, "∼", Call(line.family, line.source * line.exposure), self.write.listed(ranges, "clause"))


def _changed(term: Term, before: Term) -> frozenset[Term]:
    """The factors and summands of a line that the line above does not have."""
    old = {piece for node in subterms(before) for piece in (node, *_factors(node))}

    def visit(node: Term, top: bool) -> Iterable[Term]:
        if node in old or not node.free:
            return []
        if isinstance(node, Big | Integral):
            return visit(node.body, False)
        if node.head == "group" or (top and node.head == "add"):
            return [
                piece for part in (node.parts if node.head == "group" else summands(node)) for piece in visit(part, top)
            ]
        if isinstance(node, Mul):
            return [
                p for f in _factors(node) for p in ([f] if isinstance(f, Mul) and f not in old else visit(f, False))
            ]
        return [node]

    return frozenset(visit(term, True))


def _factors(term: Term) -> list[Term]:
    """Each factor as it is printed, above or below the line."""
    _, over, under, after = product_of(term) if isinstance(term, Mul) else (False, [], [], [])
    return [base**exponent for base, exponent in (*over, *under, *after)]
