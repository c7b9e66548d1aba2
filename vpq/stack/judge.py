"""Deciding about one patch on one source: is it there, is it needed, does it fit?"""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from vpq.errors import Refusal
from vpq.place.outcome import Placement, conflict
from vpq.place.patch import Fit, fit_patch
from vpq.series.patchfile import PatchFile
from vpq.source import Overlay, Source
from vpq.stack.conditions import holds, marker_problems, moved_to
from vpq.stack.report import APPLIED, CONFLICT, NOT_NEEDED, PRESENT
from vpq.stack.select import Selection, select
from vpq.text import File
from vpq.tree.state import Outcome


class Checks(Enum):
    """When to check that a result still parses and finds its names."""

    NEVER = auto()
    IF_INEXACT = auto()
    # For a patch whose version is unknown, an offset is the only sign that it is another.
    IF_SHIFTED = auto()
    ALWAYS = auto()


class Rules(NamedTuple):
    strict: bool = False
    checks: Checks = Checks.IF_INEXACT


class Verdict(NamedTuple):
    # `applied` if the patch fits.
    outcome: Outcome
    # For a conflict, these are what `--force` writes.
    changes: dict[str, File | None]
    # The files that the decision rests on.
    looked_at: tuple[str, ...] = ()
    placements: tuple[Placement, ...] = ()


def judge(patch: PatchFile, source: Source, base: Source | None, rules: Rules) -> Verdict:
    try:
        return _Judge(patch, source, base, rules).verdict()
    except Refusal as error:
        notes = (f"{error.cause}; {'; '.join(error.hints)}",)
        return Verdict(
            Outcome(patch.name, CONFLICT, error.cause, patch.headers.optional, notes=notes), {}
        )


class _Judge:
    def __init__(self, patch: PatchFile, source: Source, base: Source | None, rules: Rules) -> None:
        self.patch = patch
        self.headers = patch.headers
        self.source = source
        self.base = base
        self.rules = rules
        self.selection: Selection = select(patch, source)

    def verdict(self) -> Verdict:
        self.source.prefetch([*self.headers.paths, *self.selection.paths])
        if decided := self._by_conditions():
            return decided
        if self.selection.objections:
            return self._verdict(CONFLICT, problems=map(conflict, self.selection.objections))
        fit = fit_patch(self.selection.patch, self.source, self.base, self.rules.strict)
        problems = self._marker_problems(fit)
        if not problems and not fit.conflicts and fit.changes and self._needs_checks(fit):
            from vpq.place.checks import new_problems

            problems = [
                each._replace(reasons=(f"{each.reasons[0]} (--no-checks overrides)",))
                for each in new_problems(self.source, fit.changes)
            ]
        if problems or fit.conflicts:
            return self._verdict(CONFLICT, fit=fit, problems=problems)
        if fit.is_present:
            return self._verdict(PRESENT, "its change is in the tree already", fit)
        return self._verdict(APPLIED, fit=fit)

    def _by_conditions(self) -> Verdict | None:
        for condition in self.headers.fixed_if:
            if holds(condition, self.source):
                return self._verdict(PRESENT, f"Fixed-If holds in {condition.path}")
        for condition in self.headers.applies_if:
            if not self.source.covers(condition.path):
                reason = "Applies-If can't be tested, since this kind of tree lacks the file"
                return self._verdict(CONFLICT, problems=[conflict(reason, condition.path)])
            if not holds(condition, self.source) and not moved_to(condition, self.source):
                # The patch itself may be what took the text away.
                if self._is_exactly_present():
                    return None
                return self._verdict(NOT_NEEDED, f"Applies-If does not hold in {condition.path}")
        return None

    def _is_exactly_present(self) -> bool:
        patch = self.selection.patch
        is_telling = any(file.new_path for file in patch.files)
        return is_telling and fit_patch(patch, self.source, strict=True).is_present

    def _marker_problems(self, fit: Fit) -> list[Placement]:
        paths = self.selection.paths
        left_out = {file.path for file in self.selection.left_out}
        markers = [marker for marker in self.headers.markers if marker.path not in left_out]
        moves = list({each.path for each in fit.placements}.difference(paths))
        after = Overlay(self.source, fit.changes) if not fit.conflicts else None
        found = marker_problems(
            markers, self.selection.patch, moves, self.source, after, fit.is_present
        )
        return list(map(conflict, found))

    def _needs_checks(self, fit: Fit) -> bool:
        checks = self.rules.checks
        if checks is Checks.IF_SHIFTED and any(each.offset for each in fit.placements):
            return True
        return checks is Checks.ALWAYS or (checks is not Checks.NEVER and not fit.is_exact)

    def _verdict(
        self,
        state: str,
        reason: str = "",
        fit: Fit | None = None,
        problems: Iterable[Placement] = (),
    ) -> Verdict:
        placements = (*(fit.placements if fit else ()), *problems)
        changes = fit.changes if fit else {}
        placed = [each.path for each in placements if each.path] or self.selection.paths
        renamed = (
            f.old_path
            for f in self.selection.patch.files
            if f.old_path and f.old_path != f.path and not f.is_copy
        )
        files = tuple(sorted({*placed, *renamed, *changes}))
        told = _worth_telling(placements, state)
        notes = tuple(line for each in told for line in each.describe())
        outcome = Outcome(
            self.patch.name,
            state,
            notes[0] if state == CONFLICT else reason,
            self.headers.optional,
            files,
            tuple(file.path for file in self.selection.left_out),
            notes,
            tuple(each.as_json() for each in placements if each in told or each.offset),
        )
        looked_at = tuple(dict.fromkeys((*files, *self.selection.paths, *self.headers.paths)))
        return Verdict(outcome, changes, looked_at, placements)


def _worth_telling(placements: Sequence[Placement], state: str) -> list[Placement]:
    if state == CONFLICT:
        return [each for each in placements if each.is_conflict]
    is_partly_merged = state == APPLIED
    return [e for e in placements if e.reasons or (is_partly_merged and e.fate.value == PRESENT)]
