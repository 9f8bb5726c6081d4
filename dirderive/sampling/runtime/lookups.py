"""For a sum over the data that a subscript of the data restricts: the entries that have each value of it."""

from typing import Any

import numpy as np

from dirderive.sampling.runtime.data import Cells, Formula, State, each


def sorted_by(s: State, cells: Cells, key: Formula, largest: int) -> tuple[Any, Any]:
    """The indices of the cells, one row each, in the order of their keys; and the first row that has each key."""
    indices, keys = [np.zeros((0, len(cells.loops)), np.int32)], [np.zeros(0, np.int64)]
    for view in cells.chunks(s):
        indices.append(np.stack([getattr(view, name) for name, _, _ in cells.loops], axis=1).astype(np.int32))
        keys.append(each(key, view))
    all_keys = np.concatenate(keys)
    order = np.argsort(all_keys, kind="stable")
    return np.concatenate(indices)[order], np.searchsorted(all_keys[order], np.arange(largest + 2))
