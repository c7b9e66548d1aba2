"""`status` and `verify`: how every patch stands. Nothing is written."""

from vpq.errors import InputError, VpqError, some
from vpq.report.outcome import APPLIED, CONFLICT, MODIFIED, PRESENT, UNAPPLIED, Outcome
from vpq.report.report import Failure, Report
from vpq.series.choose import NoSeries
from vpq.series.folder import Series
from vpq.series.patchfile import PatchFile
from vpq.settings import Settings
from vpq.source import Overlay
from vpq.stack.survey import in_series_order, recorded_outcomes, warn_of_strays
from vpq.stack.workspace import Workspace, open_workspace
from vpq.text import digest_of
from vpq.tree.manifest import Manifest

_NEXT_STEPS = {
    MODIFIED: "`vpq diff -z` shows the edits; `vpq refresh` keeps them",
    CONFLICT: "`vpq push -a` shows the conflict, and how to mend it",
}


def status(settings: Settings) -> Report:
    with open_workspace(settings) as workspace:
        return _report(workspace)


def verify(settings: Settings, expect: str | None = None) -> Report:
    with open_workspace(settings) as workspace:
        report = _report(workspace)
        recorded = workspace.stack.recorded
    if report.is_interrupted:
        raise Failure(report, "a command was interrupted", "`vpq push -a` recovers")
    if unsettled := report.unsettled:
        raise Failure(
            report,
            "the tree is not fully and exactly patched",
            _NEXT_STEPS.get(unsettled[0].state, "`vpq push -a` brings it in line"),
            details=(f"{each.name}: {each.state}" for each in unsettled),
        )
    if report.series is None and recorded and not recorded.is_complete:
        raise Failure(report, "only a part of the series was pushed", "run `vpq push -a`")
    if expect is not None and report.fingerprint != expect:
        cause = f"the fingerprint is {report.fingerprint}, not {expect or 'empty'}"
        raise Failure(report, cause, "compare `vpq status` here and where that one came from")
    return report


def _report(workspace: Workspace) -> Report:
    try:
        series = workspace.series()
    except VpqError as error:
        return _without_series(workspace, error)
    warn_of_strays(workspace, series)
    patches = series.enabled(workspace.guards)
    recorded = recorded_outcomes(workspace, patches)
    names = {outcome.name for outcome in recorded}
    judged = _judged(workspace, series, [patch for patch in patches if patch.name not in names])
    return workspace.report(series, in_series_order(series, workspace.guards, recorded + judged))


def _judged(workspace: Workspace, series: Series, patches: list[PatchFile]) -> list[Outcome]:
    if not patches:
        return []
    from vpq.stack.trial import Trial, rules_for

    unreadable = {patch.name: cause for patch in patches if (cause := _why_unreadable(patch))}
    readable = [patch for patch in patches if patch.name not in unreadable]
    trial = Trial(readable, Overlay(workspace.tree), rules_for(series), listener=workspace.listener)
    outcomes = (verdict.outcome for verdict in trial.run())
    return [
        *(each._replace(state=UNAPPLIED) if each.state == APPLIED else each for each in outcomes),
        *(Outcome(name, CONFLICT, cause) for name, cause in unreadable.items()),
    ]


def _why_unreadable(patch: PatchFile) -> str | None:
    try:
        _ = patch.patch, patch.headers
    except InputError as error:
        return error.cause
    return None


def _without_series(workspace: Workspace, error: VpqError) -> Report:
    """A deployed tree has its state or its wheel's manifest, and often nothing else."""
    is_absent = isinstance(error, NoSeries) and not workspace.settings.series
    if workspace.stack.recorded and (is_absent or workspace.is_lost):
        workspace.listener.note(f"{error.cause}; going by the tree's own record")
        return workspace.report(None, recorded_outcomes(workspace, None))
    if is_absent and (manifest := workspace.manifest):
        workspace.listener.note(f"{error.cause}; going by the wheel's manifest")
        return workspace.report(None, _from_manifest(workspace, manifest))
    raise error


def _from_manifest(workspace: Workspace, manifest: Manifest) -> list[Outcome]:
    edited = {
        p for p, known in manifest.files.items() if digest_of(workspace.tree.read(p)) != known
    }
    outcomes = []
    for patch in manifest.patches:
        if patch.state != CONFLICT and (own := sorted(edited.intersection(patch.files))):
            patch = patch._replace(state=MODIFIED, reason=f"edited since: {some(own)}")
        elif patch.state == APPLIED:
            patch = patch._replace(state=PRESENT, reason="it is built into the wheel")
        outcomes.append(patch)
    return outcomes
