"""Changes to a file as a whole: creating, deleting, renaming, and its mode."""

from collections.abc import Sequence

from vpq.diff.model import FileDiff
from vpq.place.conform import conformed
from vpq.place.marks import marked
from vpq.place.outcome import Fate, Placement, conflict
from vpq.place.target import Target, read_target
from vpq.source import Overlay
from vpq.text import File, encode, plain_mode


def write(work: Overlay, path: str, lines: Sequence[str], mode: int) -> None:
    work.changes[path] = File(encode("".join(lines)), mode)


def create(work: Overlay, diff: FileDiff) -> Placement:
    empty = Target(diff.path, [])
    lines = [line for hunk in diff.hunks for line in conformed(empty, hunk)[0].new]
    existing = work.read(diff.path)
    if existing and existing.lines == lines:
        return Placement(Fate.PRESENT)
    if existing and existing.data:
        return _mark(work, diff.path, [], lines, "the file exists, with other content")
    write(work, diff.path, lines, existing.mode if existing else plain_mode(diff.new_mode or 0))
    return Placement(Fate.APPLIED)


def delete(work: Overlay, diff: FileDiff) -> Placement:
    target = read_target(work, diff.path)
    if target is None:
        return Placement(Fate.PRESENT)
    lines = [line for hunk in diff.hunks for line in conformed(target, hunk)[0].old]
    if target.lines != lines:
        return _mark(work, diff.path, lines, [], "the file to delete has other content")
    work.changes[diff.path] = None
    return Placement(Fate.APPLIED)


def relocate(work: Overlay, diff: FileDiff, old: str) -> Placement:
    # Git's copies are of the file as it was before the patch.
    file = (work.below if diff.is_copy else work).read(old)
    existing = work.read(diff.path)
    if not existing:
        if not file:
            return conflict(f"{old} is missing")
        work.changes[diff.path] = file
        if not diff.is_copy:
            work.changes[old] = None
        return Placement(Fate.APPLIED)
    # If a copy has hunks, they go on to show whether this is the file.
    if not file or (diff.is_copy and (diff.hunks or existing.data == file.data)):
        return Placement(Fate.PRESENT)
    return conflict(f"it exists already, beside {old}")


def set_mode(work: Overlay, path: str, mode: int) -> Placement:
    file = work.read(path)
    if file is None:
        return conflict("the file is missing")
    if file.executable == bool(mode & 0o100):
        return Placement(Fate.PRESENT)
    bits = file.mode | (file.mode & 0o444) >> 2 if mode & 0o100 else file.mode & ~0o111
    work.changes[path] = File(file.data, bits)
    return Placement(Fate.APPLIED)


def _mark(work: Overlay, path: str, old: list[str], new: list[str], why: str) -> Placement:
    file = work.read(path) or File(b"")
    write(work, path, marked(file.lines, old, new, why), file.mode)
    return conflict(why)
