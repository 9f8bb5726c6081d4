"""Categorical(p): one of the labels 1..K."""

from collections import Counter
from typing import Any

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric import functions as numbers
from dirderive.numeric.exact import Value, minus, scaled, total
from dirderive.terms.matrices import component
from dirderive.terms.nodes import ONE


def polya_urn(prior: list[Any], x: int) -> Value:
    """Draw a ball, and put it back with another of its colour."""
    (balls,) = prior
    chance = numbers.quotient(balls[x - 1], total(balls))
    balls[x - 1] = total((balls[x - 1], 1))
    return chance


def restaurant(prior: list[Any], x: int) -> Value:
    """Seat one more customer at the table x. The sizes of the tables are kept after the two parameters."""
    if len(prior) == 2:
        prior.append(Counter([x]))
        return 1
    concentration, discount, sizes = prior
    weight = minus(sizes[x], discount) if x in sizes else total((concentration, scaled(discount, len(sizes))))
    chance = numbers.quotient(weight, total((concentration, sizes.total())))
    sizes[x] += 1
    return chance


FAMILY = Family(
    "Categorical",
    (Parameter("probabilities", domains.SIMPLEX),),
    domains.LABELS,
    kernel=lambda x, p, label: component(p, x),
    bounds=lambda p, label: (ONE, label.high),
    aliases=("Cat",),
    symbol="Cat",
    draw="draw_label(rng, {0})",
    textbook=Textbook(lambda x, p: p[x - 1], one_step={"Dirichlet": polya_urn, "GEM": restaurant}),
)
