"""What is patched: the `Package` value, and vLLM's profile."""
