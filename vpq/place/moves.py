"""Following a hunk's code to another file."""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from vpq.diff.model import FileDiff, Hunk
from vpq.place.conform import conformed
from vpq.place.hints import Hints
from vpq.place.home import Home
from vpq.place.hunk import place_hunk
from vpq.place.outcome import Placement, conflict
from vpq.place.target import Target, read_target
from vpq.source import Source
from vpq.syntax.outline import is_python
from vpq.text import encode


def followed(
    source: Source,
    base: Source | None,
    diff: FileDiff,
    hints: Sequence[Hints],
    placements: list[Placement],
) -> list[Placement]:
    """The placements, with each conflict whose code has left the file placed where it went."""
    moves = _Moves(source, base, diff.path)
    result = [
        (moves.follow(hunk, known) if each.may_have_moved else None) or each
        for hunk, known, each in zip(diff.hunks, hints, placements, strict=True)
    ]
    # If all that can be traced of a missing file is in one other, the file was renamed.
    ends = {each.path for each in result if each.path and not each.is_conflict}
    if not moves.old and len(ends) == 1 and (target := read_target(source, ends.pop())):
        for number, each in enumerate(result):
            if not each.path:
                result[number] = moves.place(target, diff.hunks[number], hints[number])
    return result


class _Moves:
    """Where a file's code went. vLLM's model files are near copies, so a fit alone is no proof."""

    def __init__(self, source: Source, base: Source | None, path: str) -> None:
        self.source = source
        self.base = base
        self.path = path
        self.old = read_target(source, path)
        self._holders: dict[str, list[Target]] = {}

    def follow(self, hunk: Hunk, hints: Hints) -> Placement | None:
        """The hunk's outcome in the one file that its code moved to. None if it didn't move."""
        home = hints.first_home(self.old or Target(self.path, []), hunk)
        if self.old and (not home.names or home.is_in(self.old)):
            return None
        holders = self._holding(home) if home.names else self._successors
        tried = [
            self.place(target, hunk, hints)
            for target in holders
            if not home.names or self._is_move(target, home, hunk, hints, len(holders) == 1)
        ]
        found = [each for each in tried if not each.is_conflict]
        if len(found) > 1:
            return conflict(f"its code may have moved to {' or '.join(x.path for x in found)}")
        if found:
            return found[0]
        return tried[0] if len(tried) == 1 else None

    def place(self, target: Target, hunk: Hunk, hints: Hints) -> Placement:
        # Its line numbers mean nothing in another file.
        hunk = conformed(target, hunk)[0]._replace(old_start=None, new_start=None)
        placement = place_hunk(target, hunk, hints)
        reasons = (f"moved from {self.path}", *placement.reasons)
        return placement._replace(path=target.path, reasons=reasons)

    def _holding(self, home: Home) -> list[Target]:
        name = home.names[0]
        if name not in self._holders:
            paths = self.source.search(posixpath.splitext(self.path)[1], encode(name))
            targets = (read_target(self.source, path) for path in paths if path != self.path)
            self._holders[name] = [target for target in targets if target]
        return [target for target in self._holders[name] if home.is_in(target)]

    @cached_property
    def _successors(self) -> list[Target]:
        """The files that may stand for a missing one as a whole."""
        suffix = posixpath.splitext(self.path)[1]
        paths = [path for path in self.source.paths() if path.endswith(suffix)]
        if self.base:
            paths = [path for path in paths if not self.base.exists(path)]
        parts = [path for path in paths if self._is_part(path)]
        namesakes = [path for path in paths if self._is_namesake(path)]
        related = parts or (namesakes if len(namesakes) == 1 else [])
        return [target for path in related if (target := read_target(self.source, path))]

    def _is_move(self, target: Target, home: Home, hunk: Hunk, hints: Hints, alone: bool) -> bool:
        is_heir = not self.old and (self._is_part(target.path) or self._is_namesake(target.path))
        if self.base and hints.known:
            earlier = read_target(self.base, target.path)
            if earlier and home.is_in(earlier):
                # A twin that was always there counts only if the missing file was merged into it.
                return is_heir and self.place(earlier, hunk, hints).is_conflict
            alone = True
        if self._is_part(target.path) or self._imports(home.names[0], target.path):
            return True
        if self.old and home.names[:1] in self.old.scopes:
            return False  # The class has stayed, so this is another of the same name.
        # A class's name is its own, but models copy each other's functions name and all.
        is_class = is_python(self.path) and home.names[0].lstrip("_")[:1].isupper()
        return alone and (
            is_heir or is_class or f"/{self.source.package.copied_code_folder}/" not in target.path
        )

    def _is_part(self, path: str) -> bool:
        """Is it in the package that the module became?"""
        return path.startswith(f"{posixpath.splitext(self.path)[0]}/")

    def _is_namesake(self, path: str) -> bool:
        return posixpath.basename(path) == posixpath.basename(self.path) != "__init__.py"

    def _imports(self, name: str, destination: str) -> bool:
        module = destination.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        pattern = rf"from \.*([\w.]+) import (?:\([^)]*|.*)\b{re.escape(name)}\b"
        found = re.findall(pattern, "".join(self.old.lines)) if self.old else []
        return any(f".{module}".endswith(f".{each}") for each in found)
