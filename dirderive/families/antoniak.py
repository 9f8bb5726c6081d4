"""Antoniak(n, a): the number of tables at which n customers sit, in a restaurant of concentration a."""

from dirderive.families import domains
from dirderive.families.family import Family, Parameter, Textbook
from dirderive.numeric import functions as numbers
from dirderive.numeric.exact import Value, product, total
from dirderive.terms.nodes import ONE, Call, call


def textbook_density(tables: int, customers: int, a: Value) -> Value:
    """Seat the customers one by one. Each opens a table with the weight a, against 1 for each one before."""
    weights: list[Value] = [1]
    for seated in range(customers):
        pairs = zip([*weights, 0], [0, *weights], strict=True)
        weights = [total((product((joins, seated)), product((opens, a)))) for joins, opens in pairs]
    if not 0 <= tables <= customers:
        return 0
    return product((weights[tables], *(numbers.power(total((a, seated)), -1) for seated in range(customers))))


FAMILY = Family(
    "Antoniak",
    (Parameter("customers", domains.COUNTS), Parameter("concentration", domains.POSITIVE)),
    domains.COUNTS,
    kernel=lambda x, n, a: Call("stirling1", n, x) * a**x / Call("rf", a, n),
    bounds=lambda n, a: (call("min", ONE, n), n),
    is_drawn=False,
    draw="draw_tables(rng, {0}, {1})",
    textbook=Textbook(textbook_density),
)
