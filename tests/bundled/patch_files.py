"""The bundled series as files, read without vpq so that the tests don't take its word."""

import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from unittest import mock

from unidiff import PatchSet

from tests.support.paths import REPO

SERIES = REPO / "series"
PROBED_VERSIONS = ["0.18.1", "0.26.0", "0.28.0", "0.35.0"]


def patches_of(version: str) -> list[Path]:
    lines = (SERIES / version / "series").read_text().splitlines()
    names = [line.split()[0] for line in lines if line.strip() and not line.startswith("#")]
    return [(SERIES / version / name).resolve() for name in names]


def all_patches() -> list[Path]:
    return sorted(SERIES.resolve().glob("*/*.patch"))


def paths_in(patch: Path) -> list[str]:
    return [file.path for file in PatchSet(patch.read_text())]


@cache
def added_modules() -> dict[str, str]:
    """The text of each file that a patch adds, by its path in vLLM."""
    return {
        file.path: "".join(line.value for hunk in file for line in hunk)
        for patch in all_patches()
        for file in PatchSet(patch.read_text())
        if file.is_added_file
    }


def load_added(path: str, imports: dict[str, object] | None = None) -> ModuleType:
    """A fresh copy of an added module, which gets `imports` in place of the real packages."""
    module = ModuleType(path.removesuffix(".py").replace("/", "."))
    code = compile(added_modules()[path], path, "exec")
    with mock.patch.dict(sys.modules, {**(imports or {}), module.__name__: module}):
        exec(code, vars(module))
    return module
