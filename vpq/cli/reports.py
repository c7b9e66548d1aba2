"""Showing a Report."""

from collections.abc import Callable

from vpq.cli.terminal import say, say_each, say_json
from vpq.errors import some
from vpq.report import outcome as states
from vpq.report.outcome import Outcome
from vpq.report.report import Failure, Report

COLOURS = {
    **dict.fromkeys((states.APPLIED, states.PRESENT), "green"),
    **dict.fromkeys((states.MODIFIED, states.OUTDATED), "yellow"),
    **dict.fromkeys((states.LOST, states.CONFLICT), "red"),
}


def reported(action: Callable[[], Report], show: Callable[[Report], None], as_json: bool) -> None:
    """A failure's report is shown too, before its error."""
    display = (lambda report: say_json(report.as_json())) if as_json else show
    try:
        report = action()
    except Failure as failure:
        display(failure.report)
        raise
    display(report)


def show_status(report: Report) -> None:
    if report.tree is None and report.rebase:
        say(f"rebase to {report.rebase['version']}, at {report.rebase['patch'] or 'no stop'}")
        return
    for part in report.parts:
        say(f"{part.title} {part.version or 'of unknown version'} in {part.tree}")
        if part.series:
            say(f"series {part.series}")
        for patch in part.patches:
            _row(patch.state, patch, patch.reason)
    say(f"fingerprint {report.fingerprint}")


def show_quietly(report: Report) -> None:
    """Only the patches that conflict or fit inexactly."""
    if notable := tuple(patch for patch in report.pushed if patch.notes):
        show_moves(report._replace(popped=(), pushed=notable))


def show_with_files(report: Report) -> None:
    show_moves(report, has_files=True)


def show_moves(
    report: Report, verbs: tuple[str, str] = ("applied", "would apply"), has_files: bool = False
) -> None:
    for patch in report.popped:
        if patch.state == states.LOST:
            _row("forgot", patch, patch.reason)
        elif states.is_in_tree(patch):
            _row("would pop" if report.is_dry_run else "popped", patch)
            say_each(f"  {path}" for path in patch.files * has_files)
        else:
            _row("left", patch, f"{patch.state}; vpq had not applied it")
    for patch in report.pushed:
        if patch.state == states.CONFLICT:
            _row(patch.state, patch)
        else:
            is_done = patch.state == states.APPLIED
            _row(verbs[report.is_dry_run] if is_done else patch.state, patch, patch.reason)
        say_each(f"  {path}" for path in patch.files * has_files)
        # The error itself tells of a conflict that fails the command.
        for note in patch.notes if states.is_settled(patch) else ():
            say(f"  {note}")
        if patch.skipped and patch.state == states.APPLIED:
            say(f"  skipped: {some(patch.skipped, 20)}")
    moved = {patch.label for patch in (*report.popped, *report.pushed)}
    for patch in report.patches:
        if patch.state == states.CONFLICT and patch.label not in moved:
            _row(patch.state, patch, patch.reason)
    if not report.popped and not report.pushed:
        say("nothing to do")


def _row(label: str, patch: Outcome, reason: str = "") -> None:
    optional = " (optional)" if patch.optional and patch.state == states.CONFLICT else ""
    text = patch.label + optional + (f"  ({reason})" if reason else "")
    say(text, f"{label:<12}", COLOURS.get(label))
