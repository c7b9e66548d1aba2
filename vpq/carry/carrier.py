"""Carrying one patch from its own release to another, in memory."""

from collections.abc import Sequence
from typing import NamedTuple

from vpq.carry.column import EXACT, MERGED, cell_state
from vpq.carry.target import Target
from vpq.check.changes import check_changes
from vpq.diff.model import Patch
from vpq.diff.render import render_patch
from vpq.errors import Refusal
from vpq.report.outcome import APPLIED, CONFLICT, NOT_NEEDED, PRESENT
from vpq.series.folder import stored
from vpq.series.headers import Condition, with_moved_paths
from vpq.series.order import Listing
from vpq.series.patchfile import PatchFile
from vpq.source import Overlay, Source
from vpq.stack.conditions import moved_to, times_added
from vpq.stack.judge import Checks, Rules, Verdict, judge
from vpq.stack.regenerate import check_no_marks, check_nothing_vanishes, regenerate
from vpq.stack.select import select
from vpq.stack.stack import Files
from vpq.stack.trial import Trial
from vpq.text import File, decode, encode

RESOLVED = "resolved"
SKIPPED = "skipped"
KEPT = "kept"

_UNCHECKED = Rules(checks=Checks.NEVER)
_STRICT = Rules(strict=True, checks=Checks.NEVER)


class Carried(NamedTuple):
    name: str
    # A matrix cell's state, or one of those above.
    state: str
    reason: str = ""
    notes: tuple[str, ...] = ()
    # The patch in the new series, with None for one that is dropped.
    text: str | None = None
    is_verbatim: bool = False

    @property
    def is_dropped(self) -> bool:
        return self.text is None and self.state != CONFLICT


