"""A derivation's result as a number, at the user's data."""
