"""What a diff's own text says about the lines that it changes."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import zip_longest

from vpq.diff.model import Edit, FileDiff, Hunk
from vpq.syntax.lines import line_key, nonblank
from vpq.syntax.outline import Scope, definition_pattern, first_depth
from vpq.text import indent_of


class ChangedLines:
    """The lines that all of a file's hunks remove and add."""

    def __init__(self, diff: FileDiff) -> None:
        self.path, self._hunks = diff.path, diff.hunks
        self.has_old_file = diff.has_old_file

    @cached_property
    def removed(self) -> Counter[str]:
        return Counter(line_key(line) for edit in self._edits() for line in edit.removed)

    @cached_property
    def added(self) -> Counter[str]:
        return Counter(line_key(line) for edit in self._edits() for line in edit.added)

    def renames(self, old: Scope, new: Scope) -> bool:
        """Could the diff, by a rename or a split, turn the one scope into the other?"""
        gone, created = self._defined
        pairs = zip_longest(old, new)
        return next((was in gone or now in created for was, now in pairs if was != now), False)

    @cached_property
    def _defined(self) -> tuple[set[str], set[str]]:
        """The names whose first line the diff removes, and those whose first line it adds."""
        gone: set[str] = set()
        created: set[str] = set()
        for edit in self._edits():
            before, after = self._definitions(edit.removed), self._definitions(edit.added)
            gone |= {name for name, _ in before - after}
            created |= {name for name, _ in after - before}
        return gone, created

    def _definitions(self, lines: list[str]) -> set[tuple[str, int]]:
        pattern = definition_pattern(self.path)
        matches = map(pattern.match, lines) if pattern else ()
        return {(found[2], indent_of(found.string)) for found in matches if found}

    def _edits(self) -> Iterator[Edit]:
        return (edit for hunk in self._hunks for edit in hunk.edits())


def aligned_edits(hunk: Hunk) -> Iterator[Edit]:
    """Slide each insertion or deletion so that it starts on a statement of its own.

    Where lines repeat, diff may start one on the bracket that ends the statement above.
    """
    old, new, edits = hunk.old, hunk.new, list(hunk.edits())
    floor = 0
    ceilings = [*(edit.old_offset for edit in edits[1:]), len(old)]
    for edit, ceiling in zip(edits, ceilings, strict=True):
        if not (edit.removed and edit.added):
            room = range(floor + 1 - edit.old_offset, ceiling - edit.old_offset - len(edit.removed))
            edit = min(_equivalent_edits(edit, old, new, room), key=_misalignment)
        floor = edit.old_offset + len(edit.removed)
        yield edit


def _equivalent_edits(edit: Edit, old: list[str], new: list[str], room: range) -> Iterator[Edit]:
    """The same insertion or deletion, as it reads from each line that it could start on."""
    yield edit
    side, start = (old, edit.old_offset) if edit.removed else (new, edit.new_offset)
    size = len(edit.removed or edit.added)
    for step in (1, -1):
        by = step
        while by in room and side[at := start + by - (step > 0)] == side[at + size]:
            lines = side[start + by : start + by + size]
            removed, added = (lines, []) if edit.removed else ([], lines)
            yield Edit(edit.old_offset + by, edit.new_offset + by, removed, added)
            by += step


def _misalignment(edit: Edit) -> tuple[int, bool]:
    """It is best to start at the shallowest line, and not to end on a decorator."""
    lines = nonblank(edit.removed or edit.added)
    return first_depth(lines) or 0, any(line.lstrip().startswith("@") for line in lines[-1:])
