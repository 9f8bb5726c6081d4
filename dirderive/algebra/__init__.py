"""Rewriting formulas: the rules, and the order in which to simplify or take a limit."""
