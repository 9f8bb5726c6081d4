"""The equivalences f ∼ g that a limit cites. Each means f = g·(1 + o(1)), which holds too where both are 0."""

from dirderive.algebra.limit_cases import DEPTHS, root_of
from dirderive.algebra.limit_form import tidy
from dirderive.algebra.rules import gamma
from dirderive.algebra.rules.asymptotics import Expander
from dirderive.algebra.rules.leading import Depends, TooShort
from dirderive.algebra.rules.series import CONSTANT
from dirderive.algebra.simplify import joins
from dirderive.errors import Unsupported
from dirderive.kernel.chain import Approach, Chain
from dirderive.kernel.rule import Context
from dirderive.terms.algebra import irreducible_powers
from dirderive.terms.build import linear_in, subterms, ungroup
from dirderive.terms.facts import Facts
from dirderive.terms.nodes import ONE, ZERO, E, Term, Var, from_powers, powers, substitute


def equivalents(term: Term, towards: Approach, facts: Facts) -> list[tuple[Term, Term]]:
    """The leading behaviour of each part that does not simply converge, where it is the same from every side."""
    found = []
    for part in _moving_parts(ungroup(term), towards):
        first, *others = (_leading(part, towards, side, facts) for side in towards.sides)
        if first is not None and first not in (ZERO, part) and all(other == first for other in others):
            found.append((part, first))
    return found


def _moving_parts(term: Term, towards: Approach) -> list[Term]:
    name = towards.variable.name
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
    return [part for part in parts if part != term and name in part.free and "prod" not in part.heads]


def _leading(part: Term, towards: Approach, side: int, facts: Facts) -> Term | None:
    """The first term of the part's series, if it is no mere constant."""
    for depth in DEPTHS:
        expander = Expander(towards, side, depth, Context(facts))
        try:
            series = expander(part)
            if not series.terms:
                continue
            moves = series.scale or series.size != CONSTANT
            if moves and _leads(series.terms[series.size], part, expander):
                return tidy(expander.leading_term(series), facts)
        except TooShort:
            continue
        except (Depends, Unsupported, ZeroDivisionError):
            pass
        break
    return None


def _leads(coefficient: Term, part: Term, expander: Expander) -> bool:
    """Whether the coefficient is 0 only where the whole part is, as a is in log(1 + a/c)."""
    facts = expander.facts
    for base, exponent in irreducible_powers(coefficient)[1].items():
        if facts.nonzero(base**exponent):
            continue
        subject = base.parts[0] if base.head == "harmonic" else base
        if subject.heads <= {"var", "add"}:
            name, root = root_of(subject)
            if not joins(Chain(substitute(part, {name: root}), facts), ZERO):
                return False
        elif not expander.is_nonzero(base**exponent):
            return False
    return True
