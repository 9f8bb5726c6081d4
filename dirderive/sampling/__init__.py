"""From checked formulas to the source of a sampler. Only `runtime` and `loading` need NumPy and numba."""
