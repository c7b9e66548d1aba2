"""Placing by line number: in the very file that a patch names, or when it has no context."""

from itertools import takewhile
from typing import NamedTuple

from vpq.diff.model import FileDiff, Hunk
from vpq.place.exact import match_at, placed_at
from vpq.place.hints import Hints
from vpq.place.home import depth_of_edit
from vpq.place.outcome import NoPlace, Placement
from vpq.place.target import Target

BY_NUMBER = "placed by line number alone"


class Named(NamedTuple):
    """What git's `index` line says of a file: it is the one before the patch, after, or neither."""

    before: bool = False
    after: bool = False
    another: bool = False


def all_by_number(target: Target, diff: FileDiff, named: Named) -> list[Placement] | None:
    """The places of all hunks, if their line numbers can be taken together at their word."""
    if any(hunk.shortfall for hunk in diff.hunks):
        return None
    if named.before != named.after:
        return _as_stated(target, diff, done=named.after)
    if any(hunk.leading or hunk.trailing for hunk in diff.hunks):
        return None
    # With no context, the lines that hunks remove or add vouch for the numbers of the others.
    applied = _as_stated(target, diff, done=False) if any(h.old for h in diff.hunks) else None
    present = _as_stated(target, diff, done=True) if _shows_deletions(target, diff) else None
    if not applied:
        return present
    if present or named.another:
        return None
    pairs = zip(diff.hunks, applied, strict=True)
    return [each if hunk.old else each._replace(reasons=(BY_NUMBER,)) for hunk, each in pairs]


def insertion_by_number(target: Target, hunk: Hunk, hints: Hints) -> Placement:
    """An insertion from `diff -U0` has nothing but its line number and its heading."""
    if hunk.old_start is None:
        raise NoPlace("it has neither context nor a line number")
    start = hunk.old_start + hints.shift
    if there := match_at(target, hunk, start, done=True):
        return placed_at(target, hunk, there)
    match = match_at(target, hunk, start, done=False)
    scope = target.scope_at(max(start, 0), depth_of_edit(next(hunk.edits())))
    if not match or not hints.first_home(target, hunk).admits(scope):
        raise NoPlace("it has no context, and the file's lines have moved")
    if target.lines and hunk.old_start == 0:  # This is also how `diff -N` writes a new file.
        raise NoPlace("the file exists, with other content")
    if target.find_exact(hunk.new):
        raise NoPlace("it has no context, and its lines stand elsewhere in the file already")
    return placed_at(target, hunk, match)._replace(reasons=(BY_NUMBER,) if target.lines else ())


def _as_stated(target: Target, diff: FileDiff, done: bool) -> list[Placement] | None:
    placements = []
    for hunk in diff.hunks:
        start = hunk.new_start if done else hunk.old_start
        match = None if start is None else match_at(target, hunk, start, done)
        if match is None:
            return None
        placements.append(placed_at(target, hunk, match))
    return placements


def _shows_deletions(target: Target, diff: FileDiff) -> bool:
    """A deletion shows in the numbers of the lines below it. With none, its lines must be gone."""
    last = takewhile(lambda hunk: not hunk.new, reversed(diff.hunks))
    return not any(target.find_exact(hunk.old) for hunk in last)
