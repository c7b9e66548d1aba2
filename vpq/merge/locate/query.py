"""What is searched for: a hunk or one of its edits, with all that is known about its place."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vpq.diff.model import Edit, Hunk
from vpq.merge.locate.changed import ChangedLines, aligned_edits
from vpq.merge.locate.indexed import IndexedFile
from vpq.merge.locate.scope import ExpectedScope, depth_of_edit, scope_from_base, scope_from_patch
from vpq.merge.thresholds import NEAR_LINES, REACH
from vpq.syntax.lines import line_key, nonblank
from vpq.syntax.outline import Scope, definition_pattern, first_depth
from vpq.text import Span


class Excerpt(NamedTuple):
    """Some lines, and those around them. Both `above` and `below` run outward."""

    above: Sequence[str]
    lines: Sequence[str]
    below: Sequence[str]

    @classmethod
    def at(cls, lines: Sequence[str], span: Span) -> "Excerpt":
        above = lines[max(span.start - 2 * REACH, 0) : span.start][::-1]
        return cls(above, lines[span.start : span.stop], lines[span.stop : span.stop + 2 * REACH])


class PlaceInBase(NamedTuple):
    """Where a hunk's old side stands in the file that it was written for."""

    file: IndexedFile
    span: Span


class HunkQuery(NamedTuple):
    hunk: Hunk
    changed: ChangedLines
    base: PlaceInBase | None = None
    # Learnt from the hunks beside it: how far lines have shifted, the room between those hunks,
    # and the function that it shares with one of them.
    offset: int = 0
    window: Span = Span(0, sys.maxsize)
    shared_scope: ExpectedScope | None = None

    def has_lines_to_find(self, side: Sequence[str]) -> bool:
        """One side of a `diff -U0` hunk may be empty, but the base supplies its context."""
        return bool(side or self.base)

    def scope(self, file: IndexedFile, edit: Edit | None = None) -> ExpectedScope:
        """Where an edit belongs. The default is the hunk's first."""
        edit = edit or next(self.hunk.edits())
        if self.base:
            line = self.base.span.start + edit.old_offset
            return scope_from_base(self.base.file, line, depth_of_edit(edit))
        own = scope_from_patch(file, self.hunk, edit)
        return own if own.is_complete else self.shared_scope or own

    def admits(self, expected: ExpectedScope, scope: Scope, is_present: bool) -> bool:
        """A patch that is present may itself have renamed or split the scope."""
        is_inside = expected.admits(scope)
        return is_inside or (is_present and self.changed.renames(expected.names, scope))

    def edits(self, file: IndexedFile) -> Iterator["EditQuery"]:
        old, new, start = self.hunk.old, self.hunk.new, 0
        if self.base:
            above, _, below = Excerpt.at(self.base.file.lines, self.base.span)
            old, new = ([*above[::-1], *side, *below] for side in (old, new))
            start = len(above)
        for edit in aligned_edits(self.hunk):
            old_at, new_at = start + edit.old_offset, start + edit.new_offset
            removed = Excerpt.at(old, Span(old_at, old_at + len(edit.removed)))
            added = Excerpt.at(new, Span(new_at, new_at + len(edit.added)))
            yield EditQuery(removed, added, edit.old_offset, self.scope(file, edit), self)


class EditQuery(NamedTuple):
    """One run of changed lines. Both its sides are sought, since it may be present."""

    old: Excerpt
    new: Excerpt
    # Where the old lines start in the hunk.
    start: int
    scope: ExpectedScope
    hunk: HunkQuery

    @property
    def depth(self) -> int | None:
        return first_depth([*self.old.lines, *self.new.lines])

    @property
    def is_only_spacing(self) -> bool:
        return not nonblank([*self.old.lines, *self.new.lines])

    def adds_a_definition(self, path: str) -> bool:
        """Is it a new function or class, whose place among its siblings is free?"""
        pattern = definition_pattern(path)
        code = (line for line in nonblank(self.new.lines) if line.lstrip()[0] not in "#@")
        return not self.old.lines and bool(pattern and pattern.match(next(code, "")))

    def side(self, is_new: bool) -> Excerpt:
        return self.new if is_new else self.old

    def distinctive_lines(self, is_new: bool) -> list[str]:
        """One side's lines, less those that the patch only moves or that the context repeats."""
        other, changed = self.side(not is_new), self.hunk.changed
        opposite_in_file = changed.removed if is_new else changed.added
        opposite_here = Counter(map(line_key, other.lines))
        near = {line_key(line) for line in (*other.above[:NEAR_LINES], *other.below[:NEAR_LINES])}
        return [
            line
            for line in nonblank(self.side(is_new).lines)
            if (key := line_key(line)) not in near and opposite_in_file[key] <= opposite_here[key]
        ]
