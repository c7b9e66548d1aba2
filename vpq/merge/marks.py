"""Git-style conflict marks: writing them, finding them, and resolving them by side."""

import re
from collections.abc import Iterable
from typing import Literal

from vpq.merge.reasons import Reason
from vpq.merge.result import Sides
from vpq.text import File

Side = Literal["upstream", "patch"]

_MARK = re.compile(rb"^(?:<{7} upstream|\|{7} base|>{7} patch)\b", re.MULTILINE)
# A side may itself hold a line of equals signs, as a heading in a docstring does.
_MARKED = re.compile(
    rb"^<{7} upstream\r?\n(?P<upstream>.*?)^\|{7} base\r?\n(?P<rest>.*?)^>{7} patch\b[^\n]*\n?",
    re.MULTILINE | re.DOTALL,
)
_DIVIDER = re.compile(rb"^={7}\r?\n", re.MULTILINE)


def has_marks(file: File | None) -> bool:
    return file is not None and _MARK.search(file.data) is not None


def marked_lines(sides: Sides, reasons: Iterable[Reason]) -> list[str]:
    upstream, base, patch = ([x.removesuffix("\n") + "\n" for x in side] for side in sides[:3])
    end = f">>>>>>> patch: {'; '.join(map(str, reasons))}\n"
    return ["<<<<<<< upstream\n", *upstream, "||||||| base\n", *base, "=======\n", *patch, end]


def with_side(file: File, side: Side) -> File:
    """Marks that can't be read in just one way are left as they are."""

    def chosen(found: re.Match[bytes]) -> bytes:
        if side == "upstream":
            return found["upstream"]
        _, *patch = _DIVIDER.split(found["rest"])
        return bytes(patch[0]) if len(patch) == 1 else found[0]

    return File(_MARKED.sub(chosen, file.data), file.mode)
