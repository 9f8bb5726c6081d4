"""SymPy expressions, the form in which results go out. `reading.importer` is the way in."""
