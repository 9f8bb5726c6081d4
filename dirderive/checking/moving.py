"""A data set in which one real variable has another value, to test that two lines are proportional in it."""

from fractions import Fraction
from random import Random

from dirderive.checking.defined import define
from dirderive.checking.layout import domain_of
from dirderive.checking.oracle import Oracle
from dirderive.checking.possible import zero_out
from dirderive.checking.supports import fit_to
from dirderive.families import domains
from dirderive.kernel.chain import Chain
from dirderive.kernel.script import Script
from dirderive.numeric.evaluate import Entries, World
from dirderive.numeric.exact import Value, scaled, total


def moved(script: Script, chain: Chain, world: World) -> World | None:
    key, model = chain.moving, script.model
    if key is None or model is None:
        return None
    name = key.removesuffix("[]")
    domain = domain_of(model, name) if name in model.lines else domains.POSITIVE
    other = world.but({})
    if not model.factors:  # the values that it has kept would be stale; a mean under q reads no latent value
        other.oracle = Oracle(model)
    if name != key:
        old = world.arrays[name]
        entries = Entries(name, {cell: _other(x, domain, place) for place, (cell, x) in enumerate(old.items())})
        fit_to(domain, entries, Random(len(entries)))
        other.arrays = {**world.arrays, name: entries}
        if name in model.priors and model.priors[name].is_masked:
            zero_out(model.priors[name], other)
    else:
        other.scalars[name] = _other(world.scalars[name], domain, 0)
    return other if model.factors else define(other, script.definitions)


def _other(x: Value, domain: domains.Domain, place: int) -> Value:
    """Upwards, as the bounds that depend on other names are all lower ones. Each entry moves by its own amount."""
    step = Fraction(1, 2 + place % 5)
    if domain.high is not None:
        return total((scaled(x, 1 - step), step))
    return total((x, step))
