"""Finding the tree to work on, without importing it."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from vpq.errors import InputError
from vpq.package.model import Package
from vpq.package.vllm import VLLM
from vpq.settings import Settings, folders_upward
from vpq.tree.files import Tree
from vpq.tree.installed import active_environment, site_folders
from vpq.tree.shadow import ahead_on_path, command_on_path

_NAME_IT = "name it with --tree DIR, --venv DIR or --python EXE, or get one with `vpq checkout`"
# `-I` would also hide the user's site-packages, where pip puts vLLM without root.
_PROBE = """
import sys
sys.path[:] = filter(None, sys.path)
from importlib.util import find_spec
spec = find_spec(sys.argv[1])
print("\\n" + (spec and spec.origin or "-"))
"""


class NoTree(InputError):
    pass


def locate(settings: Settings, warns: bool = True) -> Tree:
    name, title = settings.package.name, settings.package.title
    folder = _find_package(settings, settings.package)
    real = folder.resolve() if folder.is_dir() else folder.parent.resolve() / folder.name
    if real.name != folder.name:
        raise InputError(f"{folder} is a link to {real}", f"give --tree a real {name}/ folder")
    tree = Tree(real.parent, settings.package)
    if not warns:
        return tree
    for where, other in islice(ahead_on_path(name), 1):
        if other.resolve() != real:
            settings.listener.warn(f"Python would import the {title} in {other} first, {where}")
    if tree.is_install or not settings.tree:
        _warn_of_other_command(tree, settings)
    return tree


def _warn_of_other_command(tree: Tree, settings: Settings) -> None:
    name = tree.package.name
    command, python = command_on_path(name) or (None, "")
    # An environment keeps its commands in bin/, and its packages in lib/python3.X/site-packages/.
    if command is None or Path(python).parents[1:2] == tree.root.parents[2:3]:
        return
    with suppress(InputError):
        other = _ask(python, name, InputError).resolve().parent
        if other != tree.root:
            settings.listener.warn(
                f"the command {command} runs the {tree.package.title} in {other}, not this one"
            )


def package_folder(given: Path, package: Package) -> Path | None:
    """A user may name the package's folder, the one that holds it, or a checkout above that."""
    top = package.tops[0]
    holders = (given, *(given / each for each in package.source_folders))
    places = (*(holder / top for holder in holders), *[given] * (given.name == top))
    return next(
        (each for each in places if each.is_dir() or (top != package.name and each.exists())), None
    )


def interpreter_folder(settings: Settings) -> str | None:
    """Where the named environment keeps its commands."""
    if settings.venv:
        return os.path.abspath(f"{settings.venv}/bin")
    is_path = settings.python and "/" in settings.python
    return os.path.dirname(os.path.abspath(str(settings.python))) if is_path else None


def _find_package(settings: Settings, package: Package) -> Path:
    name = package.name
    if settings.tree:
        given = Path(os.path.abspath(settings.tree))
        if found := package_folder(given, package):
            return found
        raise InputError(f"there is no {name}/ folder in {given}", "check --tree")
    if package is not VLLM and (found := _installed(settings, package)):
        return found
    if settings.venv:
        return _in_environment(Path(settings.venv), name, InputError)
    if settings.python:
        return _ask(settings.python, name, InputError)
    for folder in folders_upward():
        if os.path.isfile(folder / name / "__init__.py"):
            return folder / name
    active = active_environment()
    return _in_environment(Path(active), name, NoTree) if active else _ask("python3", name, NoTree)


def _installed(settings: Settings, package: Package) -> Path | None:
    """The checkout that is the current folder comes first, unless an environment is named."""
    here = None if settings.names_a_tree else package_folder(Path.cwd(), package)
    if here and (here / "__init__.py").is_file():
        return here
    places = (folder / package.tops[0] for folder in site_folders(settings))
    return next((each for each in places if (each.parent / package.roots[0]).exists()), None)


def _in_environment(prefix: Path, name: str, failure: type[InputError]) -> Path:
    modules = prefix.glob(f"lib*/python*/*-packages/{name}/__init__.py")
    found = {each.parent.resolve() for each in modules}
    if len(found) == 1:
        return found.pop()
    if not (prefix / "bin/python").exists():
        raise failure(f"{prefix} is not a Python environment", _NAME_IT)
    return _ask(str(prefix / "bin/python"), name, failure)


def _ask(python: str, name: str, failure: type[InputError]) -> Path:
    """Only the interpreter knows where an editable install points."""
    import subprocess

    # What is installed comes first. A package that only PYTHONPATH offers is the last resort.
    for flags in ("-BEc", "-Bc") if os.environ.get("PYTHONPATH") else ("-BEc",):
        try:
            command = [python, flags, _PROBE, name]
            run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
        except (OSError, subprocess.TimeoutExpired) as error:
            reason = error.strerror if isinstance(error, OSError) else "it does not answer"
            raise failure(f"can't run {python}: {reason}", _NAME_IT) from None
        ending = f"/{name}/__init__.py".encode()
        origins = [line for line in run.stdout.splitlines() if line.endswith(ending)]
        if origins:
            return Path(os.fsdecode(origins[-1])).parent
    raise failure(f"found no {VLLM.title if name == VLLM.name else name} for {python}", _NAME_IT)
