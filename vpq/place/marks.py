"""Git-style conflict marks, for hunks that a person has to place."""

import re
from collections.abc import Sequence

from vpq.diff.model import Hunk
from vpq.place.outcome import Placement
from vpq.text import File, Splice

_MARK = re.compile(rb"^(?:<{7} upstream|\|{7} base|>{7} patch)\b", re.MULTILINE)


def has_marks(file: File | None) -> bool:
    return file is not None and _MARK.search(file.data) is not None


def marked(
    upstream: Sequence[str], base: Sequence[str], patch: Sequence[str], why: str
) -> list[str]:
    def whole(lines: Sequence[str]) -> list[str]:
        return [line if line.endswith("\n") else f"{line}\n" for line in lines]

    return [
        "<<<<<<< upstream\n",
        *whole(upstream),
        "||||||| base\n",
        *whole(base),
        "=======\n",
        *whole(patch),
        f">>>>>>> patch: {why}\n",
    ]


def mark_hunk(lines: Sequence[str], hunk: Hunk, failed: Placement, taken: list[Splice]) -> Splice:
    """Mark a hunk at its nearest candidate, clear of the lines that other hunks change."""
    old, new, why = hunk.old, hunk.new, "; ".join(failed.reasons)
    start = min(len(lines) if failed.line is None else failed.line, len(lines))
    end = min(start + len(old), len(lines))
    if in_the_way := [each.end for each in taken if each.start <= end and start <= each.end]:
        start = end = max(in_the_way)
    if start == len(lines) and lines and not lines[-1].endswith("\n"):
        start -= 1
    while start < end and old and new and lines[start] == old[0] == new[0]:
        start, old, new = start + 1, old[1:], new[1:]
    while start < end and old and new and lines[end - 1] == old[-1] == new[-1]:
        end, old, new = end - 1, old[:-1], new[:-1]
    return Splice(start, end, marked(lines[start:end], old, new, why))
