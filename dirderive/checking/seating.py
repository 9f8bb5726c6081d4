"""What the statements of a seating rule mean, given the probability of a partition in n[j], K and N."""

from dataclasses import replace

from dirderive.families import categorical, family_named
from dirderive.numeric.evaluate import Entries, World
from dirderive.numeric.exact import Undecided, Value, product, total
from dirderive.numeric.functions import quotient
from dirderive.terms.nodes import Term


def seating_oracle(node: Term, world: World) -> Value:
    if node.head == "law":
        law, at = node.parts
        return family_named(law.head).textbook.density(world(at), *map(world, law.parts))
    if node.head == "seated":
        return _seated(node, world)
    probability = node.parts[-1]
    if node.head == "one-customer":
        return _at_sizes(probability, Entries("n", {(1,): 1}), world)
    if node.head != "seats":
        raise Undecided(f"{node.head} cannot be evaluated")
    table = world(node.parts[0])
    before = Entries("n", {(j,): world.arrays["n"][j,] for j in world.span(1, world.scalars["K"])})
    after = Entries("n", before)
    after[table,] = total((before.get((table,), 0), 1))
    return quotient(_at_sizes(probability, after, world), _at_sizes(probability, before, world))


def _seated(node: Term, world: World) -> Value:
    """The probability of the partition, as its customers come in one after the other."""
    urn, seat = [*map(world, node.parts)], categorical.restaurant
    tables = world.span(1, world.scalars["K"])
    return product([seat(urn, j) for j in tables for _ in world.span(1, world.arrays["n"][j,])])


def _at_sizes(probability: Term, sizes: Entries, world: World) -> Value:
    seated = world.but({"K": len(sizes), "N": total(sizes.values())})
    return replace(seated, arrays={**world.arrays, "n": sizes})(probability)
