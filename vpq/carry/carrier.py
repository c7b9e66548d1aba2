"""Carrying one patch after another from their own release to a new one, in memory."""

from collections.abc import Sequence
from typing import NamedTuple

from vpq.carry.target import RebaseTarget
from vpq.check.changes import check_changes
from vpq.diff.model import Patch
from vpq.diff.render import render_patch
from vpq.errors import Refusal
from vpq.merge.result import PatchResult
from vpq.report import outcome as states
from vpq.report.outcome import APPLIED, CONFLICT, KEPT, NOT_NEEDED, PRESENT, Outcome
from vpq.series.folder import stored
from vpq.series.headers import with_moved_paths
from vpq.series.order import Listing
from vpq.series.patchfile import PatchFile
from vpq.settings import Listener
from vpq.source import Files, Overlay, Source
from vpq.stack.conditions import moved_conditions
from vpq.stack.evaluate import Checks, Rules
from vpq.stack.move import Move
from vpq.stack.plan import Plan, evaluate_single
from vpq.stack.regenerate import check_no_marks, check_nothing_vanishes, regenerate
from vpq.stack.review import Review
from vpq.stack.select import select
from vpq.stack.stack import Entry, Stack
from vpq.text import decode, encode


class NewPatch(NamedTuple):
    """What a rebase made of a patch. One that conflicts or is dropped has no text."""

    outcome: Outcome
    text: str | None = None
    is_verbatim: bool = False

    @property
    def is_dropped(self) -> bool:
        return self.text is None and self.outcome.state != CONFLICT


class HeaderMisfit(Refusal):
    pass


class Step(NamedTuple):
    """One patch that is about to be carried. `below` has the new forms of earlier ones."""

    patch: PatchFile
    plan: Plan
    below: Stack
    target: RebaseTarget
    # None with `--no-checks`.
    review: Review | None

    @property
    def onto(self) -> Overlay:
        return self.below.top

    def attempt(self, listener: Listener) -> tuple[NewPatch, Files]:
        """Also give its changes, with marks if it conflicts."""
        if self.review and not self.plan.is_reviewed:
            self.review.judge(self.plan, self.below, self.plan.patches.index(self.patch), listener)
        result, outcome = self.plan.evaluate(self.patch, self.onto)
        try:
            return self._new_patch(outcome, result), result.changes
        except HeaderMisfit as error:
            misfit = Outcome(outcome.name, CONFLICT, error.cause, notes=error.details)
            return NewPatch(misfit), result.changes

    def resolved(self, patch: PatchFile, changes: Files) -> NewPatch:
        """From what the user made of its conflict, and of its header."""
        wanted = {path: file for path, file in changes.items() if not patch.headers.excludes(path)}
        check_no_marks(self.onto, wanted, "run `vpq rebase --continue`")
        failed, _ = evaluate_single(patch, self.onto, base=self.plan.base_below(self.patch))
        way_out = "an Exclude header leaves it out"
        check_nothing_vanishes(patch.name, failed, self.onto, wanted, way_out)
        if not wanted:
            raise Refusal(f"nothing is left of {patch.name}", "`vpq rebase --skip` drops it")
        if problems := self._problems_of(patch, wanted):
            cause = f"the resolution of {patch.name} fails the static checks"
            hint = "correct it and continue; --no-checks accepts it"
            raise Refusal(cause, hint, details=problems)
        outcome = Outcome(patch.name, states.RESOLVED, "by hand")
        return NewPatch(outcome, _rewritten(patch, self.onto, wanted))

    def _problems_of(self, patch: PatchFile, changes: Files) -> list[str]:
        """A resolution is checked with the later patches on, as far as they fit."""
        if self.review is None:
            return []
        if problems := check_changes(self.onto, changes, patch.headers.accept):
            return list(map(str, problems))
        stack = self.below.push(
            Entry(Outcome(patch.name, APPLIED), patch.data, "", {}, {}), changes
        )
        later = self.plan.patches[self.plan.patches.index(self.patch) + 1 :]
        for each in later:
            stack = self.plan.push(stack, each)
        own = (f for f in self.review.findings(stack, self.plan.patches) if f.patch == patch.name)
        return [str(f) for f in own if f.is_conflict and f.name not in patch.headers.accept]

    def _new_patch(self, outcome: Outcome, result: PatchResult) -> NewPatch:
        state, shown = outcome.state, states.on_another_release(outcome, result.has_drifted)

        def verbatim(state: str, reason: str) -> NewPatch:
            kept = shown._replace(state=state, reason=reason)
            return NewPatch(kept, decode(self.patch.data), is_verbatim=True)

        if state == APPLIED:
            if shown.state == states.EXACT and self._can_stay_shared(result.changes):
                return verbatim(states.EXACT, "still shared")
            return NewPatch(shown, _rewritten(self.patch, self.onto, result.changes))
        if state == PRESENT and self.target.is_patched_locally(outcome.files):
            return verbatim(KEPT, "the tree has it, perhaps not from upstream")
        if state == CONFLICT and outcome.optional:
            return verbatim(KEPT, "it is optional, and conflicts")
        # With no base to tell by, keeping a patch is the safe side.
        base = self.plan.base_below(self.patch)
        earlier = evaluate_single(self.patch, base)[1].state if base else NOT_NEEDED
        if state == earlier == NOT_NEEDED:
            return verbatim(KEPT, "it was not needed before either")
        if state == earlier == PRESENT:
            return NewPatch(shown._replace(reason=f"{outcome.reason}; so too on the old release"))
        if (state, earlier) == (CONFLICT, PRESENT):
            reason = "the old release had it already, and upstream has changed it since"
            return NewPatch(Outcome(outcome.name, states.MERGED, reason))
        return NewPatch(shown)

    def _can_stay_shared(self, changes: Files) -> bool:
        if not self.patch.name.startswith("../"):
            return False
        result, outcome = evaluate_single(self.patch, self.onto, Rules(strict=True))
        return outcome.state == APPLIED and result.changes == changes


