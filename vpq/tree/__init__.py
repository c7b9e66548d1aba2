"""A vLLM tree on disk: finding it, its state, and the one transaction that writes to it."""
