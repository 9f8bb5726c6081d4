"""Where the mathematics is in a LaTeX, Markdown, reStructuredText or notebook file."""
