"""The verdict on one typed step. It is refuted only when no reading and no stated definition saves it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from dirderive.checking.formulas import try_claim
from dirderive.checking.lines import Claim, tends
from dirderive.checking.verdict import Verdict
from dirderive.errors import Error, Unsupported
from dirderive.kernel.chain import EQUAL, PROPORTIONAL, TENDS, Chain
from dirderive.proofreading.context import Context, Given, Position, distance
from dirderive.proofreading.domain import natural_problem, open_sizes, share_sizes
from dirderive.proofreading.excuses import excuse, typed
from dirderive.reading.problem import Problem
from dirderive.rules.cost import cost
from dirderive.strategies.limit import approach, take_limit
from dirderive.strategies.simplify import joins, simplify
from dirderive.terms.build import subterms, variables
from dirderive.terms.nodes import INFINITY, ZERO, Big, Template, Term, Var, substitute

_POINTS, _MOST_TRIES, _LARGEST_FOR_RULES = 16, 12, 1500
_NEARBY = (0, 600)  # cells and characters; a value such as K = 1 from further off belongs to some example


class Outcome(NamedTuple):
    verdict: Verdict
    used: tuple[Given, ...] = ()
    should_be: Term | None = None


@dataclass(frozen=True)
class TypedStep:
    left: Term
    relation: str
    right: Term
    position: Position
    varying: tuple[Var, ...] = ()  # what the chain's head is a probability of
    parameters: tuple[Var, ...] = ()  # what it is a likelihood of
    towards: tuple[Var, Term] | None = None
    opening: bool = False  # the first step of its chain
    alone: bool = False  # the only step of its chain, so perhaps an equation and no identity
    earlier: tuple[Term, ...] = ()  # the sides before it
    neighbours: Callable[[], Sequence[tuple[Term, Term]]] = tuple  # the equations around its chain

    @property
    def sides(self) -> tuple[Term, Term]:
        return self.left, self.right


def _problem(step: TypedStep, givens: Sequence[Given]) -> Problem:
    sides: Sequence[Term] = step.sides
    for given in [*givens] * min(len(givens), 3):  # a definition may use another
        sides = [given.applied(side) for side in sides]
    names = frozenset().union(*(side.free for side in sides))
    conditions = [g.body for g in givens if g.name is None and {*g.body.free, *(k + "[]" for k in g.body.free)} & names]
    left, right, *conditions = share_sizes([*sides, *conditions], step.earlier)
    return natural_problem([left, right], conditions)


def _copy(term: Term, varying: Sequence[Var]) -> Term:
    """The term at another value of what varies."""
    arrays = {
        v.key: Template(p := tuple(Var(f"#{n}") for n in range(len(v.index))), Var(v.name + "'", p)) for v in varying
    }
    return substitute(term, {}, arrays)


def _limit_of(term: Term, variable: Term, point: Term, problem: Problem) -> Term:
    if not isinstance(variable, Var) or cost(term) > _LARGEST_FOR_RULES:
        raise Unsupported("the formula is too large to take its limit")
    return take_limit(Chain(term, problem.facts), approach(variable, point, problem.facts)).term


def _without_limits(term: Term, problem: Problem) -> Term:
    if "limit" not in term.heads:
        return term
    parts = [_without_limits(part, problem) for part in term.parts]
    return _limit_of(parts[0], parts[1], parts[2], problem) if term.head == "limit" else term.rebuilt(parts)


def _test(step: TypedStep, givens: Sequence[Given], points: int = _POINTS) -> Verdict:
    """The numbers' verdict on the step, with these things given."""
    try:
        problem = _problem(step, givens)
        left, right = problem.terms
        towards = step.towards if step.relation == TENDS else None
        if left.head == "limit" and step.relation == EQUAL and "limit" not in right.heads | left.parts[0].heads:
            left, towards = left.parts[0], (Var(repr(left.parts[1])), left.parts[2])
        left, right = (_without_limits(side, problem) for side in (left, right))
        if towards and towards[0].name in right.free:
            return Verdict("unknown", f"{typed(towards[0])} is still on the right side of its limit")
        if towards:
            way = approach(*towards, problem.facts)
            if any(way.variable.name in size.free for size in _lengths(left)):
                left = simplify(Chain(left, problem.facts)).term  # 10¹⁰ factors can't be multiplied out
            claim = tends(left, right, way._replace(sides=way.sides[:1]), problem.conditions)
            return try_claim(claim, problem.conditions, problem.definitions, min(points, 4))
        if step.relation == PROPORTIONAL:
            varying = [
                v
                for v in {v.key: v for s in (left, right) for v in variables(s) if v.key in s.free}.values()
                if any(v.name == name.name and (v.index or not name.index) for name in step.varying) or not step.varying
            ]
            crossed = (left / right, _copy(left / right, varying))
            problem = _problem(replace(step, left=crossed[0], right=crossed[1]), [g for g in givens if g.name is None])
            left, right = problem.terms
        verdict = try_claim(Claim(left, EQUAL, right), problem.conditions, problem.definitions, points)
        simple = (
            points == _POINTS and not (left.heads | right.heads) & {"integral", "oo"} and cost(left) + cost(right) < 400
        )
        if (
            verdict.status == "checked"
            and simple
            and step.relation == EQUAL
            and joins(Chain(left, problem.facts), right)
        ):
            return replace(verdict, status="proved", reason=f"the rules join both sides, and {verdict.reason}")
        return verdict
    except (Error, ZeroDivisionError) as error:
        return Verdict("unknown", getattr(error, "message", "it divides by zero"))


