"""Expectations, entropies and divergences under one distribution of any family."""
