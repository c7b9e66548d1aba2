"""Moving a change onto a source. `transplant` is the entry; docs/placement.md has the method."""
