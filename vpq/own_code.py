"""Telling one install of vpq from another, so that neither uses what the other worked out."""

import os
from functools import cache

from vpq.text import digest


@cache
def code_digest() -> str:
    """Two installs from git can have one version and other code, so the code itself counts."""
    # Every start of `run` pays for this, and `Path.rglob` takes twice as long.
    sources = []
    for folder, inner, names in os.walk(os.path.dirname(__file__)):
        inner[:] = sorted(name for name in inner if name != "__pycache__")
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(f"{folder}/{name}", "rb", buffering=0) as source:
                sources.append(source.read())
    return digest(b"".join(sources))