def _relevant(step: TypedStep, context: Context) -> list[Given]:
    """The document's statements about the step's names, and about the names that those bring in."""
    names = step.left.free | step.right.free
    one_sided = step.left.free ^ step.right.free
    found = []
    for given in context.near(names, step.position):
        name = given.name
        if given.position == step.position or (name and not any(map(given.touches, step.sides))):
            continue
        # α = 1 in some example says nothing of a step that keeps α.
        numeric = name is not None and not given.body.free and name.key not in one_sided and not name.index
        index = name is not None and not name.index and any(name in v.index for s in step.sides for v in variables(s))
        # N = Σ n_k, over K labels, is held fixed as K grows.
        growing = step.towards and any(step.towards[0].key in size.free for size in _lengths(given.body))
        found += [given] * (not numeric and not index and not growing)
    found.sort(key=lambda given: not (given.name and given.name.key in one_sided))
    further = frozenset().union(*(given.body.free for given in found if given.name)) - names
    return found + [g for g in context.near(further, step.position) if g.name and g.body.free and g not in found]


def _lengths(term: Term) -> Iterator[Term]:
    return (node.loop.high for node in subterms(term) if isinstance(node, Big))


def _selections(givens: list[Given]) -> Iterator[list[Given]]:
    """Each statement alone; then the nearest for each name together; then those without one."""
    nearest = list({given.name or given.body: given for given in reversed(givens)}.values())[::-1]
    yield from ([given] for given in givens[:5])
    if len(nearest) > 1:
        yield [given for given in nearest if given.name]
        yield nearest
        yield from ([other for other in nearest if other is not given] for given in nearest[:4] if len(nearest) > 2)


def _holds(verdict: Verdict) -> bool:
    return verdict.status in ("proved", "checked")


def _saves(step: TypedStep, givens: Sequence[Given]) -> bool:
    """Whether the step holds with these things given, and not just because they make both sides 0."""
    if not _holds(_test(step, givens, 4)):
        return False
    return step.right == ZERO or not _holds(_test(TypedStep(step.right, EQUAL, ZERO, step.position), givens, 8))


