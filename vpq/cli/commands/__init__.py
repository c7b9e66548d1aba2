"""One module for each few commands that go together. Only the one in use is loaded."""
