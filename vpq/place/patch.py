"""Fitting a whole patch to a source: the one entry to the placement engine."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from vpq.diff.model import FileDiff, Hunk, Patch
from vpq.place.conform import conformed
from vpq.place.file import locate_in_base, place_hunks, without_overlaps
from vpq.place.hunk import Hints
from vpq.place.marks import mark_hunk, marked
from vpq.place.moves import follow, read_target
from vpq.place.outcome import Fate, Placement, conflict
from vpq.place.target import Target
from vpq.source import Overlay, Source
from vpq.text import File, Splice, encode, spliced


class Fit(NamedTuple):
    placements: tuple[Placement, ...]
    # The files as they would be, with marks where a hunk conflicts.
    changes: dict[str, File | None]

    @property
    def conflicts(self) -> list[Placement]:
        return [each for each in self.placements if each.is_conflict]

    @property
    def is_present(self) -> bool:
        return all(each.fate is Fate.PRESENT for each in self.placements)

    @property
    def is_exact(self) -> bool:
        return not any(each.reasons for each in self.placements)


def fit_patch(
    patch: Patch, source: Source, base: Source | None = None, strict: bool = False
) -> Fit:
    """`base` is the source that the patch was written for."""
    paths = [path for diff in patch.files for path in diff.paths]
    source.prefetch(paths)
    if len(set(paths)) < len(paths):
        # A later section hides what an earlier one did, so only undoing both shows them present.
        undone = _Fitter(source, None, strict=True).fit(patch.reversed())
        if all(each.fate is Fate.APPLIED for each in undone.placements):
            return Fit(tuple(Placement(Fate.PRESENT, path=diff.path) for diff in patch.files), {})
    return _Fitter(source, base, strict).fit(patch)


class _Fitter:
    def __init__(self, source: Source, base: Source | None, strict: bool) -> None:
        self.source = source
        self.work = Overlay(source)
        self.base = Overlay(base) if base else None
        self.strict = strict

    def fit(self, patch: Patch) -> Fit:
        placements: list[Placement] = []
        for diff in patch.files:
            placements += (each._replace(path=each.path or diff.path) for each in self._file(diff))
            if self.base and sum(diff.path in other.paths for other in patch.files) > 1:
                self.base.changes |= fit_patch(Patch("", (diff,)), self.base).changes
        changes = self.work.changes
        return Fit(
            tuple(placements), {p: f for p, f in changes.items() if f != self.source.read(p)}
        )

    def _file(self, diff: FileDiff) -> list[Placement]:
        if diff.unsupported:
            return [conflict(f"vpq can't apply {diff.unsupported}; leave it out with Exclude")]
        if diff.old_path is None:
            return [self._create(diff)]
        if diff.new_path is None:
            return [self._delete(diff)]
        placements = list(self._relocate(diff.old_path, diff.new_path, diff))
        if any(each.is_conflict for each in placements):
            return placements
        if diff.hunks:
            placements += self._edit(diff)
        if diff.new_mode and diff.new_mode != diff.old_mode:
            placements.append(self._set_mode(diff.path, diff.new_mode))
        return placements

    def _create(self, diff: FileDiff) -> Placement:
        lines = [
            line for hunk in diff.hunks for line in conformed(Target(diff.path, []), hunk)[0].new
        ]
        existing = self.work.read(diff.path)
        if existing and existing.data:
            if existing.lines == lines:
                return Placement(Fate.PRESENT)
            return self._mark_file(diff, [], lines, "the file exists, with other content")
        mode = 0o755 if (diff.new_mode or 0) & 0o100 else 0o644
        self._write(diff.path, lines, existing.mode if existing else mode)
        return Placement(Fate.PRESENT if existing and not lines else Fate.APPLIED)

    def _delete(self, diff: FileDiff) -> Placement:
        target = read_target(self.work, diff.path)
        if target is None:
            return Placement(Fate.PRESENT)
        lines = [line for hunk in diff.hunks for line in conformed(target, hunk)[0].old]
        if target.lines != lines:
            return self._mark_file(diff, lines, [], "the file to delete has other content")
        self.work.changes[diff.path] = None
        return Placement(Fate.APPLIED)

    def _mark_file(self, diff: FileDiff, old: list[str], new: list[str], why: str) -> Placement:
        file = self.work.read(diff.path) or File(b"")
        self._write(diff.path, marked(file.lines, old, new, why), file.mode)
        return conflict(why)

    def _relocate(self, old: str, new: str, diff: FileDiff) -> Iterator[Placement]:
        if old == new:
            return
        # Git's copies are of the file as it was before the patch.
        file = (self.source if diff.is_copy else self.work).read(old)
        existing = self.work.read(new)
        if file and not existing:
            self.work.changes[new] = file
            if not diff.is_copy:
                self.work.changes[old] = None
            yield Placement(Fate.APPLIED)
        elif existing and (
            not file or (diff.is_copy and (diff.hunks or existing.data == file.data))
        ):
            yield Placement(Fate.PRESENT)
        else:
            yield conflict(f"it exists already, beside {old}" if file else f"{old} is missing")

    def _set_mode(self, path: str, mode: int) -> Placement:
        file = self.work.read(path)
        if file is None:
            return conflict("the file is missing")
        if file.executable == bool(mode & 0o100):
            return Placement(Fate.PRESENT)
        bits = file.mode | (file.mode & 0o444) >> 2 if mode & 0o100 else file.mode & ~0o111
        self.work.changes[path] = File(file.data, bits)
        return Placement(Fate.APPLIED)

    def _edit(self, diff: FileDiff) -> list[Placement]:
        target = read_target(self.work, diff.path)
        only = diff.hunks[0]
        if target is None and len(diff.hunks) == 1 and only.old_start == 0 and not only.old:
            return [self._create(diff)]  # `diff -N` has no other way to say that a file is new.
        base = read_target(self.base, diff.old_path or "") if self.base else None
        known = locate_in_base(base, diff)
        if target:
            placements = place_hunks(target, diff, known, self.strict)
        else:
            placements = [conflict("the file is missing")] * len(diff.hunks)
        for index, hunk in enumerate(diff.hunks):
            placed = placements[index]
            if placed.is_conflict and not self.strict:
                hints = Hints(known[index])
                placed = (
                    follow(self.work, self.base if hints.known else None, diff.path, hunk, hints)
                    or placed
                )
            placements[index] = placed._replace(path=placed.path or diff.path, hunk=index + 1)
        placements = without_overlaps(placements)
        self._splice(diff.hunks, placements, target)
        return placements

    def _splice(
        self, hunks: tuple[Hunk, ...], placements: list[Placement], own: Target | None
    ) -> None:
        splices: dict[str, list[Splice]] = defaultdict(list)
        for each in placements:
            splices[each.path] += each.splices
        for path, changes in splices.items():
            file = self.work.read(path) or File(b"")
            lines = own.lines if own and own.path == path else file.lines
            for hunk, each in zip(hunks, placements, strict=True):
                if each.is_conflict and each.path == path:
                    changes.append(mark_hunk(lines, hunk, each, changes))
            if changes:
                self._write(path, spliced(lines, sorted(changes, key=lambda s: s[:2])), file.mode)

    def _write(self, path: str, lines: list[str], mode: int) -> None:
        self.work.changes[path] = File(encode("".join(lines)), mode)
