"""Judging a series in order, each patch on top of those below it.

`push`, `status`, `apply`, `matrix`, `rebase`, `wheel` and `run` all decide through this class.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from vpq.diff.model import Patch
from vpq.errors import VpqError
from vpq.merge.transplant import transplant
from vpq.report.outcome import APPLIED, CONFLICT, PRESENT
from vpq.series.folder import Series
from vpq.series.patchfile import PatchFile
from vpq.settings import Listener, Settings
from vpq.source import Overlay, Source
from vpq.stack.judge import Checks, Rules, Verdict, judge
from vpq.stack.select import select


def rules_for(series: Series, strict: bool = False, checks: bool = True) -> Rules:
    usual = Checks.ALWAYS if series.is_foreign else Checks.IF_INEXACT
    return Rules(strict, usual if checks else Checks.NEVER)


def base_for(settings: Settings, base: str | None) -> Source | None:
    if base is None:
        return None
    from vpq.upstream.release import base_source

    return base_source(settings, base)


def patched(source: Source, patches: Sequence[PatchFile]) -> Overlay:
    """The source with those of the patches that fit."""
    trial = Trial(patches, Overlay(source), Rules(checks=Checks.NEVER))
    for _ in trial.run():
        pass
    return trial.result


class Trial:
    def __init__(
        self,
        patches: Sequence[PatchFile],
        result: Overlay,
        rules: Rules,
        base: Source | None = None,
        listener: Listener | None = None,
    ) -> None:
        """`base` is the unpatched source that the series was written for."""
        self.patches = patches
        self.result = result
        self._rules = rules
        self._listener = listener or Listener()
        self._base = Trial(patches, Overlay(base), Rules(checks=Checks.NEVER)) if base else None
        self._base_verdicts = self._base.run() if self._base else iter(())
        self._base_height = 0

    def run(self) -> Iterator[Verdict]:
        """Take each patch that fits into the result, and go on past those that don't."""
        for index in range(len(self.patches)):
            verdict = self.judge(index)
            if verdict.outcome.state == APPLIED:
                self.result.changes = {**self.result.changes, **verdict.changes}
            yield verdict

    def judge(self, index: int) -> Verdict:
        """Indexes must not go down, and the caller brings `result` up to this one."""
        patch = self.patches[index]
        for warning in patch.patch.warnings:
            self._listener.warn(f"{patch.name}, {warning}")
        verdict = judge(patch, self.result, self.base_below(index), self._rules)
        if verdict.outcome.state == CONFLICT or verdict.outcome.notes:
            return self._present_below_others(index, verdict) or verdict
        return verdict

    def base_below(self, index: int) -> Source | None:
        while self._base and self._base_height < index:
            next(self._base_verdicts)
            self._base_height += 1
        return self._base.result if self._base else None

    def _present_below_others(self, index: int, verdict: Verdict) -> Verdict | None:
        """Later patches that are in the tree too may have changed this one's lines."""
        paths = set(verdict.looked_at)
        above = {
            number for path in paths for number in self._by_path.get(path, ()) if number > index
        }
        peeled = Overlay(self.result)
        for number in sorted(above, reverse=True):
            files = tuple(file for file in self._selected[number].files if file.path in paths)
            undone = transplant(Patch("", files).reversed(), None, peeled, strict=True)
            if not undone.conflicts:
                peeled.changes = {**peeled.changes, **undone.changes}
        if not peeled.changes:
            return None
        second = judge(self.patches[index], peeled, None, self._rules)
        return second if second.outcome.state == PRESENT else None

    @cached_property
    def _selected(self) -> dict[int, Patch]:
        found = {}
        for number, patch in enumerate(self.patches):
            with suppress(VpqError):  # It will be reported in its turn.
                found[number] = select(patch, self.result).patch
        return found

    @cached_property
    def _by_path(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for number, patch in self._selected.items():
            for file in patch.files:
                found[file.path].append(number)
        return found
