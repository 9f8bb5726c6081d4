"""Two quick kernels for weights of the form (prior[g, k] + n[g, k])·(smoothing[v] + m[v, k])/(mass + t[k]).

Each entry has a group g and a word v, and n, m and t count the other entries with the label k. Both kernels return by
how much the log joint has risen. Inside them, labels are counted from 0.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from dirderive.sampling.runtime.arithmetic import STRIDE, Numbers, compiled, next_seed, pick, uniform
from dirderive.sampling.runtime.data import State, zeros

LANES = 12  # groups that are visited side by side
MOST_IN_BATCHES = 1024  # labels
CHOOSING_SWEEPS = (2, 16, 32, 64, 96)  # after these the kernel stays, so that the chain keeps its distribution


def two_urns(
    labels: Numbers, groups: Numbers, words: Numbers, prior: Numbers, smoothing: Numbers, mass: float, kernel: str
) -> State:
    """The entries, group by group, with their counts. A place that holds no entry has the group 0."""
    urns = State(order=None, words=words.ravel(), prior=prior[:, 1:].copy(), smoothing=smoothing, mass=float(mass))
    urns.firsts, urns.sizes, is_sorted = extents(groups.ravel(), int(groups.max(initial=0)))
    if not is_sorted:
        urns.order = np.argsort(groups.ravel(), kind="stable")
        urns.words = urns.words[urns.order]
        urns.firsts, urns.sizes, _ = extents(groups.ravel()[urns.order], len(urns.sizes) - 1)
    urns.frequencies, urns.kernel, urns.sweeps = extents(urns.words, len(smoothing) - 1)[1], kernel, 0
    # Before the labels have settled, a word's list is guessed from how often the word occurs.
    guessed = np.minimum(np.sqrt(urns.frequencies), urns.prior.shape[1] / 2)
    count_urns(urns, labels.ravel() if is_sorted else labels.ravel()[urns.order], prefers_batches(urns, guessed))
    return urns


def count_urns(urns: State, labels: Numbers, is_batched: bool) -> None:
    size = urns.prior.shape[1]
    urns.is_batched, urns.totals, urns.counts, urns.pairs = is_batched, np.zeros(size, np.int32), None, None
    if is_batched:
        urns.counts = zeros("of words by labels", [len(urns.smoothing) - 1, 8 * math.ceil(size / 8) - 1], np.int32)
        count_in_rows(labels, urns.words, urns.totals, urns.counts)
    else:
        room = np.minimum(urns.frequencies, size) + 1
        urns.starts, urns.lengths = np.cumsum(room) - room, np.zeros(len(room), np.uint32)
        urns.pairs = np.zeros((room.sum(), 2), np.uint32)
        count_in_lists(labels, urns.words, urns.totals, urns.starts, urns.lengths, urns.pairs)


def prefers_batches(urns: State, lengths: Numbers) -> bool:
    """An entry costs a step for each label in its word's list, or for each eight labels in a batch."""
    size, factors = urns.prior.shape[1], np.concatenate([urns.prior[urns.prior > 0], urns.smoothing[1:], [urns.mass]])
    if not (factors.min() > 1e-5 and factors.max() < 1e7 and size <= MOST_IN_BATCHES):
        return False  # single precision could not hold the weights
    if urns.kernel:
        return bool(urns.kernel == "batched")
    has_long_lists = urns.frequencies @ lengths > (3 + size / 8) * urns.frequencies.sum()
    return bool(has_long_lists and np.count_nonzero(urns.sizes) >= LANES)


