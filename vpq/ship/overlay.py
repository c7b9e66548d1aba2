"""A patched copy of the package that costs next to nothing: links, and the patched files."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vpq.source import Files
from vpq.text import File, digest, digest_of
from vpq.tree import disk
from vpq.tree.files import Tree
from vpq.upstream.cache import Cache

_BYTECODE = "__pycache__"


class Mirror(NamedTuple):
    folder: Path
    # What shows when it is out of date: the tree's folders, and the files that are copies.
    folder_times: dict[str, int]
    copied: list[str]


def mirror(cache: Cache, tree: Tree, changes: Files) -> Mirror:
    """Named by its content, so that a running server's overlay is never changed under it."""
    times: dict[str, int] = {}
    paths = list(_walk(tree.root, tree.package.name, times))
    # Modules find their data by realpath(__file__), which a link would lead back to the install.
    data = [path for path in changes if not path.endswith(".py")]
    near_data = (p for p in paths if p.endswith(".py") and p not in changes)
    copied = [p for p in near_data if any(d.startswith(os.path.dirname(p) + "/") for d in data)]
    files = {**{path: tree.read(path) for path in copied}, **changes}
    hook = File(Path(__file__).with_name("overlay_site.py").read_bytes())
    files["sitecustomize.py"] = hook
    sources = [path for path in paths if _BYTECODE not in path]
    content = sorted((path, digest_of(file), file and file.mode) for path, file in files.items())
    name = digest(ascii((tree.root, sources, content)).encode())[:20]
    folder = cache.entry(f"overlays/{name}/site", lambda draft: _build(draft, tree, paths, files))
    return Mirror(folder, times, copied)


def _walk(root: Path, folder: str, times: dict[str, int]) -> Iterator[str]:
    if not folder.endswith(_BYTECODE):
        times[folder] = os.stat(f"{root}/{folder}").st_mtime_ns
    for entry in sorted(os.scandir(f"{root}/{folder}"), key=lambda each: each.name):
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(root, f"{folder}/{entry.name}", times)
        else:
            yield f"{folder}/{entry.name}"


def _build(draft: Path, tree: Tree, paths: list[str], files: Files) -> None:
    """Every folder is real, so that Python writes new bytecode here and not into the install."""
    linked = [path for path in paths if _source_of(path) not in files]
    written = {path: file for path, file in files.items() if file}
    for folder in {os.path.dirname(path) for path in (*linked, *written)}:
        os.makedirs(f"{draft}/{folder}", exist_ok=True)
    # Compiled extensions look for their libraries beside the package.
    for path in (*linked, *(each.name for each in tree.root.glob(f"{tree.package.name}*.libs"))):
        os.symlink(f"{tree.root}/{path}", f"{draft}/{path}")
    for path, file in written.items():
        disk.create(f"{draft}/{path}", file)
    disk.flush([f"{draft}/{path}" for path in written])


def _source_of(path: str) -> str:
    folder, is_bytecode, name = path.partition(f"/{_BYTECODE}/")
    return f"{folder}/{name.partition('.')[0]}.py" if is_bytecode else path
