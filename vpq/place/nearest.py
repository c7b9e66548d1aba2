"""Showing where a conflicting hunk came closest to fitting, and how that place differs."""

from collections import Counter
from difflib import SequenceMatcher
from itertools import zip_longest

from vpq.diff.model import Hunk
from vpq.place.home import Home
from vpq.place.outcome import Fate, Placement
from vpq.place.sites import MOST_PLACES
from vpq.place.target import Target, key_of, written

_MOST_MISMATCHES = 3


def explained(target: Target, hunk: Hunk, home: Home, reason: str) -> Placement:
    start = _nearest(target, hunk.old, home)
    if start is None:
        return Placement(Fate.CONFLICT, scope=str(home), reasons=(reason,))
    expected = [line.strip() for line in written(hunk.old)]
    found = [line.strip() for line in written(target.lines[start : start + len(hunk.old) + 3])]
    mismatches: list[tuple[str, str]] = []
    for tag, i, j, k, m in SequenceMatcher(None, expected, found).get_opcodes():
        if tag != "equal" and j > 0 and i < len(expected):
            mismatches += zip_longest(expected[i:j], found[k:m], fillvalue="(nothing)")
    # What the hunk removes matters most.
    removed = {line.strip() for edit in hunk.edits() for line in edit.removed}
    mismatches.sort(key=lambda pair: pair[0] not in removed)
    scope = ".".join(target.scope_at(start + hunk.leading, None)) if home.names else ""
    return Placement(
        Fate.CONFLICT,
        start,
        str(home) if home.complete else scope,
        reasons=(reason,),
        mismatches=tuple(mismatches[:_MOST_MISMATCHES]),
    )


def _nearest(target: Target, old: list[str], home: Home) -> int | None:
    """Let each line of the hunk that the file still has vote for where the hunk starts."""
    votes: Counter[int] = Counter()
    for offset, line in enumerate(old):
        key = key_of(line)
        for rank in target.ranks.get(key, [])[:MOST_PLACES]:
            number = target.numbers[rank]
            if Home(home.names).admits(target.scope_at(number + 1, None)):
                votes[max(number - offset, 0)] += round(100 * target.weight(key))
    if votes:
        return votes.most_common(1)[0][0]
    inside = (n for n in range(len(target.lines)) if home.admits(target.scope_at(n, None)))
    return next(inside, None) if home.names else None
