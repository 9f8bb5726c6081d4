"""That the sticks of a variational page are those of the process that the user wrote."""

from itertools import islice

from dirderive.checking.laws import parameters_of
from dirderive.checking.marginals import prior_at
from dirderive.checking.worlds import Worlds
from dirderive.families.categorical import restaurant
from dirderive.model.graph import Model
from dirderive.model.variable import Variable
from dirderive.numeric.evaluate import World
from dirderive.numeric.exact import Value, total
from dirderive.numeric.functions import agree, quotient


def has_the_right_sticks(model: Model) -> bool:
    for world, _ in islice(Worlds(model), 3) if model.broken else ():
        for name, weights in model.broken.items():
            if not all(_is_right(model.priors[name], weights, place, world) for place in (1, 2, 3)):
                return False
    return True


def _is_right(sticks: Variable, weights: Variable, place: int, world: World) -> bool:
    """Stick k is Beta(a, b) just if customers choose between table k and all later ones as from an urn with a and b."""
    a, b = parameters_of(sticks, world.but(prior_at(sticks, (place,)).scope))
    parameters = parameters_of(weights, world)
    process = parameters if weights.family.is_process else [total(parameters[0]), 0]
    return all(agree(_odds(process, place, more), quotient(total((a, more)), b)) for more in (0, 1))


def _odds(process: list[Value], place: int, more: int) -> Value:
    """Of joining the last of so many tables rather than a new one, after some more customers have joined it."""
    chances = []
    for choice in (place, place + 1):
        state = list(process)
        chances.append([restaurant(state, table) for table in (*range(1, place + 1), *[place] * more, choice)][-1])
    return quotient(*chances)
