"""Placing all the hunks of one file, so that each can learn from the others."""

import hashlib
from collections.abc import Sequence

from vpq.diff.model import FileDiff
from vpq.place.conform import conformed
from vpq.place.exact import match_at, placed_at
from vpq.place.hints import Changes, Hints, Known
from vpq.place.hunk import BY_NUMBER, place_hunk, refused
from vpq.place.outcome import Fate, Placement
from vpq.place.target import Target
from vpq.text import encode


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def hints_for(diff: FileDiff, base: Target | None) -> list[Hints]:
    """A base teaches nothing about a hunk that is not in it as written."""
    blind = [Hints(Changes(diff.path, diff.hunks))] * len(diff.hunks)
    if base is None:
        return blind
    return [
        hints._replace(known=Known(base, each.line))
        if each.fate is Fate.APPLIED
        and each.line is not None
        and each.reasons in ((), (BY_NUMBER,))
        else hints
        for hints, each in zip(blind, place_hunks(base, diff, blind), strict=True)
    ]


def place_hunks(target: Target, diff: FileDiff, hints: Sequence[Hints]) -> list[Placement]:
    if certain := _by_blob_id(target, diff):
        return certain
    hunks, notes = zip(*(conformed(target, hunk) for hunk in diff.hunks), strict=True)
    placements: list[Placement] = []
    shift = 0
    for hunk, known in zip(hunks, hints, strict=True):
        placed = place_hunk(target, hunk, known._replace(shift=shift))
        placements.append(placed)
        if not placed.is_conflict and hunk.old_start is not None:
            shift = placed.shift
    has_drifted = any(each.offset or each.reasons not in ((), (BY_NUMBER,)) for each in placements)
    if has_drifted and len(hunks) > 1:
        from vpq.place.neighbours import reconsidered

        placements = reconsidered(target, hunks, hints, placements)
    for number, each in enumerate(placements):
        if BY_NUMBER in each.reasons and (has_drifted or _is_another_file(target, diff)):
            reason = "it has no context, and this is not the file that it was written for"
            placements[number] = refused(target, hunks[number], hints[number], reason)
        elif notes[number] and each.fate is Fate.APPLIED:
            placements[number] = each._replace(reasons=each.reasons + notes[number])
    return placements


def _named_sides(target: Target, diff: FileDiff) -> list[bool]:
    """Does git's `index` line name this very file as the one before, and as the one after?"""
    blob = blob_id(encode("".join(target.lines))) if diff.blob_ids else ""
    return [len(each) >= 7 and blob.startswith(each) for each in diff.blob_ids or ("", "")]


def _is_another_file(target: Target, diff: FileDiff) -> bool:
    return diff.blob_ids is not None and not _named_sides(target, diff)[0]


def _by_blob_id(target: Target, diff: FileDiff) -> list[Placement] | None:
    """In the file that the patch names, its line numbers are certain."""
    before, done = _named_sides(target, diff)
    if before == done or any(hunk.shortfall for hunk in diff.hunks):
        return None
    placements = []
    for hunk in diff.hunks:
        start = hunk.new_start if done else hunk.old_start
        match = None if start is None else match_at(target, hunk, start, done)
        if match is None:
            return None
        placements.append(placed_at(target, hunk, match))
    return placements


def without_overlaps(placements: list[Placement]) -> list[Placement]:
    """Turn a hunk into a conflict if it changes, or counts on, lines that another hunk does."""
    result = list(placements)
    claims = sorted(
        (each.path, start, stop, number)
        for number, each in enumerate(placements)
        for start, stop in (*(splice[:2] for splice in each.splices), *each.found)
    )
    held = ("", 0, 0, 0)
    for claim in claims:
        path, start, stop, number = claim
        overlaps = path == held[0] and (start < held[2] or (start, stop) == held[1:3])
        if overlaps and number != held[3]:
            reason = f"it fits the same place as hunk {placements[held[3]].hunk}"
            result[number] = placements[number].as_conflict(reason)
        else:
            held = claim
    return result
