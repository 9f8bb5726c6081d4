"""The answers to questions about a model."""
