"""Computing the difference between two versions of a file."""

from collections.abc import Iterator

from vpq.diff.align import splices_between
from vpq.diff.model import ADDED, CONTEXT, REMOVED, FileDiff, Hunk, Line
from vpq.syntax.outline import Outline, first_depth, is_python
from vpq.text import File, Splice, plain_mode


def compare(path: str, before: File | None, after: File | None, context: int = 3) -> FileDiff:
    old, new = before.lines if before else [], after.lines if after else []
    old_mode, new_mode = (plain_mode(file.mode) if file else None for file in (before, after))
    hunks = tuple(_hunks(path, old, splices_between(old, new), context, bool(before and after)))
    return FileDiff(path if before else None, path if after else None, hunks, old_mode, new_mode)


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
        growth += sum(splice.growth for splice in group)


def _grouped(splices: list[Splice], context: int) -> list[list[Splice]]:
    groups: list[list[Splice]] = []
    for splice in splices:
        if groups and splice.start - groups[-1][-1].end <= 2 * context:
            groups[-1].append(splice)
        else:
            groups.append([splice])
    return groups
