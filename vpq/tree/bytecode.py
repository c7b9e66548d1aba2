"""Cached bytecode, which Python may run in place of a source file that has changed."""

import _imp
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

from vpq.settings import Listener

_UNCHECKED_HASH = b"\1\0\0\0"
# Python 3.11 changed the function that hashes a source. This is its first magic number.
_NEW_HASH_MAGIC = 3450


def bytecode_of(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each Python file among the paths, with each of its cached `.pyc` files."""
    modules: dict[str, dict[str, str]] = defaultdict(dict)
    for path in paths:
        if path.endswith(".py"):
            folder, name = os.path.split(path)
            modules[f"{folder}/__pycache__"][name.partition(".")[0]] = path
            if prefix := os.environ.get("PYTHONPYCACHEPREFIX"):
                modules[f"{prefix}/{folder}"][name.partition(".")[0]] = path
    for cache, sources in modules.items():
        if os.path.isdir(cache) and not os.path.islink(cache):
            for name in sorted(os.listdir(cache)):
                if ".pyc" in name and (source := sources.get(name.partition(".")[0])):
                    yield source, f"{cache}/{name}"


def stale_bytecode(paths: Iterable[str], listener: Listener) -> list[str]:
    """The `.pyc` files of another source, which Python would trust without a look."""
    stale = []
    for source, cached in bytecode_of(paths):
        with open(cached, "rb") as file:
            header = file.read(16)
        if header[4:8] != _UNCHECKED_HASH or not os.path.isfile(source):
            continue
        if (int.from_bytes(header[:2], "little") >= _NEW_HASH_MAGIC) != (
            sys.version_info >= (3, 11)
        ):
            listener.warn(f"can't tell whether {cached} is current; run vpq with that Python")
            continue
        with open(source, "rb") as file:
            # The public `source_hash` works only for this Python's own magic number.
            if header[8:] != _imp.source_hash(int.from_bytes(header[:4], "little"), file.read()):
                stale.append(cached)
    return stale
