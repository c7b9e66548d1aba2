"""Cutting a hunk into edits, each with all that is known about where it belongs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vpq.diff.model import Edit, Hunk
from vpq.place.hints import Hints
from vpq.place.home import Home
from vpq.place.target import Span, Target, key_of, written
from vpq.syntax.outline import definition_pattern, first_depth

# How many written lines of context count on each side, and how far a match may be from its place.
REACH = 20


class Passage(NamedTuple):
    """Some lines, and those around them. Both `above` and `below` run outward."""

    above: Sequence[str]
    lines: Sequence[str]
    below: Sequence[str]

    @classmethod
    def at(cls, lines: Sequence[str], span: Span) -> "Passage":
        above = lines[max(span.start - 2 * REACH, 0) : span.start][::-1]
        return cls(above, lines[span.start : span.stop], lines[span.stop : span.stop + 2 * REACH])


class Sought(NamedTuple):
    old: Passage
    new: Passage
    # Where the old lines stand in their hunk.
    offset: int
    home: Home
    hints: Hints

    @property
    def depth(self) -> int | None:
        return first_depth([*self.old.lines, *self.new.lines])

    def adds_a_definition(self, path: str) -> bool:
        """Is it a new function or class, whose place among its siblings is free?"""
        pattern = definition_pattern(path)
        code = (line for line in written(self.new.lines) if line.lstrip()[0] not in "#@")
        return not self.old.lines and bool(pattern and pattern.match(next(code, "")))

    def side(self, done: bool) -> Passage:
        return self.new if done else self.old

    def telling(self, done: bool) -> list[str]:
        """The lines of one side whose presence shows that side.

        A line that the patch only moves, or that its context repeats, is there either way.
        """
        other, changes = self.side(not done), self.hints.changes
        moved = changes.removed if done else changes.added
        here = Counter(map(key_of, other.lines))
        near = {key_of(line) for line in (*other.above[:3], *other.below[:3])}
        return [
            line
            for line in written(self.side(done).lines)
            if (key := key_of(line)) not in near and moved[key] <= here[key]
        ]


def sought_edits(target: Target, hunk: Hunk, hints: Hints) -> Iterator[Sought]:
    old, new, start = hunk.old, hunk.new, 0
    if hints.known:
        base, first = hints.known
        above, _, below = Passage.at(base.lines, Span(first, first + len(old)))
        old, new = ([*above[::-1], *side, *below] for side in (old, new))
        start = len(above)
    for edit in _aligned_edits(hunk):
        old_at, new_at = start + edit.old_offset, start + edit.new_offset
        yield Sought(
            Passage.at(old, Span(old_at, old_at + len(edit.removed))),
            Passage.at(new, Span(new_at, new_at + len(edit.added))),
            edit.old_offset,
            hints.home_for(target, hunk, edit),
            hints,
        )


def _aligned_edits(hunk: Hunk) -> Iterator[Edit]:
    """Diff may start a run on the bracket that ends the statement above. Start it on its own."""
    old, new, edits = hunk.old, hunk.new, list(hunk.edits())
    floor = 0
    ceilings = [*(edit.old_offset for edit in edits[1:]), len(old)]
    for edit, ceiling in zip(edits, ceilings, strict=True):
        if not (edit.removed and edit.added):
            room = range(floor + 1 - edit.old_offset, ceiling - edit.old_offset - len(edit.removed))
            edit = min(_slides(edit, old, new, room), key=_raggedness)
        floor = edit.old_offset + len(edit.removed)
        yield edit


def _slides(edit: Edit, old: list[str], new: list[str], room: range) -> Iterator[Edit]:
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


def _raggedness(edit: Edit) -> tuple[int, bool]:
    lines = written(edit.removed or edit.added)
    return first_depth(lines) or 0, any(line.lstrip().startswith("@") for line in lines[-1:])
