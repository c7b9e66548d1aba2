"""Fitting a whole patch to a source: the one entry to the placement engine."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from vpq.diff.model import FileDiff, Patch
from vpq.place import whole
from vpq.place.file import hints_for, place_hunks, without_overlaps
from vpq.place.hints import Hints
from vpq.place.hunk import refused
from vpq.place.marks import mark_hunk
from vpq.place.outcome import Fate, Placement, conflict
from vpq.place.target import Target, read_target
from vpq.source import Overlay, Source
from vpq.text import File, Splice, spliced

_NOT_STRICT = "it fits only inexactly, which --strict forbids"
_NOT_RECOGNISED = "once in, it could not be told from a place that lacks it"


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
    if len(set(paths)) == len(paths):
        return _Fitter(source, base, strict).fit(patch)
    # A later section hides what an earlier one did, so only undoing both shows them present.
    undone = _Fitter(source, None, strict).fit(patch.reversed())
    present = Fit(
        tuple(each._replace(fate=Fate.PRESENT, splices=()) for each in undone.placements), {}
    )
    can_be_undone = all(each.fate is Fate.APPLIED for each in undone.placements)
    if can_be_undone and undone.is_exact:
        return present
    fit = _Fitter(source, base, strict).fit(patch)
    is_new = all(each.fate is Fate.APPLIED for each in fit.placements)
    return present if can_be_undone and not (is_new and fit.is_exact) else fit


class _Fitter:
    def __init__(self, source: Source, base: Source | None, strict: bool) -> None:
        self.work = Overlay(source)
        self.base = Overlay(base) if base else None
        self.strict = strict

    def fit(self, patch: Patch) -> Fit:
        sections = Counter(path for diff in patch.files for path in diff.paths)
        placements: list[Placement] = []
        for diff in patch.files:
            placements += (each._replace(path=each.path or diff.path) for each in self._file(diff))
            if self.base and sections[diff.path] > 1:
                self.base.changes |= fit_patch(Patch("", (diff,)), self.base).changes
        return Fit(tuple(placements), self.work.differences())

    def _file(self, diff: FileDiff) -> list[Placement]:
        if diff.unsupported:
            return [conflict(f"vpq can't apply {diff.unsupported}; leave it out with Exclude")]
        if diff.old_path is None or self._starts_from_nothing(diff):
            return [whole.create(self.work, diff)]
        if diff.new_path is None:
            return [whole.delete(self.work, diff)]
        placements = []
        if diff.old_path != diff.new_path:
            placements.append(whole.relocate(self.work, diff, diff.old_path))
            if placements[0].is_conflict:
                return placements
        if diff.hunks:
            placements += self._edit(diff)
        if diff.new_mode and diff.new_mode != diff.old_mode:
            placements.append(whole.set_mode(self.work, diff.path, diff.new_mode))
        return placements

    def _starts_from_nothing(self, diff: FileDiff) -> bool:
        """`diff -N` has no other way to say that a file is new."""
        only_adds = len(diff.hunks) == 1 and diff.hunks[0].old_start == 0 and not diff.hunks[0].old
        return only_adds and diff.old_path == diff.new_path and not self.work.exists(diff.path)

    def _edit(self, diff: FileDiff) -> list[Placement]:
        hints = hints_for(diff, read_target(self.base, diff.old_path or "") if self.base else None)
        target = read_target(self.work, diff.path)
        placements = self._place(self.work, target, diff, hints)
        has_guessed = any(each.splices and (each.reasons or each.offset) for each in placements)
        if has_guessed and not any(each.is_conflict for each in placements):
            # What a second run would not recognise, it might put in again.
            result = Overlay(self.work)
            _splice(result, diff, placements, target)
            again = self._place(result, read_target(result, diff.path), diff, hints)
            placements = [
                each if later.fate is Fate.PRESENT else each.as_conflict(_NOT_RECOGNISED)
                for each, later in zip(placements, again, strict=True)
            ]
        _splice(self.work, diff, placements, target)
        return placements

    def _place(
        self, source: Source, target: Target | None, diff: FileDiff, hints: Sequence[Hints]
    ) -> list[Placement]:
        if target:
            placements = place_hunks(target, diff, hints)
        else:
            placements = [conflict("the file is missing")] * len(diff.hunks)
        if self.strict and target:
            placements = [
                refused(target, hunk, known, _NOT_STRICT) if each.is_inexact else each
                for hunk, known, each in zip(diff.hunks, hints, placements, strict=True)
            ]
        if not self.strict and any(each.may_have_moved for each in placements):
            from vpq.place.moves import followed

            placements = followed(source, self.base, diff, hints, placements)
        return without_overlaps(
            [
                each._replace(path=each.path or diff.path, hunk=number)
                for number, each in enumerate(placements, 1)
            ]
        )


def _splice(work: Overlay, diff: FileDiff, placements: list[Placement], own: Target | None) -> None:
    splices: dict[str, list[Splice]] = defaultdict(list)
    for each in placements:
        splices[each.path] += each.splices
    for path, changes in splices.items():
        file = work.read(path) or File(b"")
        lines = own.lines if own and own.path == path else file.lines
        for hunk, each in zip(diff.hunks, placements, strict=True):
            if each.is_conflict and each.path == path:
                changes.append(mark_hunk(lines, hunk, each, changes))
        if changes:
            whole.write(work, path, spliced(lines, sorted(changes, key=lambda s: s[:2])), file.mode)
