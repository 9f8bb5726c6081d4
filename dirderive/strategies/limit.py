"""Limits: the exact steps that a textbook shows first, then the limit, split into cases where it must be."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from dirderive.errors import InputError, Unsupported
from dirderive.kernel.chain import TENDS, Approach, Chain, Step, say
from dirderive.kernel.rule import Context, Rule, rule
from dirderive.rules import closed_forms, elementary, factorials, gamma, logs, loops
from dirderive.rules.asymptotics import Depends, Expander, NotReal, TooShort
from dirderive.rules.cost import cost
from dirderive.rules.series import CONSTANT, Series
from dirderive.strategies.simplify import joins, settle, simplify
from dirderive.terms.algebra import TooLarge, expand, factor, without_minus
from dirderive.terms.build import eq, exp, integer, le, linear_in, lt, ne, subterms, ungroup, variables, with_body
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import (
    INFINITY,
    ONE,
    ZERO,
    Big,
    Call,
    E,
    Mul,
    Num,
    Term,
    Var,
    from_powers,
    powers,
    substitute,
    summands,
)

_DEPTHS = (1, 2, 3, 5, 8)
_RATIONAL = frozenset(("var", "add", "mul", "group"))
_TIDY = (
    loops.short_range,
    loops.pull_constants,
    gamma.recurrence,
    factorials.reciprocal_pole,
    factorials.evaluate,
    logs.evaluate_harmonic,
    elementary.cancel,
    elementary.collect,
)


class _Impossible(InputError):
    """No case is left under the facts."""


def approach(variable: Var, point: Term, facts: Facts) -> Approach:
    """The sides from which the variable can come, within its domain."""
    if variable.name in point.free or ("oo" in point.heads and point not in (INFINITY, -INFINITY)):
        raise InputError(f"{variable} cannot tend to {point}")
    if "oo" in point.heads:
        far = Num(10**30)
        bounded = point != INFINITY or any(
            f.head in ("lt", "le", "eq") and f.parts[1] != variable for f in facts.about(variable)
        )
        if bounded and not facts.possible(lt(far, variable) if point == INFINITY else lt(variable, -far)):
            raise InputError(f"the assumptions keep {variable} from tending to {point}")
        return Approach(variable, point)
    if facts.integer(variable):
        raise InputError(f"{variable} is an integer, so it cannot tend to the finite point {point}")
    near = Num(1) / 10**30
    sides = tuple(s for s in (1, -1) if facts.possible(lt(0, (variable - point) * s), lt((variable - point) * s, near)))
    if not sides:
        raise InputError(f"the assumptions keep {variable} from tending to {point}")
    return Approach(variable, point, sides)


def take_limit(chain: Chain, towards: Approach) -> Chain:
    """The chain, continued to the limit of its last term."""
    name = towards.variable.name
    if any(isinstance(node, Big) and name in node.loop.high.free | node.loop.low.free for node in subterms(chain.term)):
        chain = simplify(chain)
    elif chain.term.heads & {"eq", "sin", "cos"}:
        chain = chain.apply(elementary.decide)
    context = Context(chain.facts, chain.may_assume)
    values = {}
    for side in towards.sides:
        try:
            values[side] = _by_cases(ungroup(chain.term), towards, side, context, 4)
        except NotReal:
            if not values and side == towards.sides[-1]:
                raise
    value, *others = values.values()
    if (
        others
        and value != others[0]
        and ("oo" in value.heads | others[0].heads or not joins(Chain(value, chain.facts), others[0]))
    ):
        raise Unsupported(f"the limit does not exist: it is {value} from above, and {others[0]} from below")
    towards = towards._replace(sides=tuple(values))
    chain = replace(chain.assuming(context.assumed), approach=towards)
    if (name in chain.term.free and not chain.term.heads <= _RATIONAL) or _varying_power(chain.term, name):
        prepared = chain.apply(_leave_poles(towards))
        if prepared is not chain:
            prepared = prepared.amended(elementary.split_powers(prepared.term, chain.facts))
        chain = (prepared if prepared is chain else prepared.apply(loops.pull_constants)).apply(
            _as_exponential(towards)
        )
    reason = say("limit", variable=towards.variable, point=towards.point)
    last = chain
    step = Step("limit", TENDS, value, reason, equivalents=cache(lambda: list(_equivalents(last, towards))))
    return replace(chain, steps=(*chain.steps, step))


def limit_of(term: Term, towards: Approach, facts: Facts) -> Term:
    """The limit alone, assuming nothing."""
    return _by_cases(ungroup(term), towards, towards.sides[0], Context(facts), 4)


def _varying_power(term: Term, name: str) -> bool:
    return any(name in exponent.free for exponent in powers(ungroup(term))[1].values())


def _is_polynomial(term: Term, name: str, facts: Facts) -> bool:
    if name not in term.free or isinstance(term, Var):
        return not any(name in part.free for part in term.parts)
    if term.head in ("mul", "rf", "ff", "binomial"):
        pairs = term.factors.items() if isinstance(term, Mul) else [(term.parts[0], term.parts[1])]
        moving = [(x, n) for x, n in pairs if name in x.free | n.free]
        return all(
            name not in n.free and facts.integer(n) and facts.nonnegative(n) and _is_polynomial(x, name, facts)
            for x, n in moving
        )
    return term.head == "add" and all(_is_polynomial(part, name, facts) for part in term.parts)


def _expanded(term: Term, towards: Approach, side: int, context: Context) -> Term:
    if "oo" not in towards.point.heads and _is_polynomial(term, towards.variable.name, context.facts):
        return substitute(term, {towards.variable: towards.point})
    for depth in _DEPTHS:
        expander = Expander(towards, side, depth, context)
        with suppress(TooShort):
            return expander.value(expander(term))
    culprit = next((node for node in subterms(term) if _oscillates(node)), None)
    cause = f"{culprit} may oscillate" if culprit else f"the first {_DEPTHS[-1]} terms of the series of {term} cancel"
    raise Unsupported(f"the limit could not be found, and may not exist: {cause}")


def _oscillates(node: Term) -> bool:
    return node.head in ("sin", "cos") or any(isinstance(b, Num) and b.value < 0 for b in powers(node)[1])


def _by_cases(term: Term, towards: Approach, side: int, context: Context, splits: int) -> Term:
    try:
        return tidy(_expanded(term, towards, side, context), context.facts)
    except Depends as depends:
        if not splits:
            raise Unsupported(f"the limit has too many cases; declare the sign of {depends.term}") from None
        return _split(term, depends.term, towards, side, context, splits - 1)
    except ZeroDivisionError:
        raise Unsupported(f"{term} divides by zero near the limit") from None
    except Unsupported as error:
        if (
            isinstance(error, NotReal | TooLarge)
            or (inside := _entrywise(term, towards, side, context, splits)) is None
        ):
            raise
        return inside


def _entrywise(term: Term, towards: Approach, side: int, context: Context, splits: int) -> Term | None:
    """A sum or product of fixed length tends to that of the limits, if those are finite."""
    name = towards.variable.name
    for node in subterms(term):
        if isinstance(node, Big) and name in node.body.free and name not in node.loop.low.free | node.loop.high.free:
            moving = [base for base in powers(term)[1] if name in base.free]
            if moving != [node] or powers(term)[1][node] != ONE or _varying_power(term, name):
                return None
            body = _by_cases(node.body, towards, side, context.inside(node.loop, node.where), splits)
            return None if "oo" in body.heads else term / node * with_body(node, body)
    return None


def _split(term: Term, subject: Term, towards: Approach, side: int, context: Context, splits: int) -> Term:
    def branch(formula: Term, *conditions: Term) -> Term:
        return _by_cases(formula, towards, side, replace(context, facts=context.facts.given(*conditions)), splits)

    name, root = _root(subject)
    cases: dict[Term, Term] = {}
    for condition in (lt(0, subject), lt(subject, 0)):
        if context.facts.possible(condition):
            try:
                cases[condition] = branch(term, condition)
            except _Impossible:
                continue
            except Unsupported:
                # Where nothing is declared, the positive case is the one that is meant.
                if not cases or not context.require(lt(0, subject)):
                    raise
                return next(iter(cases.values()))
    level = eq(name, root)
    at_root = None
    if context.facts.possible(level) and not (
        context.facts.integer(name) and isinstance(root, Num) and not context.facts.integer(root)
    ):
        with suppress(ZeroDivisionError, _Impossible):
            known = (substitute(fact, {name: root}) for fact in context.facts.about(name))
            at_root = branch(substitute(term, {name: root}), level, *known)
    if len(set(cases.values())) == 1:
        general = next(iter(cases.values()))
        with suppress(ZeroDivisionError, InputError):
            if at_root is None or tidy(substitute(general, {name: root}), context.facts) == at_root:
                return general
        if general == ZERO and at_root and not at_root.heads & {"oo", "cases"}:
            return level * at_root
        cases = {ne(name, root) if len(cases) > 1 else next(iter(cases)): general}
    if at_root is not None:
        cases[level] = at_root
    if not cases:
        raise _Impossible("the assumptions contradict each other")
    if len(cases) == 1:
        return next(iter(cases.values()))
    flat = [
        (value, condition * inner)
        for condition, outer in cases.items()
        for value, inner in (
            zip(outer.parts[::2], outer.parts[1::2], strict=True) if outer.head == "cases" else [(outer, ONE)]
        )
    ]
    return Call("cases", *(part for case in flat for part in case))


def _root(subject: Term) -> tuple[Var, Term]:
    """A name, and the value of it at which the subject is 0."""
    for name in variables(subject):
        if (
            name.key in subject.free
            and (line := linear_in(subject, name))
            and isinstance(line[0], Num)
            and line[0] != ZERO
        ):
            return name, -line[1] / line[0]
    raise Unsupported(f"the limit depends on the sign of {subject}; declare it")


def tidy(term: Term, facts: Facts) -> Term:
    """A coefficient as a textbook would print it."""
    if "oo" in term.heads or isinstance(term, Num | Var):
        return term
    scale, factors = powers(term)
    if E in factors:
        exponent = _in_reading_order(min(factor(factors[E]), expand(factors[E]), key=cost))
        term = from_powers(((base, exponent if base == E else e) for base, e in factors.items()), scale)
    scale, factors = powers(settle(Chain(term, facts), _TIDY).term)
    term = from_powers(((1 / b, -e) if _is_reciprocal(b) else (b, e) for b, e in factors.items()), scale)
    for first in (factorials.unfold, closed_forms.sum_rational):
        if (opened := first(term, facts)) is not term:
            term = min(term, settle(Chain(logs.to_harmonic(opened, facts), facts), _TIDY).term, key=cost)
    split = elementary.split_powers(term, facts)
    return _in_reading_order(without_minus(term if split is term else min(split, term, key=cost)))


def _in_reading_order(term: Term) -> Term:
    """α Γ(n), not Γ(n) α."""
    scale, factors = powers(term)
    rank = {"num": 0, "pi": 0, "var": 1, "add": 2, "prod": 4}
    return from_powers(sorted(factors.items(), key=lambda item: rank.get(item[0].head, 3)), scale)


def _is_reciprocal(term: Term) -> bool:
    scale, factors = powers(term)
    return scale.numerator == 1 and all((integer(exponent) or 0) < 0 for exponent in factors.values())


def _tends_to_zero(x: Term, towards: Approach, context: Context) -> bool:
    name, parts = towards.variable.name, summands(x)
    laurent = "oo" in towards.point.heads and x.heads <= _RATIONAL and not any("add" in part.heads for part in parts)
    if name not in x.free or (laurent and any(name not in part.free for part in parts)):
        return False
    with suppress(TooShort, Depends, Unsupported):
        series = Expander(towards, towards.sides[0], 1 if x.heads <= _RATIONAL else 2, Context(context.facts))(x)
        return not series.scale and series.size > CONSTANT
    return False


def _leave_poles(towards: Approach) -> Rule:
    @rule("gamma rf beta")
    def leave_pole(term: Term, context: Context) -> Term | None:
        """Γ(x) = Γ(x + 1)/x takes the pole at x = 0 out of the gamma function."""
        x = term.parts[0]
        if not _tends_to_zero(x, towards, context):
            return None
        if term.head == "rf":
            n = term.parts[1]
            return x * Call("rf", x + 1, n - 1) if context.facts.holds(le(1, n)) else None
        return Call("gamma", x + 1) / x if term.head == "gamma" else None

    return leave_pole


def _as_exponential(towards: Approach) -> Rule:
    @rule("mul")
    def as_exponential(term: Term, context: Context) -> Term | None:
        """f^g = exp(g log f), where f tends to 1 and g to infinity."""
        scale, factors = powers(term)
        name = towards.variable.name
        pairs = [
            (exp(e * Call("log", b)), ONE)
            if name in e.free and name in b.free and _tends_to_zero(b - 1, towards, context)
            else (b, e)
            for b, e in factors.items()
        ]
        return from_powers(pairs, scale)

    return as_exponential


def _equivalents(chain: Chain, towards: Approach) -> Iterator[tuple[Term, Term]]:
    """The leading behaviour of each part that does not simply converge."""
    if len(towards.sides) > 1 and "abs" in chain.term.heads:
        return
    term, name = ungroup(chain.term), towards.variable.name
    parts = [node for node in subterms(powers(term)[1].get(E, ONE)) if node.head == "log"]
    family: dict[Term, list[tuple[Term, Term]]] = {}
    for base, exponent in powers(term)[1].items():
        x = gamma.argument(base)
        if name in base.free and x is not None:
            line = linear_in(x, towards.variable)
            family.setdefault(line[0] if line else x, []).append((base, exponent))
        elif name in base.free and not isinstance(base, Var):
            parts.append(base)
    parts += [from_powers(pairs) if len(pairs) > 1 else pairs[0][0] for pairs in family.values()]
    for part in parts:
        for depth in _DEPTHS if part != term and name in part.free and "prod" not in part.heads else ():
            with suppress(TooShort, Depends, Unsupported):
                expander = Expander(towards, towards.sides[0], depth, Context(chain.facts))
                series: Series = expander(part)
                if not series.terms:
                    continue
                lead = series.terms[series.size]
                if (series.scale or series.size != CONSTANT) and (chain.may_assume or chain.facts.nonzero(lead)):
                    leading = tidy(expander.leading_term(series), chain.facts)
                    if leading != part:
                        yield part, leading
                break
