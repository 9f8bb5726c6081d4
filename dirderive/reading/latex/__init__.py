"""Derivations that someone typed in LaTeX, read into terms. TeX itself is never run."""
