"""Git-style conflict marks, for hunks that a person has to place."""

import re
from collections.abc import Iterable, Sequence

from vpq.diff.model import Hunk
from vpq.merge.reasons import Reason
from vpq.merge.result import Sides
from vpq.text import File, Span, Splice

_MARK = re.compile(rb"^(?:<{7} upstream|\|{7} base|>{7} patch)\b", re.MULTILINE)


def has_marks(file: File | None) -> bool:
    return file is not None and _MARK.search(file.data) is not None


def marked_lines(sides: Sides, reasons: Iterable[Reason]) -> list[str]:
    upstream, base, patch = ([line.removesuffix("\n") + "\n" for line in side] for side in sides)
    end = f">>>>>>> patch: {'; '.join(map(str, reasons))}\n"
    return ["<<<<<<< upstream\n", *upstream, "||||||| base\n", *base, "=======\n", *patch, end]


def conflict_region(
    lines: Sequence[str], hunk: Hunk, nearest: int | None, taken: Iterable[Splice]
) -> tuple[Span, Sides]:
    """The lines to mark: at the nearest candidate, but clear of those that other hunks change."""
    old, new = hunk.old, hunk.new
    start = min(len(lines) if nearest is None else nearest, len(lines))
    end = min(start + len(old), len(lines))
    if in_the_way := [each.end for each in taken if each.start <= end and start <= each.end]:
        start = end = max(in_the_way)
    if start == len(lines) and lines and not lines[-1].endswith("\n"):
        start -= 1
    while start < end and old and new and lines[start] == old[0] == new[0]:
        start, old, new = start + 1, old[1:], new[1:]
    while start < end and old and new and lines[end - 1] == old[-1] == new[-1]:
        end, old, new = end - 1, old[:-1], new[:-1]
    return Span(start, end), Sides(lines[start:end], old, new)
