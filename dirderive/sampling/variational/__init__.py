"""Generates and runs coordinate ascent on the bound, from the checked variational derivation."""
