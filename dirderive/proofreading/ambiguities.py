"""Notation that reads as algebra, but often means something else."""

import re
from itertools import pairwise

from dirderive.reading.documents.contents import Contents
from dirderive.reading.latex.chains import Side, split_sides
from dirderive.reading.latex.cleaning import COMPARISONS
from dirderive.reading.latex.tokens import joined

# Each pattern is sought in the two sides of a step, with a space between them.
_AMBIGUITIES = {
    r"(?<![@A-Z])[A-Z]{3,}[(\[]": "several capitals before a bracket may be the name of a function",
    r"\\sum_\{\w\\ne\w\}.* .*\\sum_\{\w[<>]\w\}": "its sums may run over pairs",
    r"^B\(\d+,\d+\) \d+$": "B(…) may be another function than the beta function",
    r"\de[-+]\d": "an e between digits may mark a power of ten",
    r"^\(-?\d+\) ": "a number in brackets may be the argument of a word before it",
    r"\\beta\((\w),(\w)\) -\\beta\(\2,\1\)": "β(…) may be another function than the beta function",
    r"\^\{-1\}.* e$": "e may be the unit of a group",
    r"1_\{\\\{": "the indicator of a set may follow from another one",
    r"(^| )0\d+( |$)": "its digits may be a code word",
    r"\\(var)?phi\(-|\\phi\(([^()]+)-([^()]+)\).* .*\\phi\(\3-\2\)": "φ may be an even function",
    r"^([A-Z])\1 ": "a doubled capital may be one name",
    r"\\binom\{\w+\}\{\d(\*\d){2,}\}": "it may have a multinomial coefficient",
    r"\d\.\d{3}\.\d": "its points may separate thousands",
    r"(\\mathcal|(?<![A-Za-z@]))[oO]\(": "an O(…) may be an order of growth",
    r"\([A-Z](\*[A-Z])+\)": "its capitals may be sets",
}
# These would be misread in every way, so a step with one of them is unread.
_UNREAD = {
    r"^([A-Za-z]{3,}(_\{\w+\})?) \1[-+]": "its letters may be one name, which is being updated",
    r"D_\{\w\}\^\{[^{}]+\}[(\[]": "a D with two scripts may be a derivative, which is not read",
    r"@[Tt]r\((\\bold)?I_\{\w[-+]\w\}": "the size of this identity matrix is not read",
}
_TWO_LINES = re.compile(r"[^\n&]*[\w})!] *\n\s*(?!\\(cdot|times|right|exp|prod|quad))[\\\w][^\n&]*")


def doubt_ambiguous_notation(chain: list[Side]) -> None:
    for left, right in pairwise(chain):
        step = f"{joined(left.tokens)} {joined(right.tokens)}"
        for pattern, doubt in _AMBIGUITIES.items():
            if re.search(pattern, step):
                right.doubt = doubt
        right.fault = right.fault or _why_it_is_unread(left, right, step)


def _why_it_is_unread(left: Side, right: Side, step: str) -> str:
    if _has_spaced_digits(left) or _has_spaced_digits(right):
        return "its digits stand apart, and may be several numbers"
    if _are_two_cases(left, right):
        return "it has another condition than the row before it, so they may be two cases"
    return next((fault for pattern, fault in _UNREAD.items() if re.search(pattern, step)), "")


def _has_spaced_digits(side: Side) -> bool:
    """As 1 2 3 has. One digit apart from the others is no group of thousands."""
    runs = zip(side.tokens, side.tokens[1:], side.tokens[2:], strict=False)
    return any(joined([a, b, c]).isdigit() and a.end < b.start and b.end < c.start for a, b, c in runs)


def _are_two_cases(left: Side, right: Side) -> bool:
    """Each side has a condition beside it, and the two are about the same thing."""
    own, other = _conditions(left), _conditions(right)
    return any(own[subject] != other[subject] for subject in own.keys() & other.keys())


def _conditions(side: Side) -> dict[str, str]:
    """Each comparison beside the side, by what it compares."""
    statements = (split_sides(remark) for remark in side.remarks)
    return {
        joined(subject.tokens): bound.sign + joined(bound.tokens)
        for subject, bound, *_ in (sides for sides in statements if len(sides) > 1)
        if bound.sign in COMPARISONS
    }


def doubt_equations_run_together(chain: list[Side], contents: Contents) -> None:
    """TeX ignores the end of a line. An author who types one equation on each line may not know that."""
    for side, following in pairwise(chain[1:]):
        assert side.relation and following.relation
        start, end = side.relation.end, following.relation.start
        if start < end and _TWO_LINES.fullmatch(contents.source_at(start).between(start, end)):
            side.doubt = following.doubt = "the end of a line may be meant to end an equation"
