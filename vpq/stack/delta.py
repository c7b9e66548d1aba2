"""What a patch did to a file's bytes, in a form that needs no placing to replay."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from vpq.diff.align import splices_between
from vpq.source import Files
from vpq.text import File, decode, digest, encode

# A changed stretch longer than this is worth comparing line by line.
_WHOLE_STRETCH = 2048


class Replacement(NamedTuple):
    """Bytes `start:end` become `text`."""

    start: int
    end: int
    text: str


class Content(NamedTuple):
    """A file at one height of the stack. With no digest, it does not exist there."""

    digest: str | None
    mode: int = 0


class Change(NamedTuple):
    after: Content
    delta: tuple[Replacement, ...]


def content_of(file: File | None) -> Content:
    return Content(digest(file.data), file.mode) if file else Content(None)


def changes_between(before: Files, after: Files) -> dict[str, Change]:
    def data(file: File | None) -> bytes:
        return file.data if file else b""

    return {p: Change(content_of(f), delta(data(before[p]), data(f))) for p, f in after.items()}


# The checks and `matrix` push the same patch onto the same file several times.
@lru_cache(256)
def delta(old: bytes, new: bytes) -> tuple[Replacement, ...]:
    shorter = min(len(old), len(new))
    view = memoryview(old)
    head = bisect_left(range(shorter), True, key=lambda n: not new.startswith(view[: n + 1]))
    tail = bisect_left(range(shorter - head), True, key=lambda n: not new.endswith(view[-n - 1 :]))
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    if min(len(before), len(after)) <= _WHOLE_STRETCH:
        return (Replacement(head, head + len(before), decode(after)),)
    old_lines, new_lines = (data.splitlines(keepends=True) for data in (before, after))
    offsets = list(accumulate(map(len, old_lines), initial=head))
    splices = splices_between(*(list(map(decode, lines)) for lines in (old_lines, new_lines)))
    return tuple(Replacement(offsets[s.start], offsets[s.end], "".join(s.lines)) for s in splices)


def replayed(old: bytes, replacements: Iterable[Replacement]) -> bytes:
    parts, done = [], 0
    for start, end, text in replacements:
        parts += [old[done:start], encode(text)]
        done = end
    return b"".join([*parts, old[done:]])
