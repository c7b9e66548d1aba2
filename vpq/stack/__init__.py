"""A stack of patches on a source, and evaluating a series. Nothing here writes a file."""
