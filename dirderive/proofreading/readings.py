"""The outcome of a typed step over all the ways to read it."""

import re
from functools import partial
from itertools import islice, pairwise

from dirderive.checking.verdict import Verdict
from dirderive.kernel.chain import EQUAL, PROPORTIONAL, TENDS
from dirderive.proofreading.document import Document
from dirderive.proofreading.excuses import NEW_NAME
from dirderive.proofreading.judging import Outcome, TypedStep, judge
from dirderive.proofreading.sides import likeliest, parameters, tends_to, varying
from dirderive.reading.latex.chains import STEPS, Side, split_sides
from dirderive.reading.latex.cursor import Opaque, Reading, readings, top_level
from dirderive.reading.latex.names import GREEK
from dirderive.reading.latex.parser import Parser
from dirderive.reading.latex.tokens import Token, Unread
from dirderive.terms.build import variables
from dirderive.terms.nodes import Term, Var

_MOST_READINGS = 16


def best_outcome(document: Document, chain: list[Side], place: int) -> Outcome | None:
    """None for a definition. Raises `Unread` or `Opaque` if the likeliest reading does."""
    sides = chain[place - 1 : place + 1]
    doubts = [side.doubt for side in sides]
    remarks = [split_sides(remark) for remark in sides[1].remarks]
    if any(
        tends_to(b) and (len(a) == 1 or tends_to(a)) and isinstance(likeliest(a[0]), Var) for a, b in pairwise(remarks)
    ):
        doubts.append("several names may tend to a limit at once")
    head = [token.text for token in top_level(sides[0].tokens)]
    if place == 1 and head[1:] == ["("] and head[0][1:] in GREEK and all(t.text != head[0] for t in sides[1].tokens):
        doubts.append(f"{head[0]}(…) may be a function")
    towards = next(filter(None, map(tends_to, remarks)), None)
    outcomes, seen = [], set()
    for (left, right), reading in islice(readings(partial(_parse, sides, place == 1)), _MOST_READINGS + 1):
        if (left, right) in seen:
            continue
        seen.add((left, right))
        step = _typed_step(document, chain, place, left, right, towards)
        if _is_definition(step):
            return None
        outcome = judge(step, document.context)
        if outcome.verdict.status in ("proved", "checked"):
            return outcome
        doubt = next(
            filter(None, (*reading.doubts, *doubts)), "it has many other readings" * (len(seen) > _MOST_READINGS)
        )
        if outcome.verdict.status == "refuted" and doubt:
            outcome = Outcome(Verdict("unknown", f"it fails as it was read, but {doubt}"))
        outcomes.append(outcome)
    # A reading under which a side has no value at all is not one that the author meant.
    meant = [o for o in outcomes if not o.verdict.reason.startswith("the sides have no value")] or outcomes
    # Nor is one that makes a new name of what the likeliest reading takes for π, e or a label.
    meant = [o for o in meant if o is meant[0] or NEW_NAME not in o.verdict.reason]
    return next((outcome for outcome in meant if outcome.verdict.status != "refuted"), meant[0])


def _typed_step(
    document: Document, chain: list[Side], place: int, left: Term, right: Term, towards: tuple[Var, Term] | None
) -> TypedStep:
    side = chain[place]
    assert side.relation
    relation = STEPS[side.sign]
    if relation == EQUAL and towards and towards[0].key in left.free - right.free:
        relation = TENDS  # as in "… = n/N  (K → ∞)"
    unbounded = any(key[0] == "|" for key in left.free | right.free)
    return TypedStep(
        left,
        relation,
        right,
        document.part_of(side).position(side.relation.start),
        varying=varying(chain[0]) if relation == PROPORTIONAL else (),
        parameters=parameters(chain[0]) if relation == PROPORTIONAL else (),
        towards=towards,
        opening=place == 1 or chain[place - 1].sign not in STEPS,
        alone=len(chain) == 2,
        earlier=tuple(filter(None, map(likeliest, chain[max(0, place - 5) : place - 1][::-1]))) if unbounded else (),
        neighbours=partial(document.neighbours, chain),
    )


def _parse(sides: list[Side], opening: bool, reading: Reading) -> list[Term]:
    terms, errors = [], []
    for side in sides:
        try:
            terms.append(Parser([], reading).read(_unnumbered(side.tokens, reading)))
        except (Unread, Opaque) as error:
            errors.append(_probability_in(side.tokens) or error)
    if errors and opening and len(terms) == 1 and isinstance(terms[0], Var) and likeliest(sides[0]):
        return [terms[0], terms[0]]  # a definition, whatever its right side is
    if errors:
        raise min(errors, key=lambda error: isinstance(error, Unread))
    return terms


def _unnumbered(tokens: list[Token], reading: Reading) -> list[Token]:
    """A (3) at the end of a side, after spaces or dots, may be the equation's number."""
    start = max((place for place, token in enumerate(tokens) if token.text == "("), default=0)
    number = "".join(token.text for token in tokens[start:])
    if not start or not re.fullmatch(r"\(\d+(\.\d+)*\)", number) or tokens[-1].start != tokens[-2].end:
        return tokens
    end = max((place + 1 for place in range(start) if tokens[place].text != r"\dots"), default=0)
    last = tokens[end - 1]
    complete = last.text in (")", "]", "}", "!") or last.text.isalnum() or last.text[1:] in GREEK
    apart = tokens[start].start - last.end > 1
    return tokens[:end] if end and complete and apart and not reading.choose(("number", last)) else tokens


def _probability_in(tokens: list[Token]) -> Opaque | None:
    """A side with p(…) or E[…] in it has nothing to check, whether or not the rest can be read."""
    called = (a.text.lstrip("@") for a, b in pairwise(tokens) if b.text in ("(", "["))
    return next((Opaque(f"{name}(…)") for name in called if name in ("p", "P", "E")), None)


def _is_definition(step: TypedStep) -> bool:
    left, right = step.sides
    if step.relation == TENDS or (not step.opening and left in variables(right)):
        return False
    if isinstance(left, Var) or not step.alone:
        return isinstance(left, Var)
    if isinstance(right, Var):
        # α₀ may name a sum over α, but n_j is no new name beside n_k.
        siblings = [v for v in variables(left) if (v.key, len(v.index)) == (right.key, len(right.index))]
        return not siblings or (right not in siblings and not any(i.free for i in right.index))
    return (
        left.head == "sum"
        and isinstance(left.parts[2], Var)
        and "sum" not in right.heads
        and not right.free & left.free
    )
