"""What became of a hunk."""

from enum import Enum
from typing import NamedTuple

from vpq.place.target import Span
from vpq.text import Splice


class Fate(Enum):
    APPLIED = "applied"
    PRESENT = "present"
    CONFLICT = "conflict"


class NoPlace(Exception):
    """A hunk can't be placed. The argument says why."""


class Placement(NamedTuple):
    fate: Fate
    # Where the hunk starts in the file, from 0. For a conflict, the nearest candidate.
    line: int | None = None
    scope: str = ""
    splices: tuple[Splice, ...] = ()
    # Why it is a conflict, or each way in which it is not an exact match.
    reasons: tuple[str, ...] = ()
    # A conflict's first lines that differ: what the patch expects, and what the file has.
    mismatches: tuple[tuple[str, str], ...] = ()
    offset: int = 0
    path: str = ""
    # Counted from 1 in its file. 0 stands for the file as a whole.
    hunk: int = 0
    # The lines that it found there already, which no other hunk may use.
    found: tuple[Span, ...] = ()
    # How far the lines below it stand from where the patch's old side has them.
    shift: int = 0
    # It was found in another function of its file.
    left_home: bool = False

    @property
    def may_have_moved(self) -> bool:
        return self.is_conflict or self.left_home

    @property
    def is_conflict(self) -> bool:
        return self.fate is Fate.CONFLICT

    @property
    def is_inexact(self) -> bool:
        return bool(self.reasons) and not self.is_conflict

    @property
    def where(self) -> str:
        parts = (self.path, self.hunk and f"hunk {self.hunk}", self.scope and f"in {self.scope}")
        return ", ".join(part for part in parts if part)

    def as_conflict(self, reason: str) -> "Placement":
        return self._replace(fate=Fate.CONFLICT, splices=(), found=(), reasons=(reason,))

    def describe(self) -> list[str]:
        at = "nearest: line" if self.is_conflict else "line"
        where = self.where + ("" if self.line is None else f" ({at} {self.line + 1})")
        reasons = ("already there",) * (self.fate is Fate.PRESENT) + self.reasons
        lines = [": ".join(part for part in (where, "; ".join(reasons)) if part)]
        for expected, found in self.mismatches:
            lines += [f"  expected:  {expected}", f"  found:     {found}"]
        return lines

    def as_json(self) -> dict[str, object]:
        return {
            "file": self.path,
            "hunk": self.hunk,
            "result": self.fate.value,
            "line": None if self.line is None else self.line + 1,
            "offset": self.offset,
            "scope": self.scope,
            "exact": not self.reasons,
            "reasons": list(self.reasons),
            "mismatches": [{"expected": a, "found": b} for a, b in self.mismatches],
        }


def conflict(reason: str, path: str = "") -> Placement:
    return Placement(Fate.CONFLICT, reasons=(reason,), path=path)
