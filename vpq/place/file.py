"""Placing all the hunks of one file, so that each can learn from the others."""

import hashlib
from collections.abc import Sequence

from vpq.diff.model import FileDiff
from vpq.place.conform import conformed
from vpq.place.hints import Changes, Hints, Known
from vpq.place.hunk import place_hunk, refused
from vpq.place.numbered import BY_NUMBER, Named, all_by_number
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
    named = _named(target, diff)
    if certain := all_by_number(target, diff, named):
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
        if BY_NUMBER in each.reasons and (has_drifted or named.another):
            reason = "it has no context, and this is not the file that it was written for"
            placements[number] = refused(target, hunks[number], hints[number], reason)
        elif notes[number] and each.fate is Fate.APPLIED:
            placements[number] = each._replace(reasons=each.reasons + notes[number])
    return placements


def _named(target: Target, diff: FileDiff) -> Named:
    if not diff.blob_ids:
        return Named()
    blob = blob_id(encode("".join(target.lines)))
    before, after = (len(each) >= 7 and blob.startswith(each) for each in diff.blob_ids)
    return Named(before, after, another=not (before or after))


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
