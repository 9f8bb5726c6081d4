"""A script as a page of headings, paragraphs and displays, which each format then writes out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from dirderive.kernel.chain import AT_LEAST, EQUAL, PROPORTIONAL, TENDS, UP_TO_A_CONSTANT, Chain, Detail, Step
from dirderive.kernel.prose import LEGEND, Message, say
from dirderive.kernel.script import Aside, Block, Definition, Heading, Part, Remark, Script, Summary
from dirderive.model.graph import Model
from dirderive.model.variable import Variable
from dirderive.reading.identities import cited_by
from dirderive.rendering.boxes import RELATIONS, Box
from dirderive.rendering.notation import Notation
from dirderive.rendering.products import product_of
from dirderive.rendering.prose import Prose, Writer, catalogue
from dirderive.rendering.statements import StatementPrinter
from dirderive.terms.build import subterms
from dirderive.terms.nodes import ONE, ZERO, Big, Call, Integral, Loop, Mul, Term, Var, summands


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
    print: StatementPrinter  # a part of a page has its own names
    ranges: bool = False  # the reasons are a model's ranges, which belong close to their lines


class Title(NamedTuple):
    level: int
    words: Prose


class Paragraph(NamedTuple):
    words: Prose


Element = Title | Paragraph | Display


class Page:
    def __init__(
        self,
        script: Script,
        options: Options,
        verdict: Message | None,
        excerpt: Sequence[Block] | None = None,
        whole: "Page | None" = None,
    ) -> None:
        """With an `excerpt`, the page has those blocks in place of the script's own, and no title.

        `whole` is the page that this one is a part of.
        """
        self.options = options
        self.print = StatementPrinter(Notation(script, options.names, is_part=whole is not None))
        self.write = Writer(self.print, options.lang)
        self.elements: list[Element] = []
        self.caveats: list[Prose] = []  # the sentences that say where and how far the formulas hold
        self._explained: set[str] = whole._explained if whole else set()
        if (title := script.title) and excerpt is None:
            self.elements.append(Title(1, [self.write.title(title)] if isinstance(title, str) else self.write(title)))
        if script.stated:
            self._caveat(say("stated", conditions=script.stated))
        blocks = script.blocks if excerpt is None else excerpt
        for is_definition, run in groupby(blocks, lambda block: isinstance(block, Definition)):
            if is_definition:
                self._show([self._definition(block) for block in run if isinstance(block, Definition)])
            else:
                for block in run:
                    self._block(block)
        if script.assumed:
            self._caveat(say("assumed", conditions=script.assumed))
        if verdict:
            self._caveat(verdict)

    def _say(self, message: Message) -> Prose:
        words = self.write(message)
        self._explain_new_notation()
        self.elements.append(Paragraph(words))
        return words

    def _caveat(self, message: Message) -> None:
        self.caveats.append(self._say(message))

    def _explain_new_notation(self) -> None:
        new = [key for key in self.print.met if key not in self._explained and f"legend-{key}" in catalogue()]
        self._explained.update(new)
        if new:
            sentences = [self.write(say(f"legend-{key}", identity=LEGEND.get(key))) for key in new]
            gap = " " if self.options.lang == "en" else ""
            self.elements.append(Paragraph([part for sentence in sentences for part in (*sentence, gap)][:-1]))

    def _show(self, rows: list[Row], ranges: bool = False) -> None:
        """Add a display, after explaining any notation that it is the first to use."""
        for term in (term for row in rows for term in (row.left, row.right) if isinstance(term, Term)):
            self.print(term)
        self._explain_new_notation()
        last = self.elements[-1] if self.elements else None
        if (
            isinstance(last, Display)
            and last.print is self.print
            and len(rows) == 1
            and all(row.left for row in (*last.rows, *rows))
        ):
            last.rows.extend(rows)  # a run of one-line equations is one display
        else:
            self.elements.append(Display(rows, self.print, ranges))

    def _block(self, block: Block) -> None:
        if isinstance(block, Heading):
            self.elements.append(Title(2, self.write(block.words)))
        elif isinstance(block, Message):
            self._say(block)
        elif isinstance(block, Remark):
            self._say(block.words)
        elif isinstance(block, Model):
            self._show([self._statement(line, block) for line in _typed(block)], ranges=True)
        elif isinstance(block, Part):
            self.elements += Page(block.script, self.options, None, whole=self).elements
        elif isinstance(block, Summary):
            self._show([Row(chain.head, block.relation, chain.term, self.write(words)) for chain, words in block.rows])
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
        above = chain.head
        hidden: list[tuple[Term, Step]] = []
        if not chain.steps:
            yield Row(None, "", chain.head, [])
        for before, step, following in zip(chain.lines, chain.steps, [*chain.steps[1:], None], strict=False):
            hidden.append((before, step))
            relations = {one.relation for _, one in hidden}
            # No one sign says "is proportional to something that tends to".
            ends_run = following is None or (following.relation == TENDS and PROPORTIONAL in relations)
            if ends_run or step.relation == TENDS or (detail is not None and step.detail <= detail):
                marked = _changed(step.term, above) if self.options.highlight else frozenset()
                reason = self.reason(hidden, detail) if detail is not None else []
                relation = max(relations, key=(EQUAL, UP_TO_A_CONSTANT, AT_LEAST, PROPORTIONAL, TENDS).index)
                if relation == UP_TO_A_CONSTANT:
                    yield Row(left, EQUAL, step.term + Call("constant"), reason, marked)
                else:
                    yield Row(left, relation, step.term, reason, marked)
                left, above, hidden = None, step.term, []

    def reason(self, steps: Sequence[tuple[Term, Step]], detail: Detail) -> Prose:
        """Why a line holds, from the steps that it stands for, each with the line before it."""
        if detail == Detail.BRIEF:
            main = {step.reason.key: (before, step) for before, step in steps if step.detail < Detail.FULL}
            return self.write.listed([self._words(*pair) for pair in list(main.values())[-3:]], "clause")
        before, step = steps[-1]
        parts = [self._words(before, step)]
        parts += [self.write(say("equivalent", left=f, right=g)) for f, g in step.equivalents()]
        if detail == Detail.FULL and "{identity}" not in self.write.word(step.reason.key):
            parts += [[self.write.identity(identity)] for identity in cited_by(step, before)]
        return self.write.listed(parts, "clause")

    def _words(self, before: Term, step: Step) -> Prose:
        return self.write(say(step.reason.key, **step.reason.values, identity=cited_by(step, before)))

    def _statement(self, line: Variable, model: Model) -> Row:
        ranges: list[Prose] = [
            [self.print(lp.index) + RELATIONS["="] + self.print.listing(lp.index, lp)] for lp in line.loops
        ]
        if line.guard:
            ranges.append(self.write(say("guard", conditions=line.guard)))
        if line.when:
            ranges = [self.write(say("branch", conditions=line.when)), *(ranges if line.is_leading else [])]
        if line.name in model.declared_observed and line.is_leading:
            ranges.append(self.write(say("observed")))
        if line.is_constraint:
            return Row(line.entry, "=", line.arguments[0], self.write.listed(ranges, "clause"))
        name = model.value_names.get(line.name)
        values = Loop(Var("#"), line.low or ONE, line.high or ONE)
        if line.is_given or name:
            listed = self.print.listing(Var(name, (values.index,)) if name else values.index, values)
            ranges.insert(0, self.write(say("given-data") if line.is_given else say("values-are", values=listed)))
        if line.is_given:
            braces = Box(rf"\{{{listed.tex}\}}", f"{{{listed.text}}}", listed.width + 1)
            return Row(line.entry, "∈", braces, self.write.listed(ranges, "clause"))
        return Row(Call("row", line.entry), "∼", line.distribution.term, self.write.listed(ranges, "clause"))


def _typed(model: Model) -> list[Variable]:
    """The statements, without the constraints on continuous branches, which go without saying."""
    drawn = {(line.place, line.when) for line in model.statements if not line.is_constraint}
    possible = (line for line in model.statements if ZERO not in line.when)
    return [line for line in possible if not (line.is_constraint and (line.place, line.when) in drawn)]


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