class Lane:
    """Both releases, with the patches that one set of guards enables."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._indexes = {patch.name: index for index, patch in enumerate(trial.patches)}
        self.target = trial.result
        # How many of the series' patches it has been brought past.
        self.height = 0

    def judge(self, patch: PatchFile) -> Verdict:
        return self._trial.judge(self._indexes[patch.name])

    def base_below(self, patch: PatchFile) -> Source | None:
        return self._trial.base_below(self._indexes[patch.name])


class Carrier:
    def __init__(
        self,
        patches: Sequence[PatchFile],
        target: Target,
        base: Source | None,
        guards: Sequence[str],
        checks: bool,
    ) -> None:
        self.patches = patches
        self.done: list[Carried] = []
        self._target = target
        self._base = base
        self._guards = frozenset(guards)
        self._checks = Checks.ALWAYS if checks else Checks.NEVER
        self._lanes: dict[tuple[frozenset[str], str | None], Lane] = {}

    @property
    def next(self) -> PatchFile:
        return self.patches[len(self.done)]

    def lane(self) -> Lane:
        """What lies below the next patch. Patches that exclude each other never meet."""
        listing, guards = self.next.listing, self._guards
        if not listing.is_enabled(guards):
            on = [name for sign, name in listing.guards if sign == "+"][:1]
            guards = guards.union(on) - {name for sign, name in listing.guards if sign == "-"}
        # A patch whose guards contradict each other is carried too, in a lane of its own.
        key = (guards, None if listing.is_enabled(guards) else listing.name)
        if key not in self._lanes:
            own = [p for p in self.patches if p is self.next or p.listing.is_enabled(guards)]
            target, rules = Overlay(self._target.source), Rules(checks=self._checks)
            self._lanes[key] = Lane(Trial(own, target, rules, self._base))
        lane = self._lanes[key]
        for old, carried in zip(
            self.patches[lane.height :], self.done[lane.height :], strict=False
        ):
            if old.listing.is_enabled(guards) and carried.text is not None:
                listing = old.listing if carried.is_verbatim else Listing(old.name)
                _take(lane.target, PatchFile(listing, encode(carried.text)))
        lane.height = len(self.done)
        return lane

    def attempt(self) -> tuple[Carried, dict[str, File | None]]:
        """The next patch, and its changes, with marks if it conflicts."""
        patch = self.next
        verdict = self.lane().judge(patch)
        try:
            return self._carried(patch, verdict), verdict.changes
        except HeaderMisfit as error:
            return Carried(patch.name, CONFLICT, error.cause, error.details), verdict.changes

    def _carried(self, patch: PatchFile, verdict: Verdict) -> Carried:
        outcome = verdict.outcome
        carried = Carried(patch.name, cell_state(outcome), outcome.reason, outcome.notes)
        verbatim = carried._replace(text=decode(patch.data), is_verbatim=True)
        if outcome.state == APPLIED:
            if (
                carried.state == EXACT
                and _is_shared(patch)
                and self._fits_strictly(patch, verdict.changes)
            ):
                return verbatim._replace(reason="still shared")
            return carried._replace(text=self._rewritten(patch, verdict.changes))
        if outcome.state == PRESENT and self._target.is_patched_locally(outcome.files):
            return verbatim._replace(
                state=KEPT, reason="the tree has it, perhaps not from upstream"
            )
        if outcome.state == PRESENT and self._state_before(patch) == PRESENT:
            return carried._replace(reason=f"{outcome.reason}; so too on the old release")
        if outcome.state == CONFLICT and outcome.optional:
            return verbatim._replace(state=KEPT, reason="it is optional, and conflicts")
        if outcome.state == NOT_NEEDED and self._state_before(patch) == NOT_NEEDED:
            return verbatim._replace(state=KEPT, reason="it was not needed before either")
        if outcome.state == CONFLICT and self._state_before(patch) == PRESENT:
            reason = "the old release had it already, and upstream has changed it since"
            return Carried(patch.name, MERGED, reason)
        return carried

    def resolved(self, patch: PatchFile, changes: Files) -> Carried:
        """The next patch, from what the user made of its conflict."""
        before = self.lane().target
        wanted = {path: file for path, file in changes.items() if not patch.headers.excludes(path)}
        check_no_marks(before, wanted, "run `vpq rebase --continue`")
        failed = judge(patch, before, self.lane().base_below(patch), _UNCHECKED)
        check_nothing_vanishes(failed, before, wanted, "an Exclude header leaves it out")
        if not wanted:
            raise Refusal(f"nothing is left of {patch.name}", "`vpq rebase --skip` drops it")
        if self._checks is Checks.ALWAYS and (problems := check_changes(before, wanted)):
            raise Refusal(
                f"the resolution of {patch.name} fails the static checks",
                "correct it and continue; --no-checks accepts it",
                details=map(str, problems),
            )
        return Carried(patch.name, RESOLVED, "by hand", text=self._rewritten(patch, wanted))

    def _state_before(self, patch: PatchFile) -> str | None:
        base = self.lane().base_below(patch)
        if base is None:
            return NOT_NEEDED  # With no way to tell, keeping a patch is the safe side.
        return judge(patch, base, None, _UNCHECKED).outcome.state

    def _fits_strictly(self, patch: PatchFile, changes: Files) -> bool:
        verdict = judge(patch, self.lane().target, None, _STRICT)
        return verdict.outcome.state == APPLIED and verdict.changes == changes

    def _rewritten(self, patch: PatchFile, changes: Files) -> str:
        before = self.lane().target
        old = select(patch, before)
        new = Patch("", regenerate(before, changes, old.patch.files))
        header = with_moved_paths(patch.header, _moved_conditions(patch, old.patch, new, before))
        data = stored(patch.name, render_patch(Patch(header, (*new.files, *old.left_out))))
        outcome = judge(PatchFile(Listing(patch.name), data), before, None, _STRICT).outcome
        if outcome.state != APPLIED:
            raise HeaderMisfit(
                f"the headers of {patch.name} no longer fit its change",
                details=outcome.notes or [outcome.reason],
            )
        return decode(data)


class HeaderMisfit(Refusal):
    pass


def _is_shared(patch: PatchFile) -> bool:
    return patch.name.startswith("../")


def _take(result: Overlay, patch: PatchFile) -> None:
    verdict = judge(patch, result, None, _UNCHECKED)
    if verdict.outcome.state == APPLIED:
        result.changes = {**result.changes, **verdict.changes}


def _moved_conditions(
    patch: PatchFile, old: Patch, new: Patch, before: Source
) -> dict[tuple[str, Condition], str]:
    moved: dict[tuple[str, Condition], str] = {}
    for marker in patch.headers.markers:
        paths = (file.path for file in new.files)
        homes = [p for p in paths if all(times_added(text, p, new) > 0 for text in marker.texts)]
        if homes and marker.path not in homes:
            moved["marker", marker] = homes[0]
    for condition in patch.headers.applies_if:
        if path := moved_to(condition, before):
            moved["applies-if", condition] = path
    # A fix that is not in yet can't be searched for, so its file follows the others.
    renames = {condition.path: path for (_, condition), path in moved.items()}
    was, now = ({file.path for file in each.files} for each in (old, new))
    if len(was - now) == len(now - was) == 1:
        renames.setdefault((was - now).pop(), (now - was).pop())
    for condition in patch.headers.fixed_if:
        if condition.path in renames and not before.exists(condition.path):
            moved["fixed-if", condition] = renames[condition.path]
    return moved
