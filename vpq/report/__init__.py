"""What vpq tells its callers: each patch's outcome, in words, and the report of a command."""
