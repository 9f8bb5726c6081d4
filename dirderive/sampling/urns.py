"""The kernels `listed` and `batched` need a weight (prior + n[g, k])·(smoothing + m[v, k])/(mass + t[k])."""

from typing import NamedTuple

from dirderive.sampling.function import Function
from dirderive.sampling.names import python_function
from dirderive.sampling.positions import Positions
from dirderive.sampling.step import Step
from dirderive.terms.build import variables
from dirderive.terms.nodes import ONE, ZERO, Loop, Term, Var, powers, substitute


class _Urn(NamedTuple):
    """The factor `constant` + a count of the other entries that have this label, and the same `row`."""

    constant: Term
    row: tuple[Term, ...]
    axes: tuple[Loop, ...]


def _urn(factor: Term, positions: Positions) -> _Urn | None:
    tables = {table.name: table for table in positions.tables.all.values()}
    reads = [read for read in variables(factor) if read.name in tables]
    if len(reads) != 1 or reads[0].key in (constant := factor - reads[0]).free:
        return None
    table, (*row, label), entry = tables[reads[0].name], reads[0].index or [ONE], positions.entries[0]
    if len(table.passes) != 1 or table.passes[0].where or label != positions.values[0].index:
        return None
    if table.left_out != [((), (), (*row, entry), ONE)] or any(entry.key in part.free for part in (*row, constant)):
        return None
    return _Urn(constant, tuple(row), table.axes[:-1])


def _three_urns(positions: Positions) -> tuple[_Urn, _Urn, _Urn] | None:
    """Those of the group, of the word, and of the label alone."""
    label, here = positions.values[0].index.name, positions.entries[0].free - {positions.entries[0].key}
    factors = powers(positions.tables(positions.cases[0].weight))[1]
    above, below = (
        [_urn(base, positions) for base, n in factors.items() if n == side and label in base.free]
        for side in (ONE, -ONE)
    )
    urns = [urn for urn in (*above, *below) if urn]
    if (len(above), len(below), len(urns), sum(label in (b**n).free for b, n in factors.items())) != (2, 1, 3, 3):
        return None
    total = urns[2]
    if (
        total.row
        or total.constant.free & {label, *here}
        or not all(len(urn.row) == 1 and urn.axes[0].low == ONE for urn in urns[:2])
    ):
        return None
    # The group is the one that changes more slowly from entry to entry, if the formula shows that.
    for group, word in sorted((urns[:2], urns[1::-1]), key=lambda pair: len(pair[0].row[0].free & here)):
        are_by_row = all(substitute(urn.constant, {urn.row[0]: ONE}).free.isdisjoint(here) for urn in (group, word))
        if are_by_row and label not in word.constant.free and positions.tables.facts.positive(word.constant):
            return group, word, total
    return None


def _is_stored_like(word: Term, positions: Positions) -> bool:
    """Whether it is an array with just the entries that the labels have, so that it needs no copy."""
    storage = positions.tables.storage
    if not isinstance(word, Var) or word.index != positions.position or not storage.model.is_finite(word.name):
        return False
    return storage.uses[word.name] == storage.uses[positions.entries[0].name]


def two_urn_step(positions: Positions, kernel: str) -> Step | None:
    (entry, *others), (label, *_), storage = positions.entries, positions.values, positions.tables.storage
    is_plain = (
        not others and len(positions.cases) == 1 and not positions.growing and storage.latent[entry.name] == "all"
    )
    if not is_plain or label.low != ONE or label.high.free & entry.free or (urns := _three_urns(positions)) is None:
        return None
    group, word, total = urns
    if not kernel and any(name.name in storage.latent for name in variables(group.row[0])):
        return None  # the entries would have to be sorted by group before every sweep
    names, labels, tables = storage.names, storage.attribute(entry.name), positions.tables
    code = Function(
        storage.layout, f"describe_{labels}", "Each entry's group and word, and the constants of the weight."
    )
    groups, words = (storage.layout.beside(entry, suffix) for suffix in ("groups", "words"))
    is_stored = _is_stored_like(word.row[0], positions)
    for line in positions.lines:
        with positions.visiting(code, line, [groups.key, words.key]):
            code.write(groups, code(group.row[0]))
            if not is_stored:
                code.write(words, code(word.row[0]))
    each_group, each_word = (urn.axes[0]._replace(index=code.local(hint)) for urn, hint in ((group, "g"), (word, "v")))
    prior, smoothing = (
        substitute(urn.constant, {urn.row[0]: lp.index}) for urn, lp in ((group, each_group), (word, each_word))
    )
    each_group = each_group if each_group.index.key in prior.free else each_group._replace(low=ZERO, high=ZERO)
    arrays = {names.new("prior"): ([each_group, label], prior), names.new("smoothing"): ([each_word], smoothing)}
    for name, (loops, value) in arrays.items():
        with code.loops(loops, writes=[f"@{name}[]"]):
            code.write(Var("@" + name, tuple(loop.index for loop in loops)), code(value))
    code.line(f"return {code(total.constant)}")
    kept, update = names.new(f"urns_of_{labels}"), names.new(f"update_{labels}")
    own = ", ".join(f"s.{name}" for name in (labels, f"{labels}_groups", f"{labels}_words", *arrays))
    counting = [
        f"s.{labels}_groups = np.zeros_like(s.{labels})",
        f"s.{labels}_words = "
        + (f"s.{names.of(variables(word.row[0])[0].key)}" if is_stored else f"np.zeros_like(s.{labels})"),
        *(tables.storage.allocation(name, loops) for name, (loops, _) in arrays.items()),
        f"mass = {code.called()}",
        f"s.{kept}, s.is_counted = two_urns({own}, mass, {kernel!r}), True",
        f"del s.{labels}_groups",
    ]
    lines = [
        "if not s.is_counted:",
        *(f"    {line}" for line in counting),
        f"return sweep_two_urns(s.{kept}, s.{labels}, rng)",
    ]
    heading = f"{positions.comment()}\n# Kernel: {kernel or 'listed or batched'}\n"
    return Step(update, [code.source(), heading + python_function(f"{update}(s, rng)", lines)], has_gain=True)
