"""What a patched source must satisfy. Each check gives Diagnostic values."""