def judge(step: TypedStep, context: Context) -> Outcome:
    """One reading of a step."""
    names = step.left.free | step.right.free
    required = context.required
    if step.relation == TENDS and step.towards is None:
        return _guess_limit(step, context)
    verdict = _test(step, required)
    used = tuple(
        g for g in required if (g.name.free if g.name else {*g.body.free, *(k + "[]" for k in g.body.free)}) & names
    )
    if _holds(verdict):
        return Outcome(verdict, used)
    givens = _relevant(step, context)
    for chosen in islice(_selections(givens), _MOST_TRIES):
        if _saves(step, [*required, *chosen]) and _holds(found := _test(step, [*required, *chosen])):
            needed = [
                g
                for g in chosen
                if len(chosen) == 1 or not _holds(_test(step, [*required, *(o for o in chosen if o is not g)], 4))
            ]
            for given in needed or chosen:
                if (
                    given.name
                    and not given.body.free
                    and distance(given.position, step.position) > _NEARBY
                    and step.right.free
                ):
                    return Outcome(
                        Verdict("unknown", f"it holds only at {given.text}, which is stated far from here"), used
                    )
            return Outcome(found, (*used, *(needed or chosen)))
    definitions = list({g.name: g for g in reversed(givens) if g.name}.values())
    stated = [*required, *definitions]
    for guess in _size_guesses(step, stated):
        if _holds(found := _test(step, [*required, guess])) or _holds(found := _test(step, [*stated, guess])):
            return Outcome(found, (*used, guess))
    if verdict.status != "refuted":
        return Outcome(verdict, used)
    linking = [g for g in definitions if g.name and g.name.key in step.left.free ^ step.right.free and g.body.free]
    if linking and (verdict := _test(step, [*required, *linking])).status != "refuted":
        return Outcome(verdict, (*used, *linking))
    why = excuse(
        step,
        _problem(step, [*required, *linking]).terms,
        stated,
        context,
        lambda s, g: _saves(s, [*required, *linking, *g]),
    )
    if why:
        return Outcome(Verdict("unknown", why), used)
    return Outcome(verdict, (*used, *linking), _correction(step, required))


def _size_guesses(step: TypedStep, givens: Sequence[Given]) -> Iterator[Given]:
    """A sum without bounds may run to any size that the step mentions."""
    try:
        terms = _problem(step, givens).terms
    except (Error, ZeroDivisionError):
        return
    subscripts = {i for term in terms for v in variables(term) for i in v.index}
    names = [
        v
        for v in {v: None for term in terms for v in variables(term) if v.key in term.free}
        if not v.index and v not in subscripts
    ]
    for size in open_sizes(terms)[:2]:
        for name in sorted((v for v in names if len(v.name) == 1), key=lambda v: v.name != size.name[1].upper())[:4]:
            yield Given(size, name, f"{size.name.strip('|')} runs to {name}")


def _guess_limit(step: TypedStep, context: Context) -> Outcome:
    gone = sorted(key for key in step.left.free - step.right.free if not key.endswith("]"))
    stated = [key for key in gone if key in context.limits]
    for key in (stated or gone)[:3]:
        outcome = judge(replace(step, towards=(Var(key), INFINITY)), context)
        if _holds(outcome.verdict) or len(stated) == 1:
            return outcome._replace(used=(*outcome.used, Given(None, INFINITY, f"{key} → ∞")))
    return Outcome(Verdict("unknown", r"the arrow does not say what tends where; write \xrightarrow{K \to \infty}"))


def _correction(step: TypedStep, givens: Sequence[Given]) -> Term | None:
    """What the rules make of the left side."""
    problem = _problem(step, givens)
    left = problem.terms[0]
    if (
        step.relation == PROPORTIONAL
        or "integral" in left.heads
        or cost(left) > _LARGEST_FOR_RULES
        or open_sizes([left])
    ):
        return None
    try:
        left = (
            _limit_of(left, *step.towards, problem)
            if step.relation == TENDS and step.towards
            else _without_limits(left, problem)
        )
        result = simplify(Chain(left, problem.facts)).term
    except Error:
        return None
    return result if result != problem.terms[0] else None
