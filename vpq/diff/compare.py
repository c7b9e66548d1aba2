"""Computing the difference between two versions of a file."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from vpq.diff.model import ADDED, CONTEXT, REMOVED, FileDiff, Hunk, Line
from vpq.syntax.outline import Outline, first_depth, is_python
from vpq.text import File, Splice, plain_mode

# Above this many lines, difflib is allowed to ignore very common ones to stay fast.
_EXHAUSTIVE_LINES = 2000


def splices_between(old: Sequence[str], new: Sequence[str]) -> list[Splice]:
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if old[n] != new[n]), shorter)
    tail = next((n for n in range(shorter - head) if old[-1 - n] != new[-1 - n]), shorter - head)
    a, b = old[head : len(old) - tail], new[head : len(new) - tail]
    matcher = SequenceMatcher(None, a, b, autojunk=len(b) > _EXHAUSTIVE_LINES)
    return [
        Splice(head + start, head + end, b[new_start:new_end])
        for tag, start, end, new_start, new_end in matcher.get_opcodes()
        if tag != "equal"
    ]


def compare(path: str, before: File | None, after: File | None, context: int = 3) -> FileDiff:
    old, new = before.lines if before else [], after.lines if after else []
    old_mode, new_mode = (plain_mode(file.mode) if file else None for file in (before, after))
    return FileDiff(
        path if before else None,
        path if after else None,
        tuple(_hunks(path, old, splices_between(old, new), context, bool(before and after))),
        old_mode,
        new_mode,
    )


def _hunks(
    path: str, old: list[str], splices: list[Splice], context: int, with_heading: bool
) -> Iterator[Hunk]:
    outline = Outline(path, old)
    growth = 0
    for group in _grouped(splices, context):
        first = group[0]
        start = done = max(first.start - context, 0)
        lines: list[Line] = []
        for splice in group:
            lines += ((CONTEXT, text) for text in old[done : splice.start])
            lines += ((REMOVED, text) for text in old[splice.start : splice.end])
            lines += ((ADDED, text) for text in splice.lines)
            done = splice.end
        lines += ((CONTEXT, text) for text in old[done : done + context])
        if is_python(path):
            depth = first_depth([*old[first.start : first.end], *first.lines])
            heading = outline.full_heading(first.start, depth)
        else:
            heading = outline.git_heading(start).replace("\r", " ")
        yield Hunk(tuple(lines), start, start + growth, heading if with_heading else "")
        growth += sum(len(splice.lines) - (splice.end - splice.start) for splice in group)


def _grouped(splices: list[Splice], context: int) -> list[list[Splice]]:
    groups: list[list[Splice]] = []
    for splice in splices:
        if groups and splice.start - groups[-1][-1].end <= 2 * context:
            groups[-1].append(splice)
        else:
            groups.append([splice])
    return groups
