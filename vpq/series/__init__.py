"""A series on disk: its order file, its patches' headers, and which version folder to use."""
