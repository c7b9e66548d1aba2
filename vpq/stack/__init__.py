"""The stack of patches on a tree. Each command plans in memory, and commits once."""
