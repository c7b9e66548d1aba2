"""The note in a version's folder of the build that it was written for, if that is no release."""

import json
from contextlib import suppress
from pathlib import Path

from vpq.text import File

SOURCE_FILE = "written-for.json"
_FORMAT = 1


def source_note(names: list[str]) -> File:
    """Each name is as `--base` takes it. The first that can still be had counts."""
    return File(json.dumps({"format": _FORMAT, "sources": names}, indent=2).encode() + b"\n")


def noted_sources(folder: Path) -> list[str]:
    """A note that can't be read costs only the base, and a rebase warns when it has none."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        names = json.loads((folder / SOURCE_FILE).read_bytes())["sources"]
        return [name for name in names if isinstance(name, str)]
    return []
