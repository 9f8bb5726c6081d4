"""Distributions as numbers, by their families' textbook descriptions."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

from dirderive.families import family_named
from dirderive.families.domains import Domain
from dirderive.families.family import Family
from dirderive.model.variable import Variable
from dirderive.numeric.evaluate import World
from dirderive.numeric.exact import Value
from dirderive.terms.matrices import component, sizes_in
from dirderive.terms.nodes import Term, Var

_LABEL = Var("#label")
LOG_OF_ZERO = Fraction(-37, 3)  # every formula is linear in log 0, so any number can stand for it


@lru_cache(maxsize=1024)
def _entry(vector: Term) -> Term:
    return component(vector, _LABEL)


def value_in(domain: Domain, term: Term, size: Term | None, world: World) -> Any:
    """A number, a `Matrix`, or for a listed domain a list."""
    if not domain.is_listed:
        return world(term)
    if term.head == "list":
        return [world(entry) for entry in term.parts]
    if term.head == "joined":  # a vector, and one more entry
        vector, last = term.parts
        return [*value_in(domain, vector, sizes_in(vector)[0], world), world(last)]
    assert size is not None
    entry, inside, values = _entry(term), world.but({}), []
    for inside.scalars[_LABEL.name] in world.span(1, world(size)):
        values.append(inside(entry))
    return values


def _parameters(
    family: Family, arguments: Sequence[Term], size: Term | None, world: World, first: int = 0
) -> list[Any]:
    pairs = zip(family.parameters[first:], arguments[first:], strict=False)
    return [value_in(parameter.domain, argument, size, world) for parameter, argument in pairs]


def parameters_of(line: Variable, world: World, first: int = 0) -> list[Any]:
    """The line's parameters from the `first` on, at the world's values of its loops."""
    values = _parameters(line.family, line.arguments, line.label and line.label.high, world, first)
    if line.spelling and values:
        values[-1] = line.family.textbook.spellings[line.spelling](values[-1])
    return values


def value_of(line: Variable, world: World) -> Any:
    return value_in(line.family.support, line.value, line.label and line.label.high, world)


def density_of(line: Variable, world: World) -> Value:
    return line.family.textbook.density(value_of(line, world), *parameters_of(line, world))


def parameters_in(law: Term, world: World) -> list[Any]:
    """Of a distribution that a page names. Its size, if it has one, is its last part."""
    return _parameters(family_named(law.head), law.parts, law.parts[-1], world)
