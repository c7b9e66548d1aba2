"""`push`: bring the stack in line with the series, up to some height."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from vpq.errors import InputError, Refusal, some
from vpq.report.outcome import APPLIED, CONFLICT, Outcome, is_settled
from vpq.report.report import Report, conflict_failure
from vpq.series.folder import Series, find_name
from vpq.series.patchfile import PatchFile
from vpq.settings import Settings
from vpq.stack.replaced import start_afresh
from vpq.stack.survey import in_series_order, sound_height, warn_of_strays
from vpq.stack.workspace import BUILT_IN, Workspace, open_workspace
from vpq.text import digest_of
from vpq.tree.state import Entry

if TYPE_CHECKING:
    from vpq.stack.judge import Verdict
    from vpq.stack.trial import Trial

# How many patches to move by, or the name of the one to stop at. None is all of them.
Goal = int | str | None


class PushOptions(NamedTuple):
    dry_run: bool = False
    strict: bool = False
    force: bool = False
    checks: bool = True
    base: str | None = None


def push(settings: Settings, goal: Goal, options: PushOptions) -> Report:
    with open_workspace(settings, write=not options.dry_run) as workspace:
        report = plan_push(workspace, workspace.series(), goal, options)
        if not options.dry_run:
            commit_push(workspace, goal)
    if not report.failed:
        return report
    if options.force and not options.dry_run:
        hint = "edit the marked places, then `vpq refresh`; `vpq pop` takes it out again"
        raise conflict_failure(report, "the rest of it was applied", hint)
    has_moved = report.popped or any(each.state == APPLIED for each in report.pushed)
    effect = "stopped below it" if has_moved and not options.dry_run else "nothing was changed"
    if any(hunk["hunk"] for each in report.failed for hunk in each.hunks):
        hint = (
            "`vpq push --force` applies the rest and marks this place; then edit and `vpq refresh`"
        )
    else:
        hint = "correct the patch; or `vpq push --force`, edit the tree and `vpq refresh`"
    raise conflict_failure(report, effect, hint)


def plan_push(workspace: Workspace, series: Series, goal: Goal, options: PushOptions) -> Report:
    """Change the stack in memory. A conflict ends the plan, unless it is a dry run."""
    stack = workspace.stack
    warn_of_strays(workspace, series)
    patches = series.enabled(workspace.guards)
    popped = _roll_back(workspace, patches, goal)
    start = len(stack.entries)
    stop = _height_of(goal, start, patches, series)
    pushed: list[Outcome] = []
    trial = _trial(workspace, series, patches, options) if start < stop else None
    for index in range(start, stop):
        assert trial
        verdict = trial.judge(index)
        outcome = verdict.outcome
        # An optional patch is forced only when it is the very one that was asked for.
        is_asked_for = goal is not None and index == stop - 1
        if outcome.state == CONFLICT and options.force and (is_asked_for or not outcome.optional):
            outcome = outcome._replace(optional=False)
            stack.push(_entry(patches[index], outcome), verdict.changes)
        elif is_settled(outcome):
            take(workspace, patches[index], verdict)
        pushed.append(outcome)
        if not is_settled(outcome) and not options.dry_run:
            break
    if pushed or popped or stack.entries:
        workspace.record_identity()
        stack.state = stack.state._replace(is_complete=len(stack.entries) == len(patches))
    known = [*(entry.outcome for entry in stack.entries[:start]), *pushed]
    report = workspace.report(series, in_series_order(series, workspace.guards, known))
    if built_in := [each.name for each in report.patches if each.reason == BUILT_IN]:
        raise Refusal(
            f"this vLLM's wheel has patches that the series lacks: {some(built_in)}",
            "install a wheel made from this series, or the official one",
        )
    return report._replace(popped=popped, pushed=tuple(pushed), is_dry_run=options.dry_run)


def commit_push(workspace: Workspace, goal: Goal) -> None:
    """A tree that needs no patch gets no state, unless there is something to remember."""
    stack, settings = workspace.stack, workspace.settings
    is_untouched = stack.recorded is None and all(
        is_settled(e.outcome) and not e.changes for e in stack.entries
    )
    has_news = goal is not None or settings.vllm_version or settings.with_guards
    if not is_untouched or (has_news and os.access(workspace.tree.root, os.W_OK)):
        workspace.commit()


def take(workspace: Workspace, patch: PatchFile, verdict: "Verdict") -> None:
    """Put a patch on the stack: with its changes if it fits, and else as passed over."""
    stack, entry = workspace.stack, _entry(patch, verdict.outcome)
    if verdict.outcome.state == APPLIED:
        stack.push(entry, verdict.changes)
    else:
        seen = {path: digest_of(stack.files.read(path)) for path in verdict.looked_at}
        stack.push(entry._replace(seen=seen), {})


def _entry(patch: PatchFile, outcome: Outcome) -> Entry:
    return Entry(outcome, patch.data, patch.listing.options, {}, {})


def _roll_back(
    workspace: Workspace, patches: Sequence[PatchFile], goal: Goal
) -> tuple[Outcome, ...]:
    stack = workspace.stack
    if workspace.is_lost:
        workspace.listener.note("vLLM was reinstalled, upgraded or reset; starting afresh")
        start_afresh(stack, workspace.listener)
        return ()
    height = sound_height(workspace, patches)
    if height == len(stack.entries) or stack.edited():
        check_resolved(workspace)
    workspace.check_not_edited()
    if height < len(stack.entries) and goal is not None:
        raise Refusal(
            f"{stack.entries[height].name} is no longer as it was pushed",
            "`vpq push -a` brings the tree in line with the series",
        )
    popped = tuple(entry.outcome for entry in reversed(stack.entries[height:]))
    stack.pop_to(height)
    return popped


def check_resolved(workspace: Workspace) -> None:
    for entry in workspace.stack.entries[-1:]:
        if not is_settled(entry.outcome):
            raise Refusal(
                f"{entry.name} was forced, and its conflict is still open",
                "edit the marked places, then `vpq refresh`; `vpq pop` takes it out again",
            )


def _height_of(goal: Goal, start: int, patches: Sequence[PatchFile], series: Series) -> int:
    if not isinstance(goal, str):
        return len(patches) if goal is None else min(start + goal, len(patches))
    name, names = find_name(goal, series.names, "the series"), [each.name for each in patches]
    if name not in names:
        raise InputError(f"{name} is disabled by a guard", "give --with or --without")
    return names.index(name) + 1


def _trial(
    workspace: Workspace, series: Series, patches: Sequence[PatchFile], options: PushOptions
) -> "Trial":
    from vpq.stack.trial import Trial, base_for, rules_for

    rules = rules_for(series, options.strict, options.checks)
    base = base_for(workspace.settings, options.base)
    return Trial(patches, workspace.stack.files, rules, base, workspace.listener)
