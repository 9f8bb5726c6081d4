"""Terms, what is known about them, and their bridge to SymPy."""
