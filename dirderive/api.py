"""The functions that users call."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from dirderive.checking.verdict import Verdict
from dirderive.derivation import Derivation
from dirderive.errors import InputError, Unsupported, suggestion
from dirderive.files import built_in, built_ins, read_file
from dirderive.kernel.chain import EQUAL, TENDS, Chain, Detail, say
from dirderive.kernel.script import Script
from dirderive.reading.problem import Assumptions, Formula, Problem, Reader
from dirderive.reading.tokens import spelled
from dirderive.strategies import limit as limits
from dirderive.strategies import simplify as simplifier
from dirderive.terms.build import ne, variables
from dirderive.terms.model import Model, Question
from dirderive.terms.nodes import ZERO, Term, Var

_INFINITIES = {sign + word: sign + "oo" for sign in ("", "+", "-") for word in ("inf", "infinity")}
ModelSource = str | PathLike[str]


def load_model(model: ModelSource) -> Model:
    """A model from a built-in's name, its text or its file."""
    from dirderive.reading.resolve import read_model

    if not isinstance(model, str | PathLike):
        raise InputError(f"a model is a built-in's name, text or a Path, not {model!r:.60}")
    if isinstance(model, PathLike):
        return read_model(read_file(Path(model)), str(model))
    name = model.strip()
    if name.lower() not in built_ins():
        if _names_a_file(name):
            return load_model(Path(name))
        if not re.fullmatch(r"[\w-]+", name):
            return read_model(model)
    return read_model(built_in(name).read_text(encoding="utf-8"), name)


def _names_a_file(text: str) -> bool:
    """A model's own text has a bracket or several lines; a path has a folder or an extension, or it exists."""
    if "\n" in text:
        return False
    if os.path.isfile(os.path.expanduser(text)):
        return True
    if "(" in text or ".." in Path(text).name:
        return False
    return bool(Path(text).suffix) or len(Path(text).parts) > 1


def pose_question(model: Model, target: Any, of: str | None, limit: Any) -> Question:
    from dirderive.reading.model import QUESTIONS
    from dirderive.strategies.questions import complete

    if of is not None and str(of).lower() not in QUESTIONS:
        raise InputError(
            f"unknown question '{of}'{suggestion(str(of), QUESTIONS) or '; use one of ' + ', '.join(QUESTIONS)}"
        )
    target, limit = (None if name is None else spelled(str(name).strip()) for name in (target, limit))
    return complete(model, of and of.lower(), target, limit)


def derive(
    model: ModelSource, target: str | None = None, *, of: str | None = None, limit: str | None = None
) -> Derivation:
    """Derive the conditional, joint, posterior or partition (`of`) of `target`, as `limit` goes to infinity.

    What is left out comes from the model's own `derive` line.
    """
    from dirderive.strategies.questions import answer

    loaded = load_model(model)
    return Derivation(answer(loaded, pose_question(loaded, target, of, limit)))


def _of_formula(problem: Problem, chain: Chain) -> Derivation:
    chain = chain.amended(detail=Detail.BRIEF)
    blocks = (chain,) if chain.steps else (chain, say("unchanged"))
    return Derivation(Script(blocks, chain, definitions=problem.definitions, stated=problem.stated), problem.symbols)


def simplify(formula: Formula, *, assume: Assumptions = ()) -> Derivation:
    """Simplify a formula in steps. What is already simple comes back with none."""
    reader = Reader()
    term = reader.term(formula)
    simplifier.check_defined(term)
    problem = reader.problem([term], assume)
    return _of_formula(problem, simplifier.simplify(Chain(term, problem.facts, may_assume=True), problem.definitions))


def _pose_limit(
    formula: Formula, var: Any, to: Formula, assume: Assumptions, *others: Formula
) -> tuple[Problem, Var, Term]:
    reader = Reader()
    term, point, variable = (
        reader.term(formula),
        reader.term(_INFINITIES.get(str(to).lower(), to), "limit point"),
        reader.term(var, "variable"),
    )
    if not isinstance(variable, Var) or variable.index:
        raise InputError(f"the variable of a limit is a name, not {variable}")
    if isinstance(var, str) and variable.name not in term.free and (hint := suggestion(variable.name, term.free)):
        raise InputError(f"the formula has no '{variable}'{hint}")
    simplifier.check_defined(term)
    problem = reader.problem([term, *map(reader.term, others), variable, point], assume)
    if any(definition.name == variable for definition in problem.definitions):
        raise InputError(f"{variable} is defined by an assumption, so it is not free to tend to {point}")
    return problem, variable, point


def _limit_chain(problem: Problem, variable: Var, point: Term) -> Chain:
    moving = [
        d
        for d in problem.definitions
        if variable.name in simplifier.spell_out(problem.definitions)(d.body, problem.facts).free
    ]
    chain = Chain(problem.terms[0], problem.facts, may_assume=True)
    chain = chain.apply(simplifier.spell_out(problem.definitions)) if moving else chain
    return limits.take_limit(chain, limits.approach(variable, point, problem.facts))


