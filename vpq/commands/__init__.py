"""One module for each command: settings go in, and a result comes out. Nothing here prints."""
