"""Showing that the example merges in tests/merge/examples/ pin every rule of placement."""
