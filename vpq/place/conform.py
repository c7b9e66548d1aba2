"""Giving a hunk the line ends and encoding of the file that it goes into."""

import re

from vpq.diff.model import ADDED, REMOVED, Hunk
from vpq.place.target import Target
from vpq.syntax.outline import is_python
from vpq.text import encode

_RAW_BYTES = re.compile("[\udc80-\udcff]+")


def conformed(target: Target, hunk: Hunk) -> tuple[Hunk, tuple[str, ...]]:
    """The hunk, and a note for each change to it that the user should hear of."""
    text = "".join(text for _, text in hunk.lines)
    is_crlf = bool(target.lines) and target.lines[0].endswith("\r\n")
    if not is_crlf and "\r" not in text and text.isascii():
        return hunk, ()
    fits = any(side and target.find_exact(side) for side in (hunk.old, hunk.new))
    # In Python source, a stray line end or byte is an accident. Elsewhere it may be the point.
    may_be_meant = not is_python(target.path) or _converts_line_ends(hunk)
    if may_be_meant and (fits or not target.lines):
        return hunk, ()
    notes: tuple[str, ...] = ()
    if _RAW_BYTES.search(text) and not _is_other_encoding(target):
        hunk = hunk._replace(lines=tuple((tag, _from_latin1(text)) for tag, text in hunk.lines))
        notes = ("its Latin-1 text was converted to UTF-8",)
    if len({line.endswith("\r\n") for line in target.lines if line.endswith("\n")}) == 1:
        end = "\r\n" if is_crlf else "\n"
        lines = tuple((tag, re.sub(r"\r?\n", end, text)) for tag, text in hunk.lines)
        hunk = hunk._replace(lines=lines)
    return hunk, notes


def _converts_line_ends(hunk: Hunk) -> bool:
    removed = {text for tag, text in hunk.lines if tag == REMOVED}
    added = {text for tag, text in hunk.lines if tag == ADDED} - removed
    return not {text.rstrip("\r\n") for text in removed - added}.isdisjoint(
        text.rstrip("\r\n") for text in added if text.strip()
    )


def _is_other_encoding(target: Target) -> bool:
    return any(map(_RAW_BYTES.search, target.lines))


def _from_latin1(text: str) -> str:
    def decoded(match: re.Match[str]) -> str:
        try:
            return encode(match[0]).decode("cp1252")
        except UnicodeDecodeError:
            return encode(match[0]).decode("latin-1")

    return _RAW_BYTES.sub(decoded, text)
