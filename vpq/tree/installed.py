"""Finding the distributions in an environment, from their metadata alone."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from vpq.package.other import canonical, likely_roots, roots_of
from vpq.settings import Settings
from vpq.text import decode
from vpq.tree.files import read_file
from vpq.tree.record import Record

_SEARCH_PATH = "import sys; print('', *filter(None, sys.path), sep='\\n')"


def active_environment() -> str | None:
    return os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")


def site_folders(settings: Settings) -> list[Path]:
    """Where the named tree or environment keeps its packages."""
    if settings.tree:
        given = Path(os.path.abspath(settings.tree))
        return [given.parent if (given / "__init__.py").is_file() else given]
    active = active_environment()
    prefix = settings.venv or (None if settings.python else active)
    found = sorted(Path(prefix).glob("lib*/python*/*-packages")) if prefix else []
    config = read_file(f"{prefix}/pyvenv.cfg") if prefix else None
    if not found or (config and b"include-system-site-packages = true" in config.data):
        found = _search_path(f"{prefix}/bin/python" if prefix else settings.python or "python3")
    return list(dict.fromkeys(each.resolve() for each in found if each.is_dir()))


def distributions_in(folder: Path) -> Iterator[tuple[str, Path]]:
    """Each one's name and the folder of its metadata."""
    for name in sorted(os.listdir(folder)) if folder.is_dir() else ():
        if name.endswith(".dist-info"):
            yield canonical(name.removesuffix(".dist-info").rpartition("-")[0]), folder / name


def installed_roots(dist_info: Path) -> list[str]:
    """An editable install lists no code, but may still name its top-level packages."""
    record, names = (read_file(dist_info / name) for name in ("RECORD", "top_level.txt"))
    listed = roots_of(Record(record.data).digests) if record else []
    return listed or [f"{name}/" for name in decode(names.data if names else b"").split()]


def owner_of(folder: Path, path: str) -> str | None:
    """The distribution that lists this file, or else the one that has installed its folder."""
    if listed := listed_by(folder, [path]):
        return listed[path]
    row = b"\n" + os.fsencode(path.partition("/")[0])
    for name, dist_info in distributions_in(folder):
        if _checkout_of(dist_info):
            roots = installed_roots(dist_info) or likely_roots(name)
        else:
            roots = installed_roots(dist_info) if row in _rows(dist_info) else []
        if path.startswith(tuple(roots)):
            return name
    return None


def listed_by(folder: Path, paths: Collection[str]) -> dict[str, str]:
    """For those of the files that some RECORD lists, the name of that distribution."""
    found: dict[str, str] = {}
    for name, dist_info in distributions_in(folder) if paths else ():
        rows = _rows(dist_info)
        found |= {path: name for path in paths if os.fsencode(f"\n{path},") in rows}
    return found


def editable_version(settings: Settings, tree: Path) -> str | None:
    """The version under which the checkout that holds this tree was installed."""
    for folder in site_folders(settings._replace(tree=None)):
        for name, dist_info in distributions_in(folder):
            checkout = name == settings.package.distribution and _checkout_of(dist_info)
            if checkout and tree.is_relative_to(checkout):
                return dist_info.stem.rpartition("-")[2]
    return None


def _rows(dist_info: Path) -> bytes:
    record = read_file(dist_info / "RECORD")
    return b"\n" + record.data if record else b""


def _checkout_of(dist_info: Path) -> Path | None:
    """Where an editable install points."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        fields = json.loads((dist_info / "direct_url.json").read_bytes())
        if fields["dir_info"]["editable"]:
            return Path(unquote(fields["url"].removeprefix("file://"))).resolve()
    return None


def _search_path(python: str) -> list[Path]:
    import subprocess

    with suppress(OSError, subprocess.TimeoutExpired):
        command = [python, "-BEc", _SEARCH_PATH]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
        return [Path(os.fsdecode(line)) for line in done.stdout.splitlines() if line[:1] == b"/"]
    return []
