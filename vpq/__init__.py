"""vpq: a quilt-style patch-series manager for vLLM."""

__version__ = "0.1.0"
