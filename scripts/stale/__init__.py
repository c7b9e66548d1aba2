"""The stale-code benchmark: patches that fit a later release exactly, and may crash there."""
