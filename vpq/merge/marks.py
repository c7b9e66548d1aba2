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


def marked_lines(sides: Sides, reasons: Iterable[Reason], end: str = "\n") -> list[str]:
    """The last mark has no line end if upstream's last line has none."""
    upstream, base, patch = sides[:3]
    lines = ["<<<<<<< upstream", *upstream, "||||||| base", *base, "=======", *patch]
    last_end = end if all(line.endswith("\n") for line in upstream) else ""
    last = f">>>>>>> patch: {'; '.join(map(str, reasons))}{last_end}"
    return [*(line if line.endswith("\n") else line + end for line in lines), last]


def with_side(file: File, side: Side) -> File:
    """Marks that can't be read in just one way are left as they are."""

    def chosen(found: re.Match[bytes]) -> bytes:
        _, *patch = _DIVIDER.split(found["rest"])
        if side == "patch" and len(patch) != 1:
            return found[0]
        text: bytes = found["upstream"] if side == "upstream" else patch[0]
        return text if found[0].endswith(b"\n") else re.sub(rb"\r?\n\Z", b"", text)

    return File(_MARKED.sub(chosen, file.data), file.mode)
