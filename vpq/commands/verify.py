"""`verify`: fail unless the tree is fully and exactly patched."""

from vpq.commands.status import status_of
from vpq.report.outcome import CONFLICT, MODIFIED
from vpq.report.report import Failure, Report
from vpq.settings import Settings
from vpq.store.store import open_store

_NEXT_STEPS = {
    MODIFIED: "`vpq diff -z` shows the edits; `vpq refresh` keeps them",
    CONFLICT: "`vpq push -a` shows the conflict, and how to mend it",
}


def verify(settings: Settings, expect: str | None = None) -> Report:
    with open_store(settings) as store:
        report = status_of(store)
    if report.is_interrupted:
        raise Failure(report, "a command was interrupted", "`vpq push -a` recovers")
    if unsettled := report.unsettled:
        hint = _NEXT_STEPS.get(unsettled[0].state, "`vpq push -a` brings it in line")
        details = (f"{each.name}: {each.state}" for each in unsettled)
        raise Failure(report, "the tree is not fully and exactly patched", hint, details=details)
    if report.series is None and store.state and not store.state.is_complete:
        raise Failure(report, "only a part of the series was pushed", "run `vpq push -a`")
    if expect is not None and report.fingerprint != expect:
        cause = f"the fingerprint is {report.fingerprint}, not {expect or 'empty'}"
        raise Failure(report, cause, "compare `vpq status` here and where that one came from")
    return report
