"""`pop`: undo patches from the recorded changes. It needs no series."""

from vpq.errors import Refusal, some
from vpq.report.outcome import APPLIED, LOST, UNAPPLIED, Outcome, is_settled
from vpq.report.report import Report
from vpq.series.folder import find_name
from vpq.settings import Settings
from vpq.stack.push import Goal
from vpq.stack.replaced import start_afresh
from vpq.stack.survey import recorded_outcomes
from vpq.stack.workspace import Workspace, open_workspace


def pop(settings: Settings, goal: Goal, force: bool = False, dry_run: bool = False) -> Report:
    """As in quilt, a named patch stays on, as the new top."""
    with open_workspace(settings, write=not dry_run) as workspace:
        stack = workspace.stack
        names = [entry.name for entry in stack.entries]
        if isinstance(goal, str):
            height = names.index(find_name(goal, names, "the stack")) + 1
        else:
            height = 0 if goal is None else max(len(names) - goal, 0)
        popped = plan_pop(workspace, height, force, dry_run)
        if not dry_run:
            workspace.commit()
        rows = [*(entry.outcome for entry in stack.entries), *map(_after_pop, reversed(popped))]
        return workspace.report(None, rows)._replace(popped=popped, is_dry_run=dry_run)


def plan_pop(
    workspace: Workspace, height: int, force: bool, dry_run: bool = False
) -> tuple[Outcome, ...]:
    stack = workspace.stack
    if workspace.is_lost:
        lost = recorded_outcomes(workspace, None)
        start_afresh(stack, workspace.listener)
        return tuple(reversed(lost))
    leaving = stack.entries[height:]
    if not leaving:
        return ()
    undone = {path for entry in leaving for path in entry.changes}
    # With a snapshot, every edit belongs to the patch that is open.
    if edited := [path for path in stack.edited() if stack.has_snapshot or path in undone]:
        if not force:
            raise Refusal(
                f"popping would drop edits that are in no patch: {some(edited)}",
                "`vpq refresh` keeps them; --force saves them to a file and pops",
            )
        if not dry_run:
            from vpq.stack.rescue import set_aside

            set_aside(stack, edited, workspace.listener)
    stack.pop_to(height)
    stack.state = stack.state._replace(is_complete=False)
    return tuple(entry.outcome for entry in reversed(leaving))


def _after_pop(outcome: Outcome) -> Outcome:
    was_in = outcome.state in (APPLIED, LOST) or not is_settled(outcome)
    return Outcome(outcome.name, UNAPPLIED, optional=outcome.optional) if was_in else outcome
