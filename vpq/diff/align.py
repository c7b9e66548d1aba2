"""Finding which lines two versions of a file have in common."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from vpq.text import Splice


def splices_between(old: Sequence[str], new: Sequence[str]) -> list[Splice]:
    """Lines that stand once on each side anchor the result, which keeps functions in one piece."""
    splices: list[Splice] = []
    for (after_old, after_new), (stop_old, stop_new) in pairwise(_anchors(old, new)):
        for start, end, lines in _align(
            old[after_old + 1 : stop_old], new[after_new + 1 : stop_new]
        ):
            splices.append(Splice(after_old + 1 + start, after_old + 1 + end, lines))
    return splices


def common_length(one: Sequence[str], other: Sequence[str]) -> int:
    """How many elements the two have in common, in the same order."""
    from rapidfuzz.distance import LCSseq

    return int(LCSseq.similarity(one, other))


def _common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if old[n] != new[n]), shorter)
    tail = next((n for n in range(shorter - head) if old[-1 - n] != new[-1 - n]), shorter - head)
    return head, tail


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run of unique lines that are in the same order, between the common ends."""
    head, tail = _common_ends(old, new)
    a, b = old[head : len(old) - tail], new[head : len(new) - tail]
    in_old, in_new = Counter(a), Counter(b)
    places = {line: n for n, line in enumerate(b, head) if in_old[line] == in_new[line] == 1}
    pairs = [(n, places[line]) for n, line in enumerate(a, head) if line in places and line.strip()]
    # Patience sorting: `ends[k]` is the lowest place at which a run of k + 1 pairs can end.
    ends: list[int] = []
    lengths = []
    for _, place in pairs:
        lengths.append(length := bisect_left(ends, place))
        ends[length : length + 1] = [place]
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(run) - 1:
            run.append(pair)
    return [(head - 1, head - 1), *reversed(run), (len(old) - tail, len(new) - tail)]


def _align(old: Sequence[str], new: Sequence[str]) -> Iterator[Splice]:
    head, tail = _common_ends(old, new)
    a, b = old[head : len(old) - tail], new[head : len(new) - tail]
    if set(a).isdisjoint(b):
        yield from [Splice(head, head + len(a), b)] if a or b else []
        return
    from rapidfuzz.distance import Indel, Levenshtein

    # rapidfuzz compares hashes, so each line gets a number of its own to rule out a collision.
    numbers = {line: number for number, line in enumerate({*a, *b})}
    numbered = ([numbers[line] for line in side] for side in (a, b))
    # Indel keeps the most lines, but may need a bit of memory for every pair of them.
    edits = (Indel if len(a) * len(b) < 2 * 10**9 else Levenshtein).editops(*numbered)
    done_old = done_new = 0
    for block in edits.as_matching_blocks():
        if (block.a, block.b) != (done_old, done_new):
            yield Splice(head + done_old, head + block.a, b[done_new : block.b])
        done_old, done_new = block.a + block.size, block.b + block.size
