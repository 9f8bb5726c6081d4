"""The checker. It evaluates terms at concrete values, and knows nothing of the rules."""
