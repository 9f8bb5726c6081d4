"""A chain about a model, tested in small random data sets of that model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from dirderive.checking.claims import Numbered
from dirderive.checking.defined import Tally
from dirderive.checking.lines import Judge, Mismatch
from dirderive.checking.moving import moved
from dirderive.checking.verdict import Counterexample, Verdict
from dirderive.checking.worlds import Shared, Worlds, chain_worlds
from dirderive.kernel.chain import TENDS, Chain
from dirderive.kernel.script import Script
from dirderive.numeric.evaluate import Budget, World
from dirderive.numeric.exact import Undecided, Undefined
from dirderive.numeric.functions import as_number
from dirderive.terms.build import is_indicator, subterms
from dirderive.terms.nodes import Add, Term

_WORLDS, _WORLDS_FOR_A_LIMIT, _WORLDS_FOR_POSITIONS = 6, 4, 12
_WORLDS_WITH_MATRICES, _WORLDS_FOR_STATISTICS = 3, 24
_WORLDS_UNDER_Q = 4
_TURNS = 15_000


def in_model(script: Script, chain: Chain, claims: Sequence[Numbered], shared: Shared | None = None) -> Verdict:
    """Checked, or else the verdict on the first claim that fails; its `step` is that claim's place."""
    if not claims:
        return Verdict("checked")
    source, worlds = chain_worlds(
        script, chain, [side for one in claims if one.in_prose for side in one.claim.terms], shared
    )
    judges: Iterator[Judge] = (Judge(world, chain.varying, moved(script, chain, world)) for world in worlds)
    if script.inputs:  # the names in a user's formula take only values at which it is defined
        judges = (judge for judge in judges if _has_value(chain.head, judge))
    count, place, spent, largest = 0, 0, 0.0, 0
    try:
        for count, judge in enumerate(_varied(judges, chain, _least_worlds(source)), 1):
            for place, one in enumerate(claims):
                if one.claim.relation == TENDS and count > _WORLDS_FOR_A_LIMIT:
                    continue
                try:
                    found = judge.mismatch(one.claim)
                except Undefined as error:
                    found = Mismatch("defined", f"not: {error}", {})
                if found:
                    return Verdict("refuted", "", _counterexample(source, judge.world, found), count, place)
            largest = max([largest, *(len(judge.world.arrays.get(name, ())) for name in source.model.arrays)])
            # Large fixed sizes, or tables of many subscripts, get fewer worlds.
            spent += Budget().turns - judge.world.budget.turns
            if spent > _TURNS * (1 if count > 2 else 4):
                break
        # Matrices allow few worlds, and those may all lack a label that just one entry has.
        about_labels = [(n, one.claim) for n, one in enumerate(claims) if "unused-labels" in one.claim.left.heads]
        for judge in islice(judges, _WORLDS) if about_labels and source.dimensions else ():
            for place, claim in about_labels:
                if found := judge.mismatch(claim):
                    return Verdict("refuted", "", _counterexample(source, judge.world, found), count, place)
    except Undecided as error:
        return Verdict("unknown", str(error), step=place)
    if not count:
        return Verdict("unknown", "no small case was found", step=0)
    if source.too_large and source.model.draws and largest < 2:
        return Verdict("unknown", "every data set with more than one entry is too large to check", step=0)
    return Verdict("checked", points=count)


def _least_worlds(source: Worlds) -> int:
    """A variational line has a random real number for every entry, so a wrong one shows in fewer data sets."""
    if source.dimensions:
        return _WORLDS_WITH_MATRICES
    return _WORLDS_UNDER_Q if source.model.factors and source.model.draws else _WORLDS


def uncovered_position(script: Script) -> Counterexample | None:
    """A position of the resampled entry that none of the cases is about."""
    cases = [case.main for case in script.cases.values() if case.main.varying] or [script.main]
    if not script.main.varying or not all(case.where for case in cases):
        return None
    source, worlds = chain_worlds(script, replace(script.main, where=(), steps=()))
    try:
        for world in islice(worlds, _WORLDS_FOR_POSITIONS * len(cases)):
            if not any(all(map(world, case.where)) for case in cases):
                return _counterexample(source, world, Mismatch("a position", "in no case", {}))
    except Undecided:
        pass  # the cases' own checks meet the same sizes, and report them
    return None


def _has_value(term: Term, judge: Judge) -> bool:
    try:
        judge.values(term)
    except Undefined:
        return False
    return True


def _varied(judges: Iterator[Judge], chain: Chain, least: int) -> Iterator[Judge]:
    """Some worlds as they come; then any in which an indicator takes a value that it has not yet had.

    More follow for a while if some statistic has been 0 in them all, as a scatter is until a row has two draws.
    """
    result = chain.term
    indicators = {
        part for node in subterms(result) if isinstance(node, Add) for part in node.terms if is_indicator(part)
    }
    unseen = {(part, value) for part in indicators if part.free <= result.free for value in (0, 1)}
    was_nonzero: dict[str, bool] = {}
    for number, judge in enumerate(islice(judges, 60)):
        try:
            seen = {(part, value) for part in {part for part, _ in unseen} for value in judge.values(part)}
            now = _statistics(judge, result)
        except Undefined:
            seen, now = set(unseen), {}  # the step that reads what it must not is refuted in this world
        is_new = any(is_nonzero and not was_nonzero.get(name) for name, is_nonzero in now.items())
        if number < least or seen & unseen or is_new:
            yield judge
        unseen -= seen
        was_nonzero |= {name: is_nonzero or was_nonzero.get(name, False) for name, is_nonzero in now.items()}
        is_covered = all(was_nonzero.values()) or number >= _WORLDS_FOR_STATISTICS
        if number + 1 >= least and not unseen and is_covered:
            return


def _statistics(judge: Judge, term: Term) -> dict[str, bool]:
    """Each defined array that the term rests on, and whether any entry that it reads is not 0."""
    if "oo" not in term.heads:
        judge.values(term)
    tallies = (entries for entries in judge.world.arrays.values() if isinstance(entries, Tally) and entries)
    return {tally.name: any(value != 0 for value in tally.values()) for tally in tallies}


def _counterexample(source: Worlds, world: World, found: Mismatch) -> Counterexample:
    data = source.data(world)
    others = {name: as_number(value) for name, value in world.scalars.items() if name not in source.model.priors}
    return Counterexample({**others, **data, **{k: as_number(v) for k, v in found.at.items()}}, found.left, found.right)
