"""Showing where a conflicting hunk came closest to fitting, and how that place differs."""

from collections import defaultdict
from difflib import SequenceMatcher
from itertools import zip_longest

from vpq.diff.model import Hunk
from vpq.place.evidence import SOME
from vpq.place.home import Home, depth_of_edit
from vpq.place.outcome import Fate, Placement
from vpq.place.sites import MOST_PLACES
from vpq.place.target import Target, key_of, written

_MOST_MISMATCHES = 3
_NOTHING = "(nothing)"


def explained(target: Target, hunk: Hunk, home: Home, reason: str) -> Placement:
    failed = Placement(Fate.CONFLICT, scope=str(home), reasons=(reason,))
    start = _nearest(target, hunk, home)
    if start is None:
        return failed._replace(line=_first_line(target, home))
    if not home.complete:
        scope = target.scope_at(start + hunk.leading, depth_of_edit(next(hunk.edits())))
        failed = failed._replace(scope=".".join(scope if home.admits(scope) else home.names))
    return failed._replace(line=start, mismatches=_mismatches(target, hunk, start))


def _nearest(target: Target, hunk: Hunk, home: Home) -> int | None:
    """Let each line of the hunk that its scope still has vote for where the hunk starts."""
    votes: dict[int, float] = defaultdict(float)
    loose = Home(home.names)
    for offset, key in enumerate(map(key_of, hunk.old)):
        for rank in target.ranks.get(key, [])[:MOST_PLACES]:
            number = target.numbers[rank]
            if loose.admits(target.scope_at(number + 1, None)):
                votes[max(number - offset, 0)] += target.weight(key)
    best = max(votes, key=votes.__getitem__, default=None)
    is_telling = best is not None and votes[best] >= min(SOME, target.weight_of(hunk.old) / 4)
    return best if is_telling else None


def _first_line(target: Target, home: Home) -> int | None:
    if not home.names or not home.is_in(target):
        return None
    return next(n for n in range(len(target.lines)) if home.admits(target.scope_at(n + 1, None)))


def _mismatches(target: Target, hunk: Hunk, start: int) -> tuple[tuple[str, str], ...]:
    old = hunk.old
    expected = [line.strip() for line in written(old)]
    found = [line.strip() for line in written(target.lines[start : start + len(old) + 3])]
    pairs: list[tuple[str, str]] = []
    for tag, i, j, k, m in SequenceMatcher(None, expected, found).get_opcodes():
        if j == len(expected):  # The lines past the hunk's end are no difference.
            m = min(m, k + j - i)
        if tag != "equal" and j:
            pairs += zip_longest(expected[i:j], found[k:m], fillvalue=_NOTHING)
    # What the hunk removes matters most.
    removed = {line.strip() for edit in hunk.edits() for line in edit.removed}
    return tuple(sorted(pairs, key=lambda pair: pair[0] not in removed)[:_MOST_MISMATCHES])
