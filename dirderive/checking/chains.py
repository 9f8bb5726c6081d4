"""The verdict on a whole derivation: every step of every chain."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from dirderive.checking.evaluate import Budget, Entries, World
from dirderive.checking.exact import Undecided, Undefined, Value, total
from dirderive.checking.formulas import try_claim
from dirderive.checking.functions import as_number, quotient
from dirderive.checking.general import general_form
from dirderive.checking.lines import Claim, Judge, Mismatch
from dirderive.checking.verdict import Counterexample, Verdict
from dirderive.checking.worlds import Worlds, chain_worlds
from dirderive.kernel.chain import TENDS, UNPROVED, Chain
from dirderive.kernel.script import Script
from dirderive.terms.build import is_indicator, subterms, ungroup
from dirderive.terms.nodes import ONE, Add, Term

_WORLDS, _WORLDS_FOR_A_LIMIT, _POINTS = 6, 4, 24
_TURNS = 15_000


def check_script(script: Script) -> Verdict:
    first, points, doubt = 0, 0, None
    for chain in script.chains:
        verdict = _of_model(script, chain) if script.model else _as_formulas(script, chain)
        if verdict.step is not None:
            step = chain.steps[verdict.step]
            reason = f"step {first + verdict.step + 1} ({step.rule})" + f": {verdict.reason}" * bool(verdict.reason)
            verdict = replace(verdict, step=first + verdict.step, reason=reason)
        if verdict.status == "refuted":
            return verdict
        doubt = verdict if doubt is None and verdict.status == "unknown" else doubt
        first, points = first + len(chain.steps), points + verdict.points
    if doubt is not None:
        return doubt
    if any(step.rule == UNPROVED for chain in script.chains for step in chain.steps):
        return Verdict("checked", "the numbers agree, though no rule gives the last step", points=points)
    reason = "each step follows by a rule, and the numbers agree" if first else "there is no step to check"
    return Verdict("proved", reason, points=points)


def _claims(chain: Chain) -> Iterator[tuple[int, Claim]]:
    """Each step as a claim, and each equivalence f ∼ g that it cites as f/g → 1."""
    left = chain.head
    integer = bool(chain.approach and chain.facts.integer(chain.approach.variable))
    for number, step in enumerate(chain.steps):
        yield number, Claim(left, step.relation, step.term, chain.varying, chain.approach, integer)
        for f, g in step.equivalents():
            yield number, Claim(f / g, TENDS, ONE, None, chain.approach, integer)
        left = step.term


def _as_formulas(script: Script, chain: Chain) -> Verdict:
    points, doubt = 0, None
    for number, claim in _claims(chain):
        verdict = try_claim(claim, chain.facts, script.definitions, _POINTS, _seating)
        if verdict.status == "refuted":
            return replace(verdict, step=number)
        if verdict.status == "unknown" and doubt is None:
            doubt = replace(verdict, step=number)
        points = max(points, verdict.points)
    return Verdict("proved", points=points) if doubt is None else doubt


def _seating(node: Term, world: World) -> Value:
    """p(the partition with one more customer at a table) / p(the partition), in n[j], K and N."""
    if node.head != "seats":
        raise Undecided(f"{node.head} cannot be evaluated")
    table, probability = world(node.parts[0]), node.parts[1]
    tables = world.span(1, world.scalars["K"])
    sizes = Entries("n", {(j,): world.arrays["n"][j,] for j in tables})
    sizes[table,] = total((sizes.get((table,), 0), 1))
    after = world.but({"K": len(sizes), "N": total(sizes.values())})
    return quotient(replace(after, arrays={**world.arrays, "n": sizes})(probability), world(probability))


def _of_model(script: Script, chain: Chain) -> Verdict:
    """Steps that hold for every size need no check at this one."""
    general = general_form(script, chain)
    known = len(general[1].steps) if general and _in_model(*general).status == "proved" else 0
    return _in_model(script, chain, known)


def _in_model(script: Script, chain: Chain, first: int = 0) -> Verdict:
    claims = [(number, claim) for number, claim in _claims(chain) if number >= first]
    if not claims:
        return Verdict("proved")
    source, worlds = chain_worlds(script, chain)
    judges: Iterator[Judge] = (Judge(world, chain.varying) for world in worlds)
    if script.free_terms:  # the names in a user's formula take only values at which it is defined
        judges = (judge for judge in judges if _has_value(claims[0][1].left, judge))
    count, number, spent = 0, 0, 0.0
    try:
        for count, judge in enumerate(_varied(judges, chain), 1):
            for number, claim in claims:
                if claim.relation == TENDS and count > _WORLDS_FOR_A_LIMIT:
                    continue
                try:
                    found = judge.mismatch(claim)
                except Undefined as error:
                    found = Mismatch("defined", f"not: {error}", {})
                if found:
                    return Verdict("refuted", "", _counterexample(source, judge.world, found), count, number)
            # Large fixed sizes, or tables of many subscripts, get fewer worlds.
            spent += Budget().turns - judge.world.budget.turns
            if spent > _TURNS * (1 if count > 2 else 4):
                break
    except Undecided as error:
        return Verdict("unknown", str(error), step=number)
    return Verdict("proved", points=count) if count else Verdict("unknown", "no small case was found", step=0)


def _has_value(term: Term, judge: Judge) -> bool:
    try:
        judge.values(term)
    except Undefined:
        return False
    return True


def _varied(judges: Iterator[Judge], chain: Chain) -> Iterator[Judge]:
    """Some worlds as they come; then any in which an indicator takes a value that it has not yet had."""
    result = ungroup(chain.term)
    indicators = {
        part for node in subterms(result) if isinstance(node, Add) for part in node.terms if is_indicator(part)
    }
    unseen = {(part, value) for part in indicators if part.free <= result.free for value in (0, 1)}
    for number, judge in enumerate(islice(judges, 60)):
        try:
            seen = {(part, value) for part in {part for part, _ in unseen} for value in judge.values(part)}
        except Undefined:
            seen = set(unseen)  # the step that reads what it must not is refuted in this world
        if number < _WORLDS or seen & unseen:
            yield judge
        unseen -= seen
        if number + 1 >= _WORLDS and not unseen:
            return


def _counterexample(source: Worlds, world: World, found: Mismatch) -> Counterexample:
    data = source.data(world)
    others = {name: as_number(value) for name, value in world.scalars.items() if name not in source.model.priors}
    return Counterexample({**others, **data, **{k: as_number(v) for k, v in found.at.items()}}, found.left, found.right)
