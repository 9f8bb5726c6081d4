"""Errors planted in a derivation, to see that the checker can fail."""

from dataclasses import replace

from dirderive.derivation import Derivation
from dirderive.kernel.script import Summary


def planted(derivation, number, change):
    """The derivation with `change` applied to the term of one step, counted as a verdict counts."""
    script = derivation._script
    chain, place = [(chain, place) for chain in script.chains for place in range(len(chain.steps))][number]
    steps = list(chain.steps)
    steps[place] = replace(steps[place], term=change(steps[place].term))
    wrong = replace(chain, steps=tuple(steps))

    def swapped(part):
        def swap(block):
            if isinstance(block, Summary):
                return Summary(tuple((swap(row), words) for row, words in block.rows))
            if getattr(block, "chain", None) is chain:
                return block._replace(chain=wrong)
            return wrong if block is chain else block

        cases = {name: swapped(case) for name, case in part.cases.items()}
        return replace(part, blocks=tuple(map(swap, part.blocks)), main=swap(part.main), cases=cases)

    return Derivation(swapped(script))


def with_each_step_wrong(script, change):
    """For each step, also of the parts: its rule, its script, and its chain up to that step, which is wrong."""
    for part in (script, *script.parts):
        for chain in part.chains:
            for place, step in enumerate(chain.steps):
                steps = (*chain.steps[:place], replace(step, term=change(chain, step)))
                yield step.rule, part, replace(chain, steps=steps)


def all_steps(derivation):
    return [step for chain in derivation._script.chains for step in chain.steps]


def step_number(derivation, rule, which=-1):
    return [number for number, step in enumerate(all_steps(derivation)) if step.rule == rule][which]
