"""Following code that upstream moved to another function or file."""
