"""Finding where hunks belong in one file. `search.py` shows the steps in order."""