def limit(formula: Formula, var: Any, to: Formula = "oo", *, assume: Assumptions = ()) -> Derivation:
    """The limit as `var` tends to `to`; from both sides at a finite point, as far as its domain allows."""
    problem, variable, point = _pose_limit(formula, var, to, assume)
    return _of_formula(problem, _limit_chain(problem, variable, point))


def seating(partition_probability: Formula, *, assume: Assumptions = ()) -> Derivation:
    """Where customer N + 1 sits, from the probability of a partition in the names n[j], K and N."""
    from dirderive.strategies.seating import CUSTOMERS, FACTS, derive_seating

    reader = Reader()
    term = reader.term(partition_probability)
    simplifier.check_defined(term)
    for name in variables(term):
        if name.key in term.free and (
            name.key in ("n", "K[]", "N[]") or (name.index and (name.name != "n" or len(name.index) > 1))
        ):
            raise InputError(f"{name} has no meaning here: write the table sizes n[j], their number K and their sum N")
    if term == ZERO:
        raise InputError("0 is not the probability of a partition")
    problem = reader.problem([term, CUSTOMERS.body, CUSTOMERS.name], assume, (*FACTS, ne(term, 0)))
    own = [definition for definition in problem.definitions if definition.name != CUSTOMERS.name]
    return Derivation(replace(derive_seating(term, problem.facts, own), stated=problem.stated), problem.symbols)


def _statement(left: Term, relation: str, right: Term) -> Callable[[], str]:
    def latex() -> str:
        from dirderive.rendering.boxes import RELATIONS
        from dirderive.rendering.notation import Notation
        from dirderive.rendering.printer import Printer

        printer = Printer(Notation())
        return (printer(left) + RELATIONS[relation] + printer(right)).tex

    return latex


def _verdict(left: Term, right: Term, problem: Problem) -> Verdict:
    from dirderive.checking.formulas import try_claim
    from dirderive.checking.lines import Claim

    claim = Claim(left, EQUAL, right)
    verdict = try_claim(claim, problem.facts, problem.definitions, 12)
    if verdict.status == "checked" and simplifier.joins(Chain(left, problem.facts), right, problem.definitions):
        verdict = replace(verdict, status="proved", reason=f"the rules join both sides, and {verdict.reason}")
    elif verdict.status != "refuted":  # with no proof, the numbers must carry more weight
        verdict = try_claim(claim, problem.facts, problem.definitions, 96, unproved=True)
    return replace(verdict, statement=_statement(left, "≠" if verdict.status == "refuted" else EQUAL, right))


def verify(left: Formula, right: Formula, *, assume: Assumptions = ()) -> Verdict:
    """Whether two formulas are equal wherever both are defined and the assumptions hold."""
    reader = Reader()
    sides = [reader.term(left, "left side"), reader.term(right, "right side")]
    for side in sides:
        simplifier.check_defined(side)
    return _verdict(sides[0], sides[1], reader.problem(sides, assume))


def verify_limit(
    formula: Formula, var: Any, expected: Formula, to: Formula = "oo", *, assume: Assumptions = ()
) -> Verdict:
    """Whether the formula tends to `expected`: by the rules if they reach it, and by the numbers in any case."""
    from dirderive.checking.formulas import try_claim
    from dirderive.checking.lines import Claim

    problem, variable, point = _pose_limit(formula, var, to, assume, expected)
    term, claimed = problem.terms[:2]
    if variable.name in claimed.free:
        raise InputError(f"the expected limit cannot depend on {variable}")
    towards = limits.approach(variable, point, problem.facts)
    exact, chain = None, None
    with suppress(Unsupported):
        chain = _limit_chain(problem, variable, point)
        towards = chain.approach or towards
        exact = _verdict(chain.term, claimed, replace(problem, facts=chain.facts))
    if chain and exact is not None and exact.status == "refuted":
        point_values = {name: value for name, value in (exact.counterexample or {}).items() if name != variable.name}
        example = exact.counterexample and replace(exact.counterexample, point=point_values)
        return replace(exact, reason=f"the limit is {chain.term}", counterexample=example)
    term = simplifier.spell_out(problem.definitions)(term, problem.facts)
    derived = _of_formula(problem, chain).verdict if chain and not chain.assumed else None
    if derived is not None and exact is not None and derived.status == "proved":
        verdict = exact
    else:
        claim = Claim(term, TENDS, claimed, None, towards, problem.facts.integer(variable))
        verdict = try_claim(claim, problem.facts, problem.definitions, unproved=True)
    return replace(verdict, statement=_statement(term, TENDS, claimed))
