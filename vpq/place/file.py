"""Placing all the hunks of one file, so that each can learn from the others."""

import hashlib
from collections.abc import Sequence
from itertools import pairwise

from vpq.diff.model import FileDiff, Hunk
from vpq.place.conform import conformed
from vpq.place.exact import Match, placed_at
from vpq.place.home import Home
from vpq.place.hunk import Hints, Known, homes, place_hunk
from vpq.place.nearest import explained
from vpq.place.outcome import Fate, Placement
from vpq.place.target import Target
from vpq.text import encode


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def locate_in_base(base: Target | None, diff: FileDiff) -> list[Known | None]:
    if base is None:
        return [None] * len(diff.hunks)
    placements = place_hunks(base, diff, locate_in_base(None, diff), strict=True)
    return [
        Known(base, each.line) if each.fate is Fate.APPLIED and each.line is not None else None
        for each in placements
    ]


def place_hunks(
    target: Target, diff: FileDiff, known: Sequence[Known | None], strict: bool
) -> list[Placement]:
    if certain := _by_blob_id(target, diff):
        return certain
    hunks, notes = zip(*(conformed(target, hunk) for hunk in diff.hunks), strict=True)
    placements: list[Placement] = []
    offset = 0
    for hunk, origin in zip(hunks, known, strict=True):
        placements.append(place_hunk(target, hunk, Hints(origin, offset), strict))
        offset = offset if placements[-1].is_conflict else placements[-1].offset
    if len(hunks) > 1:
        placements = [
            _second_look(target, hunks, placements, number, known[number], strict)
            for number in range(len(hunks))
        ]
    return [
        each if each.fate is not Fate.APPLIED else each._replace(reasons=each.reasons + note)
        for each, note in zip(placements, notes, strict=True)
    ]


def _by_blob_id(target: Target, diff: FileDiff) -> list[Placement] | None:
    """If this is the very file that git's `index` line names, the line numbers are certain."""
    if not diff.blob_ids or any(hunk.shortfall for hunk in diff.hunks):
        return None
    blob = blob_id(encode("".join(target.lines)))
    before, done = (len(each) >= 7 and blob.startswith(each) for each in diff.blob_ids)
    if before == done:
        return None
    placements = []
    for hunk in diff.hunks:
        start, side = (hunk.new_start, hunk.new) if done else (hunk.old_start, hunk.old)
        if start is None or target.lines[start : start + len(side)] != side:
            return None
        placements.append(placed_at(target, hunk, Match(start, start + len(side), done)))
    return placements


def _second_look(
    target: Target,
    hunks: Sequence[Hunk],
    placements: list[Placement],
    number: int,
    known: Known | None,
    strict: bool,
) -> Placement:
    """Check a hunk whose function the patch doesn't name against its placed neighbours."""
    hunk, first = hunks[number], placements[number]
    if not (first.is_conflict or first.reasons or first.offset) or hunk.old_start is None:
        return first
    neighbours = [
        (hunks[n], placements[n])
        for n in (number - 1, number + 1)
        if 0 <= n < len(hunks) and not placements[n].is_conflict
    ]
    own = next(homes(target, hunk, Hints(known)))
    for _, neighbour in neighbours:
        if not first.is_conflict and first.offset == neighbour.offset:
            return first
    for _, neighbour in neighbours:
        expected = hunk.old_start + hunk.leading + neighbour.offset
        chain = target.chain_at(max(expected, 0), None)
        scope = tuple(definition.name for definition in chain)
        shares_function = (
            chain and chain[-1].keyword != "class" and ".".join(scope) == neighbour.scope
        )
        home = Home(scope, True) if shares_function and own.admits(scope) else None
        second = place_hunk(target, hunk, Hints(known, neighbour.offset, home), strict)
        if not second.is_conflict and (home or first.is_conflict):
            return second
    if not own.complete and not first.is_conflict and not _in_order(hunk, first, neighbours):
        return explained(target, hunk, own, "its only match is out of order with the other hunks")
    return first


def _in_order(hunk: Hunk, placed: Placement, neighbours: list[tuple[Hunk, Placement]]) -> bool:
    return all(
        ((other.old_start or 0) < (hunk.old_start or 0)) == ((at.line or 0) < (placed.line or 0))
        for other, at in neighbours
    )


def without_overlaps(placements: list[Placement]) -> list[Placement]:
    """Turn a hunk into a conflict if it changes lines that another hunk changes."""
    result = list(placements)
    changes = sorted(
        (each.path, splice.start, splice.end, number)
        for number, each in enumerate(placements)
        for splice in each.splices
    )
    for (path, start, end, one), (other_path, other_start, other_end, other) in pairwise(changes):
        if path == other_path and (other_start < end or (start, end) == (other_start, other_end)):
            reason = f"it changes the same place as hunk {placements[one].hunk}"
            result[other] = placements[other]._replace(
                fate=Fate.CONFLICT, splices=(), reasons=(reason,)
            )
    return result
