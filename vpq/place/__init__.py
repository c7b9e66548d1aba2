"""A patch and file text to new text, or the reason why not. See docs/placement.md."""
