"""From a script to a page, in each format and language."""
