"""Placing a hunk whose lines all stand in the file, byte for byte."""

from collections.abc import Sequence
from typing import NamedTuple

from vpq.diff.hunks import cut_off
from vpq.diff.model import Hunk
from vpq.place.hints import Hints
from vpq.place.home import depth_of_edit
from vpq.place.outcome import Fate, Placement
from vpq.place.target import Span, Target
from vpq.text import Splice


class Match(NamedTuple):
    """These lines are the hunk's old side, or its new side if `done`."""

    span: Span
    done: bool


def match_at(target: Target, hunk: Hunk, start: int, done: bool) -> Match | None:
    side = hunk.new if done else hunk.old
    span = Span(start, start + len(side))
    fits = 0 <= start <= len(target.lines) and target.lines[span.start : span.stop] == side
    return Match(span, done) if fits else None


def on_its_line(target: Target, hunk: Hunk, hints: Hints) -> Match | None:
    """The match that stands where the patch's line numbers and the other hunks put it."""
    if hunk.old_start is None:
        return None
    start = hunk.old_start + hints.shift
    # A shift learnt from the hunk below says where this one ends.
    late = start + len(hunk.old) - len(hunk.new)
    places = ((start, False), (start, True), (late, True))
    found = [match for place in places if (match := match_at(target, hunk, *place))]
    return max(_admitted(target, hunk, hints, found), key=_size, default=None)


def exact_matches(target: Target, hunk: Hunk, hints: Hints) -> list[Match]:
    found = [
        Match(Span(start, start + len(side)), done)
        for done, side in ((False, hunk.old), (True, hunk.new))
        for start in target.find_exact(side)
    ]
    matches = _admitted(target, hunk, hints, found)
    # Where one side is part of the other, as when lines are appended, the longer is the truth.
    if len(matches) == 2:
        shorter, longer = sorted(matches, key=_size)
        if longer.span.holds(shorter.span):
            return [longer]
    return matches


def _size(match: Match) -> tuple[int, bool]:
    return match.span.stop - match.span.start, match.done


def _admitted(target: Target, hunk: Hunk, hints: Hints, matches: list[Match]) -> list[Match]:
    """The matches that are in the hunk's scope, and at the file's edge if the hunk was."""
    if not matches:
        return []
    home, depth = hints.first_home(target, hunk), depth_of_edit(next(hunk.edits()))
    leading, trailing = hunk.leading, hunk.trailing
    at_start = trailing and not leading and hunk.old_start == 0
    at_end = leading and not trailing and not hunk.shortfall

    def is_admitted(span: Span, done: bool) -> bool:
        change = span.start + leading
        if span.start == span.stop or not hints.window.holds(Span(change, change)):
            return False
        if (at_start and span.start) or (at_end and span.stop != len(target.lines)):
            return False
        if hints.admits(home, target.scope_at(change, depth), done):
            return True
        # Text in a string can pass for code, but the same heading and lines mean the same place.
        is_blind = not (hints.known or hints.home)
        return is_blind and target.git_heading(span.start) == hunk.heading != ""

    return [match for match in matches if is_admitted(*match)]


def placed_at(target: Target, hunk: Hunk, match: Match) -> Placement:
    edits, (start, stop) = list(hunk.edits()), match.span
    scope = ".".join(target.scope_at(start + hunk.leading, depth_of_edit(edits[0])))
    stated = hunk.new_start if match.done else hunk.old_start
    placement = Placement(
        Fate.PRESENT if match.done else Fate.APPLIED,
        start,
        scope,
        offset=0 if stated is None else start - stated,
        shift=stop - (hunk.old_start or 0) - len(hunk.old),
    )
    if match.done:
        spans = (Span(at := start + edit.new_offset, at + len(edit.added)) for edit in edits)
        return placement._replace(found=tuple(spans))
    splices = (
        Splice(at := start + edit.old_offset, at + len(edit.removed), edit.added) for edit in edits
    )
    return placement._replace(splices=tuple(splices))


def check_whole(hunk: Hunk, following: Sequence[str] | None) -> None:
    """Refuse a short hunk, unless the lines after its exact match show that nothing was lost."""
    if hunk.shortfall:
        missing = hunk.shortfall.missing_context
        if following is None or any(line.strip() for line in following[: missing or None]):
            raise cut_off(hunk.shortfall.patch_line)
