"""What every route into production asks: the whole series, and a result that passes the checks."""

from vpq.report.report import Failure, Report, conflict_failure
from vpq.series.folder import Series
from vpq.source import Source
from vpq.stack.push import PushOptions, plan_push
from vpq.stack.stack import Files
from vpq.stack.workspace import Workspace


def plan_whole_series(workspace: Workspace, series: Series, options: PushOptions) -> Report:
    stack = workspace.stack
    report = plan_push(workspace, series, None, options._replace(dry_run=True))
    changes = {path: stack.files.read(path) for path in stack.originals}
    check_whole_series(report, stack.at(0), changes, options)
    return report._replace(is_dry_run=False)


def check_whole_series(
    report: Report, before: Source, changes: Files, options: PushOptions
) -> None:
    """Unlike `push`, this checks patches that fit exactly too."""
    from vpq.check.changes import check_changes

    planned = report._replace(is_dry_run=True)
    if report.failed:
        hint = "`vpq push -a` stops at it, and `vpq rebase` carries a series to a new version"
        raise conflict_failure(planned, "nothing was written", hint)
    if options.checks and (problems := check_changes(before, dict(changes))):
        raise Failure(
            planned,
            "the patched source fails the static checks; nothing was written",
            "correct the patches; --no-checks accepts it",
            details=map(str, problems),
        )
