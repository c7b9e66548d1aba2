"""The profile of any package but vLLM. All that is known of it is which files it installs."""

import re
from collections import Counter
from collections.abc import Iterable

from vpq.package.model import Package

SOURCE_FOLDERS = ("src", "python", "lib")

_NOT_CODE = re.compile(r"\.\.|__pycache__|[^/]*\.(?:dist-info|egg-info|data|libs)/|__editable__")


def canonical(distribution: str) -> str:
    """pip takes `Flashinfer_Python` and `flashinfer-python` for one name."""
    return re.sub(r"[-_.]+", "-", distribution).lower()


def likely_roots(distribution: str) -> list[str]:
    """Guesses at its folder, for when there is no metadata to ask."""
    name = canonical(distribution).replace("-", "_")
    return [f"{each}/" for each in dict.fromkeys((name, re.sub("^python_|_python$", "", name)))]


def roots_of(files: Iterable[str]) -> list[str]:
    """The folders and modules that hold these files, with the one that has most of them first.

    A folder with no `__init__.py` is a namespace, which other distributions may share.
    """
    modules = {path for path in files if path.endswith(".py") and not _NOT_CODE.match(path)}

    def root(path: str) -> str:
        folders = [path[: found.end()] for found in re.finditer("/", path)]
        packages = (folder for folder in folders if f"{folder}__init__.py" in modules)
        return next(packages, folders[-1] if folders else path)

    counts = Counter(map(root, modules))
    outermost = (each for each in counts if not each.startswith(tuple(counts.keys() - {each})))
    return sorted(outermost, key=lambda each: (-counts[each], each))


def other_package(distribution: str, roots: Iterable[str]) -> Package:
    """One of the roots that is named for the distribution counts as its main one."""
    likely = likely_roots(distribution)
    ordered = tuple(sorted(roots, key=lambda root: root not in likely)) or (likely[-1],)
    name = ordered[0].partition("/")[0].removesuffix(".py")
    return Package(
        name=name,
        title=canonical(distribution),
        repository="",
        version_modules=tuple(f"{name}/{each}.py" for each in ("_version", "version", "__init__")),
        native_paths=("csrc/", "cmake/", "CMakeLists.txt"),
        build_paths=("MANIFEST.in", "pyproject.toml", "setup.cfg", "setup.py"),
        inert_folders=tuple(
            f"{each}/"
            for each in ("benchmark", "benchmarks", "docker", "docs", "examples", "test", "tests")
        ),
        repository_folders=("tests",),
        built_modules=rf"{re.escape(name)}/(_\w*C\w*|_version|\w*_ops|lib\w*)\b",
        roots=ordered,
        source_folders=SOURCE_FOLDERS,
        distribution=canonical(distribution),
    )
