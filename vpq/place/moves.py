"""Following a hunk's code to another file."""

import posixpath
import re
from collections.abc import Iterator

from vpq.diff.model import Hunk
from vpq.outline import is_python
from vpq.place.home import Home
from vpq.place.hunk import Hints, homes, place_hunk
from vpq.place.outcome import Placement, conflict
from vpq.place.target import Target
from vpq.source import Source
from vpq.text import encode


def read_target(source: Source, path: str) -> Target | None:
    file = source.read(path)
    return Target(path, file.lines) if file else None


def follow(
    source: Source, base: Source | None, path: str, hunk: Hunk, hints: Hints
) -> Placement | None:
    """The hunk's place in the one file that its code moved to. None if it didn't move."""
    old = read_target(source, path)
    home = next(homes(old or Target(path, []), hunk, hints))
    if old and not _has_left(old, home):
        return None
    found = []
    for other in _candidates(source, path, hunk, home):
        target = read_target(source, other)
        if not target or not home.is_in(target) or not _is_move(source, base, path, target, home):
            continue
        placement = place_hunk(target, hunk, hints._replace(offset=0), strict=False)
        if not placement.is_conflict:
            reasons = (f"moved from {path}", *placement.reasons)
            found.append(placement._replace(path=other, reasons=reasons))
    if len(found) > 1:
        return conflict(f"its code may have moved to {' or '.join(each.path for each in found)}")
    return found[0] if found else None


def _has_left(old: Target, home: Home) -> bool:
    if home.names:
        return not home.is_in(old)
    return False


def _candidates(source: Source, path: str, hunk: Hunk, home: Home) -> Iterator[str]:
    needle = home.names[0] if home.names else max(map(str.strip, hunk.old), key=len, default="")
    found = source.search(posixpath.splitext(path)[1], encode(needle)) if needle else ()
    return (other for other in found if other != path)


def _is_move(source: Source, base: Source | None, path: str, target: Target, home: Home) -> bool:
    """Tell a move from a twin that was always there: vLLM's model files are near copies."""
    if base:
        earlier = read_target(base, target.path)
        if home.names:
            return not (earlier and home.is_in(earlier))
        return not earlier and (
            _related(path, target.path) or _same_definitions(base, path, target)
        )
    if _related(path, target.path) and not source.exists(path):
        return True
    if not home.names or not is_python(path):
        return False
    if _imports(source, path, home.names[0], target.path):
        return True
    is_class = home.names[0].lstrip("_")[:1].isupper()
    return is_class or "/models/" not in target.path


def _related(old: str, new: str) -> bool:
    """A module that became a package, or a file that kept its name in another folder."""
    stem, name = posixpath.splitext(old)[0], posixpath.basename(old)
    return new.startswith(f"{stem}/") or name == posixpath.basename(new) != "__init__.py"


def _same_definitions(base: Source, path: str, target: Target) -> bool:
    earlier = read_target(base, path)
    return earlier is not None and len(earlier.scopes & target.scopes) > len(earlier.scopes) / 2


def _imports(source: Source, path: str, name: str, destination: str) -> bool:
    file = source.read(path)
    module = posixpath.basename(destination.removesuffix(".py").removesuffix("/__init__"))
    pattern = rf"from [\w.]*\b{re.escape(module)} import (\([^)]*|.*)\b{name}\b"
    return file is not None and re.search(encode(pattern), file.data) is not None
