"""What the statements of a seating rule mean, given the probability of a partition in n[j], K and N."""

from dataclasses import replace

from dirderive.numeric.evaluate import Entries, World
from dirderive.numeric.exact import Undecided, Value, total
from dirderive.numeric.functions import quotient
from dirderive.terms.nodes import Term


def seating_oracle(node: Term, world: World) -> Value:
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


def _at_sizes(probability: Term, sizes: Entries, world: World) -> Value:
    seated = world.but({"K": len(sizes), "N": total(sizes.values())})
    return replace(seated, arrays={**world.arrays, "n": sizes})(probability)
