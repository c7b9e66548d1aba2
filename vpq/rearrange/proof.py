"""Showing that a rearranged series does what the old one did, whichever guards are on."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from vpq.errors import Refusal, VpqError, some
from vpq.report.outcome import APPLIED, CONFLICT
from vpq.series.order import settings_near
from vpq.series.patchfile import PatchFile
from vpq.source import Source
from vpq.stack.plan import Plan
from vpq.stack.regenerate import is_same_file
from vpq.stack.select import select
from vpq.stack.stack import Stack

Guards = frozenset[str]


class Proof(NamedTuple):
    source: Source
    # The series as it is, and the same with any patches that are being added.
    listed: Sequence[PatchFile]
    wanted: Sequence[PatchFile]
    # The patches that the command names.
    named: Collection[str]

    def settings(self, active: Collection[str]) -> list[Guards]:
        """The active guards, then the others that could make a difference to the named patches."""
        guarded = [patch for patch in self.wanted if patch.listing.guards]
        paths = {path for p in self.wanted if p.name in self.named for path in self._paths(p)}
        near = (patch for patch in guarded if not paths.isdisjoint(self._paths(patch)))
        names = {name for patch in near for _, name in patch.listing.guards}
        return [frozenset(active), *settings_near(active, names)]

    def check(self, new: Sequence[PatchFile], active: Collection[str]) -> None:
        for guards in self.settings(active):
            when = "" if guards == set(active) else f" with the guards [{some(sorted(guards))}]"
            then = self._pushed(self.listed, guards)
            if _failed(then).isdisjoint(self.named):
                wanted = then if self.wanted is self.listed else self._pushed(self.wanted, guards)
                self._compare(_failed(then), wanted, self._pushed(new, guards), when)

    def _compare(self, excused: set[str], wanted: Stack, now: Stack, when: str) -> None:
        for outcome in now.outcomes:
            if outcome.state == CONFLICT and outcome.name not in excused:
                others = [name for name in self.named if name != outcome.name]
                beside = f" beside {some(others)}" * bool(others)
                cause = f"{outcome.name} would not fit{beside}{when}; nothing was changed"
                raise Refusal(cause, _SPLIT_OR_EDIT, details=outcome.notes)
        paths = sorted({*wanted.originals, *now.originals})
        differing = [p for p in paths if not is_same_file(wanted.top.read(p), now.top.read(p))]
        if differing and _failed(wanted) <= excused:
            new = (each for each in now.outcomes if each not in wanted.outcomes)
            details = [
                f"{o.name} would be {o.state}: {o.reason}" for o in new if o.state != APPLIED
            ]
            cause = f"the series would give another {some(differing)}{when}; nothing was changed"
            raise Refusal(cause, _SPLIT_OR_EDIT, details=details)

    def _pushed(self, patches: Sequence[PatchFile], guards: Guards) -> Stack:
        enabled = [patch for patch in patches if patch.listing.is_enabled(guards)]
        return Stack.on(self.source).restack(Plan(enabled))

    def _paths(self, patch: PatchFile) -> list[str]:
        with suppress(VpqError):  # It will be reported in its turn.
            return select(patch, self.source).paths
        return []


_SPLIT_OR_EDIT = "`vpq split` parts a patch, and `vpq header -e` edits its markers and conditions"


def _failed(stack: Stack) -> set[str]:
    return {outcome.name for outcome in stack.outcomes if outcome.state == CONFLICT}
