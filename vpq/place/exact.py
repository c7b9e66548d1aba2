"""Placing a hunk whose lines all stand in the file, byte for byte."""

from collections.abc import Sequence
from typing import NamedTuple

from vpq.diff.hunks import cut_off
from vpq.diff.model import Hunk
from vpq.place.home import Home, depth_of_edit
from vpq.place.outcome import Fate, Placement
from vpq.place.target import Target
from vpq.text import Splice


class Match(NamedTuple):
    """The hunk's old side starts at this line, or its new side if `done`."""

    start: int
    end: int
    done: bool

    def holds(self, other: "Match") -> bool:
        return self.start <= other.start and other.end <= self.end and self != other


def exact_matches(target: Target, hunk: Hunk, home: Home) -> list[Match]:
    depth, leading = depth_of_edit(next(hunk.edits())), hunk.leading
    matches = [
        Match(start, start + len(side), done)
        for done, side in ((False, hunk.old), (True, hunk.new))
        if side
        for start in target.find_exact(side)
        if _at_edges(target, hunk, start, start + len(side))
        and (
            home.admits(target.scope_at(start + leading, depth))
            # Text in a string can pass for code, but git's own heading is never misread.
            or (start + leading in target.quoted and target.git_heading(start) == hunk.heading)
        )
    ]
    if len(matches) != 2:
        return matches
    # Where one side is part of the other, as when lines are appended, the longer one is the truth.
    return [one for one, other in (matches, matches[::-1]) if not other.holds(one)]


def _at_edges(target: Target, hunk: Hunk, start: int, end: int) -> bool:
    """A hunk with no context on one side was written at the file's edge."""
    leading, trailing = hunk.leading, hunk.trailing
    if leading and not trailing and not hunk.shortfall and end != len(target.lines):
        return False
    return not (trailing and not leading and hunk.old_start == 0 and start)


def placed_at(target: Target, hunk: Hunk, match: Match) -> Placement:
    edits = list(hunk.edits())
    splices = tuple(
        Splice(at := match.start + edit.old_offset, at + len(edit.removed), edit.added)
        for edit in edits
    )
    stated = hunk.new_start if match.done else hunk.old_start
    return Placement(
        Fate.PRESENT if match.done else Fate.APPLIED,
        match.start,
        ".".join(target.scope_at(match.start + hunk.leading, depth_of_edit(edits[0]))),
        () if match.done else splices,
        offset=0 if stated is None else match.start - stated,
    )


def check_whole(hunk: Hunk, following: Sequence[str] | None) -> None:
    """Refuse a short hunk, unless the lines after its exact match show that nothing was lost."""
    if hunk.shortfall:
        missing = hunk.shortfall.missing_context
        if following is None or any(line.strip() for line in following[: missing or None]):
            raise cut_off(hunk.shortfall.patch_line)