def sweep_two_urns(urns: State, labels: Numbers, rng: Any) -> float:
    flat = labels.ravel() if urns.order is None else labels.ravel()[urns.order]
    urns.sweeps += 1
    if urns.sweeps in CHOOSING_SWEEPS:
        lengths = np.count_nonzero(urns.counts, axis=1) if urns.is_batched else urns.lengths
        if prefers_batches(urns, lengths) != urns.is_batched:
            count_urns(urns, flat, not urns.is_batched)
    shared = (
        next_seed(rng),
        flat,
        urns.words,
        urns.firsts,
        urns.sizes,
        urns.prior,
        urns.smoothing,
        urns.mass,
        urns.totals,
    )
    if urns.is_batched:
        gain: float = sweep_in_batches(*shared, urns.counts, (0,) * (urns.counts.shape[1] // 8))
    else:
        gain = sweep_by_lists(*shared, urns.starts, urns.lengths, urns.pairs)
    if urns.order is not None:
        labels.ravel()[urns.order] = flat
    return gain


@compiled
def extents(keys: Numbers, largest: int) -> tuple[Numbers, Numbers, bool]:
    """Where each key first stands, how often it does, and whether equal keys are always side by side."""
    firsts, sizes, is_sorted = np.zeros(largest + 1, np.int64), np.zeros(largest + 1, np.int64), True
    for place in range(len(keys)):
        key = keys[place]
        if key > 0:
            if sizes[key] == 0:
                firsts[key] = place
            is_sorted = is_sorted and firsts[key] + sizes[key] == place
            sizes[key] += 1
    return firsts, sizes, is_sorted


@compiled
def count_in_rows(labels: Numbers, words: Numbers, totals: Numbers, counts: Numbers) -> None:
    for place in range(len(words)):
        if words[place] > 0:
            totals[labels[place] - 1] += 1
            counts[words[place], labels[place] - 1] += 1


@compiled
def count_in_lists(
    labels: Numbers, words: Numbers, totals: Numbers, starts: Numbers, lengths: Numbers, pairs: Numbers
) -> None:
    """Each word has a list of pairs: a label, and its count with this word, which is never 0."""
    for place in range(len(words)):
        word, label = words[place], labels[place] - 1
        if word > 0:
            totals[label] += 1
            slot, end = starts[word], starts[word] + lengths[word]
            while slot < end and pairs[slot, 0] != label:
                slot += 1
            lengths[word] += slot == end
            pairs[slot, 0] = label
            pairs[slot, 1] += 1


@compiled
def sweep_by_lists(
    seed: Any,
    labels: Numbers,
    words: Numbers,
    firsts: Numbers,
    sizes: Numbers,
    prior: Numbers,
    smoothing: Numbers,
    mass: float,
    totals: Numbers,
    starts: Numbers,
    lengths: Numbers,
    pairs: Numbers,
) -> float:
    """The weight is share[k]·m[v, k] + share[k]·smoothing[v]. The first part is 0 outside v's list, and the
    second has a sum that is kept. The current label is tried first, and if it stays nothing is written.
    """
    size, one, gain, odds = len(totals), np.uint64(1), 0.0, 1.0
    own, share, running = np.zeros(size), np.zeros(size), np.zeros(size + 1)
    for group in range(1, len(sizes)):
        if sizes[group] == 0:
            continue
        first, end = np.uint64(firsts[group]), np.uint64(firsts[group] + sizes[group])
        counts, row, shares = np.zeros(size, np.int32), min(group, len(prior) - 1), 0.0
        for place in range(first, end):
            counts[np.uint32(labels[place] - 1)] += 1
        for k in range(size):
            own[k] = prior[row, k]
            share[k] = (own[k] + counts[k]) / (mass + totals[k])
            shares += share[k]
        for place in range(first, end):
            old, word = np.uint32(labels[place] - 1), np.uint32(words[place])
            start, length, extra = np.uint64(starts[word]), np.uint64(lengths[word]), smoothing[word]
            with_old, listed, old_slot = share[old], 0.0, start
            share[old] = 0.0
            for step in range(length):
                label = pairs[start + step, 0]
                old_slot = start + step if label == old else old_slot
                listed += share[label] * pairs[start + step, 1]
                running[step] = listed
            without_old = (own[old] + (counts[old] - 1)) / (mass + (totals[old] - 1))
            staying = without_old * (extra + (pairs[old_slot, 1] - 1))
            seed += STRIDE
            left = uniform(seed) * (staying + listed + extra * max(shares - with_old, 0.0)) - staying
            new, slot = old, start
            if 0 <= left < listed:
                while running[slot - start] <= left:
                    slot += one
                new = pairs[slot, 0]
            elif left >= listed:
                new = np.uint32(label_at(share, (left - listed) / extra, old))
                while slot < start + length and pairs[slot, 0] != new:
                    slot += one
            if new == old:
                share[old] = with_old
                continue
            if slot == start + length:
                pairs[slot, 0], pairs[slot, 1], length = new, 0, length + one
            odds *= share[new] * (extra + pairs[slot, 1]) / staying
            if not 1e-100 < odds < 1e100:
                gain, odds = gain + math.log(odds), 1.0
            pairs[slot, 1] += 1
            pairs[old_slot, 1] -= 1
            if pairs[old_slot, 1] == 0:
                length -= one
                pairs[old_slot, 0], pairs[old_slot, 1] = pairs[start + length, 0], pairs[start + length, 1]
            lengths[word], labels[place] = length, new + 1
            counts[old], totals[old] = counts[old] - 1, totals[old] - 1
            counts[new], totals[new] = counts[new] + 1, totals[new] + 1
            with_new = (own[new] + counts[new]) / (mass + totals[new])
            shares += without_old - with_old + with_new - share[new]
            share[old], share[new] = without_old, with_new
    return gain + math.log(odds)


@compiled
def label_at(share: Numbers, point: float, otherwise: Any) -> int:
    """The label at which the running sum of the shares passes the point. Whole blocks are skipped first."""
    first = 0
    while first + 32 <= len(share):
        block = 0.0
        for k in range(32):
            block += share[np.uint64(first + k)]
        if block > point:
            break
        first, point = first + 32, point - block
    for k in range(first, len(share)):
        point -= share[k]
        if point < 0:
            return k
    return int(otherwise)


@intrinsic
def propose(context: Any, blocks: Any, shares: Any, lane: Any, counts: Any, word: Any, extra: Any, chance: Any) -> Any:
    """A label in proportion to shares[lane, k]·(counts[word, k] + extra), eight labels at a time and with no branch.

    The labels are a table with eight columns and a row for each of the `blocks`. A column is drawn, and then a row.
    """
    floats, integers, integer = ir.VectorType(ir.FloatType(), 8), ir.VectorType(ir.IntType(32), 8), ir.IntType(32)
    nothing = floats([0.0] * 8)

    def write(context: Any, code: Any, signature: Any, values: Any) -> Any:
        def rows(place: int, kind: Any) -> list[Any]:
            data = code.bitcast(
                context.make_array(signature.args[place])(context, code, values[place]).data, kind.as_pointer()
            )
            first = code.gep(data, [code.mul(values[place + 1], ir.IntType(64)(len(blocks)))])
            return [code.load(code.gep(first, [integer(row)]), align=4) for row in range(len(blocks))]

        def spread(number: Any) -> Any:
            alone = code.insert_element(nothing, code.fptrunc(number, ir.FloatType()), integer(0))
            return code.shuffle_vector(alone, nothing, integers([0] * 8))

        def shifted(vector: Any, places: int) -> Any:
            return code.shuffle_vector(vector, nothing, integers([8] * places + list(range(8 - places))))

        running: list[Any] = []
        for share, count in zip(rows(1, floats), rows(3, integers), strict=True):
            weight = code.fmul(share, code.fadd(code.sitofp(count, floats), spread(values[5])), flags=["contract"])
            running.append(code.fadd(running[-1], weight, flags=["contract"]) if running else weight)
        columns = running[-1]
        for places in (1, 2, 4):
            columns = code.fadd(columns, shifted(columns, places))
        point = code.fmul(code.shuffle_vector(columns, nothing, integers([7] * 8)), spread(values[6]))
        is_past = code.zext(code.bitcast(code.fcmp_ordered(">", columns, point), ir.IntType(8)), integer)
        column = code.cttz(code.or_(is_past, integer(128)), ir.IntType(1)(1))
        within, passed = code.fsub(point, shifted(columns, 1)), integers([0] * 8)
        for row in running[:-1]:
            passed = code.sub(passed, code.sext(code.fcmp_ordered("<=", row, within), integers))
        return code.add(code.mul(code.extract_element(passed, column), integer(8)), column)

    return types.uint32(blocks, shares, types.uint64, counts, types.uint64, types.float64, types.float64), write


@compiled
def sweep_in_batches(
    seed: Any,
    labels: Numbers,
    words: Numbers,
    firsts: Numbers,
    sizes: Numbers,
    prior: Numbers,
    smoothing: Numbers,
    mass: float,
    totals: Numbers,
    counts: Numbers,
    blocks: Any,
) -> float:
    """A batch has the next entry of several groups, and all their labels are proposed at once, from upper bounds.

    A floor stands for mass + t[k]. And m[v, k] is raised by the `slack`, the number of entries before this one in the
    batch that have its word. Each proposal is then accepted with the ratio of its weight to that bound, which is exact.
    """
    size, group, batch, active, is_stale = len(totals), 1, 0, LANES, True
    gain = log_of_totals(totals, mass)
    priors, own = np.zeros((LANES, size)), np.zeros((LANES, size), np.int32)
    shares = np.zeros((LANES, 8 * len(blocks)), np.float32)
    floor, ceiling, weights, chances = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(LANES)
    least, most, stamps = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(len(counts), np.int64)
    places, ends, slack = np.zeros(LANES, np.uint32), np.zeros(LANES, np.uint32), np.zeros(LANES, np.int64)
    olds, news, taken = np.zeros(LANES, np.uint32), np.zeros(LANES, np.uint32), np.zeros(LANES, np.uint32)
    while True:
        steps, lane = len(labels), 0
        while lane < active:  # a lane that has finished its group takes the next, or else that of the last lane
            if places[lane] < ends[lane]:
                steps, lane = min(steps, int(np.int64(ends[lane] - places[lane]))), lane + 1
            elif group < len(sizes):
                places[lane], ends[lane] = firsts[group], firsts[group] + sizes[group]
                for k in range(size):
                    priors[lane, k], own[lane, k] = prior[min(group, len(prior) - 1), k], 0
                for place in range(places[lane], ends[lane]):
                    own[lane, np.uint32(labels[place] - 1)] += 1
                for k in range(size):
                    shares[lane, k] = (priors[lane, k] + own[lane, k]) * ceiling[k]
                group += 1
            else:
                active -= 1
                places[lane], ends[lane] = places[active], ends[active]
                for k in range(size):
                    priors[lane, k], own[lane, k], shares[lane, k] = (
                        priors[active, k],
                        own[active, k],
                        shares[active, k],
                    )
        if active == 0:
            return gain - log_of_totals(totals, mass)
        for _ in range(steps):
            for k in range(size if is_stale else 0):  # a floor holds for a whole batch that starts within its range
                if not least[k] <= totals[k] < most[k]:
                    least[k], most[k] = totals[k] - totals[k] // 256 - 4, totals[k] + totals[k] // 256 + 4
                    floor[k] = mass + max(least[k] - LANES, 0)
                    ceiling[k] = 1 / floor[k]
                    for other in range(active):
                        shares[other, k] = (priors[other, k] + own[other, k]) * ceiling[k]
            batch, odds, is_stale = batch + LANES, 1.0, False
            for one in range(active):  # take the entries out; one with slack leaves its word's count only at its turn
                old, word = np.uint32(labels[places[one]] - 1), np.uint32(words[places[one]])
                earlier, in_group = max(stamps[word] - batch, 0), own[one, old] - 1
                olds[one], taken[one], slack[one] = old, word, earlier
                own[one, old], stamps[word] = in_group, batch + earlier + 1
                counts[word, old] -= earlier == 0
                shares[one, old] = (priors[one, old] + in_group) * ceiling[old]
            for one in range(active):  # propose
                seed += STRIDE
                bits, word = np.int64(uniform(seed) * 2.0**53), taken[one]
                extra = smoothing[word] + slack[one]
                new = news[one] = propose(blocks, shares, np.uint64(one), counts, word, extra, (bits >> 29) * 2.0**-24)
                chances[one] = (bits & (2**29 - 1)) * 2.0**-29 * (extra + counts[word, new])
            for one in range(active):  # accept, or else draw from the weights themselves; and put the entries back
                old, new, word = olds[one], news[one], taken[one]
                totals[old] -= 1
                counts[word, old] -= slack[one] != 0
                is_stale |= totals[old] < least[old]
                extra = smoothing[word]
                if shares[one, new] == 0 or chances[one] * (mass + totals[new]) >= floor[new] * (
                    extra + counts[word, new]
                ):
                    for k in range(size):
                        weights[k] = (priors[one, k] + own[one, k]) * (extra + counts[word, k]) / (mass + totals[k])
                    seed += STRIDE
                    new, is_stale = np.uint32(pick(weights, size, np.int64(old), uniform(seed))), True
                in_group, with_word, place = own[one, new], counts[word, new], places[one]
                weight = priors[one, new] + in_group
                odds *= (
                    weight * (extra + with_word) / ((priors[one, old] + own[one, old]) * (extra + counts[word, old]))
                )
                shares[one, new] = (weight + 1) * ceiling[new]
                own[one, new], counts[word, new], totals[new] = in_group + 1, with_word + 1, totals[new] + 1
                labels[place], places[one] = new + 1, place + 1
            gain += math.log(odds)


@compiled
def log_of_totals(totals: Numbers, mass: float) -> float:
    found = 0.0
    for total in totals:
        found += math.lgamma(mass + total)
    return found
