"""Finding the vLLM to work on, without importing it."""

import os
from pathlib import Path

from vpq.errors import InputError
from vpq.settings import Settings, folders_upward
from vpq.tree.files import Tree

_NAME_IT = "name it with --tree DIR, --venv DIR or --python EXE, or get one with `vpq checkout`"
# `-I` would also hide the user's site-packages, where pip puts vLLM without root.
_PROBE = """
import sys
sys.path[:] = filter(None, sys.path)
from importlib.util import find_spec
spec = find_spec("vllm")
print("\\n" + (spec and spec.origin or "-"))
"""


class NoTree(InputError):
    pass


def locate(settings: Settings) -> Tree:
    package = _find_package(settings)
    real = package.resolve()
    if real.name != "vllm":
        raise InputError(f"{package} is a link to {real}", "give --tree a real vllm/ folder")
    for where, other in _ahead_on_path()[:1]:
        if other.resolve() != real:
            settings.listener.warn(f"Python would import the vLLM in {other} first, {where}")
    return Tree(real.parent)


def interpreter_folder(settings: Settings) -> str | None:
    """Where the named environment keeps its commands."""
    if settings.venv:
        return os.path.abspath(f"{settings.venv}/bin")
    is_path = settings.python and "/" in settings.python
    return os.path.dirname(os.path.abspath(str(settings.python))) if is_path else None


def _find_package(settings: Settings) -> Path:
    if settings.tree:
        given = Path(os.path.abspath(settings.tree))
        for package in (given / "vllm", given):
            if package.name == "vllm" and package.is_dir():
                return package
        raise InputError(f"there is no vllm/ folder in {given}", "check --tree")
    if settings.venv:
        return _in_environment(Path(settings.venv), InputError)
    if settings.python:
        return _ask(settings.python, InputError)
    for folder in folders_upward():
        if _is_package(folder / "vllm"):
            return folder / "vllm"
    active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    return _in_environment(Path(active), NoTree) if active else _ask("python3", NoTree)


def _is_package(folder: Path) -> bool:
    return os.path.isfile(folder / "__init__.py")


def _in_environment(prefix: Path, failure: type[InputError]) -> Path:
    found = {
        each.parent.resolve() for each in prefix.glob("lib*/python*/*-packages/vllm/__init__.py")
    }
    if len(found) == 1:
        return found.pop()
    if not (prefix / "bin/python").exists():
        raise failure(f"{prefix} is not a Python environment", _NAME_IT)
    return _ask(str(prefix / "bin/python"), failure)


def _ask(python: str, failure: type[InputError]) -> Path:
    """Only the interpreter knows where an editable install points."""
    import subprocess

    # What is installed comes first. A vLLM that only PYTHONPATH offers is the last resort.
    for flags in ("-BEc", "-Bc") if os.environ.get("PYTHONPATH") else ("-BEc",):
        try:
            run = subprocess.run(
                [python, flags, _PROBE], stdin=subprocess.DEVNULL, capture_output=True, timeout=60
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            reason = error.strerror if isinstance(error, OSError) else "it does not answer"
            raise failure(f"can't run {python}: {reason}", _NAME_IT) from None
        origins = [line for line in run.stdout.splitlines() if line.endswith(b"/vllm/__init__.py")]
        if origins:
            return Path(os.fsdecode(origins[-1])).parent
    raise failure(f"found no vLLM for {python}", _NAME_IT)


def _ahead_on_path() -> list[tuple[str, Path]]:
    listed = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    places = [("when started in this folder", "."), *(("by PYTHONPATH", each) for each in listed)]
    packages = ((where, Path(folder).absolute() / "vllm") for where, folder in places)
    return [(where, package) for where, package in packages if _is_package(package)]