class Carrier:
    """Patches whose guards exclude each other never meet, so each set of guards has a stack."""

    def __init__(
        self,
        patches: Sequence[PatchFile],
        target: RebaseTarget,
        base: Source | None,
        move: Move | None,
    ) -> None:
        """With no `move`, nothing is checked."""
        self._patches, self._target, self._base = patches, target, base
        self._rules = Rules(checks=Checks.ALWAYS if move else Checks.NEVER)
        self._review = Review(patches, move) if move else None
        self._stacks: dict[frozenset[str], tuple[Plan, Stack]] = {}

    def next_step(self, done: Sequence[NewPatch], active: Sequence[str]) -> Step:
        patch = self._patches[len(done)]
        guards = patch.listing.enabling(active)
        plan, stack = self._stacks.get(guards) or (None, Stack.on(self._target.source))
        # A patch whose guards contradict each other is in no plan yet, and is carried too.
        if plan is None or patch not in plan.patches:
            enabled = [p for p in self._patches if p is patch or p.listing.is_enabled(guards)]
            plan = Plan(enabled, self._rules, self._base)
        carried = [
            PatchFile(old.listing if new.is_verbatim else Listing(old.name), encode(new.text))
            for old, new in zip(self._patches, done, strict=False)
            if old.listing.is_enabled(guards) and new.text is not None
        ]
        stack = stack.restack(Plan(carried), len(stack.entries))
        self._stacks[guards] = plan, stack
        return Step(patch, plan, stack, self._target, self._review)


def _rewritten(patch: PatchFile, before: Source, changes: Files) -> str:
    old = select(patch, before)
    new = Patch("", regenerate(before, changes, old.patch.files))
    header = with_moved_paths(patch.header, moved_conditions(patch.headers, old.patch, new, before))
    data = stored(patch.name, render_patch(Patch(header, (*new.files, *old.left_out))))
    _, outcome = evaluate_single(PatchFile(Listing(patch.name), data), before, Rules(strict=True))
    if outcome.state != APPLIED:
        cause = f"the headers of {patch.name} no longer fit its change"
        raise HeaderMisfit(cause, details=outcome.notes or [outcome.reason])
    return decode(data)
