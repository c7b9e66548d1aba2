"""The drift benchmark. See docs/placement.md."""
