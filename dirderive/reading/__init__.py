"""Formulas, assumptions, models and documents, read into terms. No text is ever executed."""
