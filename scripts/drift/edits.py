"""The edits that upstream made between two releases, each of which stands for a patch."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .code import Lines, Sources, spliced, squeezed

CONTEXT = 3
MIN_DISTINCTIVE_CHARS = 30
MAX_EDIT_LINES = 40


@dataclass(frozen=True)
class Edit:
    """Lines `start:end` of `path` in BASE become `added`."""

    path: str
    source: Lines
    start: int
    end: int
    added: Lines

    @property
    def removed(self) -> Lines:
        return self.source[self.start : self.end]

    @property
    def above(self) -> Lines:
        return self.source[max(0, self.start - CONTEXT) : self.start]

    @property
    def below(self) -> Lines:
        return self.source[self.end : self.end + CONTEXT]

    @property
    def result(self) -> Lines:
        return spliced(self.source, self.start, self.end, self.added)

    def as_patch(self) -> str:
        """The edit as `git diff` prints it, default hunk heading included."""
        first = self.start - len(self.above)
        kept = len(self.above) + len(self.below)
        headings = (x for x in reversed(self.source[:first]) if re.match(r"[A-Za-z_$]", x))
        heading = next(headings, "").rstrip()[:80]
        old, new = kept + len(self.removed), kept + len(self.added)
        parts = [(" ", self.above), ("-", self.removed), ("+", self.added), (" ", self.below)]
        return (
            f"diff --git a/{self.path} b/{self.path}\n--- a/{self.path}\n+++ b/{self.path}\n"
            + f"@@ -{first + 1},{old} +{first + 1},{new} @@ {heading}".rstrip()
            + "\n"
            + "".join(sign + line for sign, lines in parts for line in lines)
        )


def upstream_edits(base: Sources, following: Sources) -> Iterator[Edit]:
    for path, old in base.items():
        new = following.get(path, old)
        if new == old:
            continue
        for tag, i, j, k, m in difflib.SequenceMatcher(None, old, new).get_opcodes():
            small = max(j - i, m - k) <= MAX_EDIT_LINES
            if tag != "equal" and small and len(squeezed(new[k:m])) >= MIN_DISTINCTIVE_CHARS:
                yield Edit(path, old, i, j, new[k:m])
