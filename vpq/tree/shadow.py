"""Warning when what serves would be another copy of the package than the one that vpq patches."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from vpq.tree.files import read_file

# The second form is how pip writes an interpreter's path that is long or has spaces.
_INTERPRETER = re.compile(
    rb"""#!(?:/bin/sh\n'''exec' ["']?([^"'\n]+?)["']? "\$0"|\S*/env +(\S+)|(\S+))"""
)


def ahead_on_path(name: str) -> Iterator[tuple[str, Path]]:
    """The copies that Python would import before an installed one, each with the reason."""
    listed = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    places = [("when started in this folder", "."), *(("by PYTHONPATH", each) for each in listed)]
    packages = ((where, Path(folder).absolute() / name) for where, folder in places)
    return ((where, path) for where, path in packages if os.path.isfile(path / "__init__.py"))


def command_on_path(name: str) -> tuple[Path, str] | None:
    """The package's own command, and the Python that runs it."""
    for folder in os.get_exec_path():
        command = Path(folder, name)
        if os.access(command, os.X_OK | os.R_OK) and (file := read_file(command)):
            found = _INTERPRETER.match(file.data)
            python = os.fsdecode(found[found.lastindex or 0]) if found else ""
            return (command, python) if "python" in os.path.basename(python) else None
    return None
