"""A tree on disk: finding it, reading it, and the one transaction that writes to it."""
