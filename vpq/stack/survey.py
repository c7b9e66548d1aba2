"""Comparing a recorded stack with the tree and the series, by content alone."""

from collections.abc import Iterator, Sequence

from vpq.errors import some
from vpq.report.outcome import DISABLED, LOST, MODIFIED, OUTDATED, UNAPPLIED, Outcome
from vpq.series.folder import Series
from vpq.series.patchfile import PatchFile
from vpq.stack.stack import Stack
from vpq.stack.workspace import Workspace
from vpq.text import digest_of
from vpq.tree.state import Entry


def recorded_outcomes(workspace: Workspace, patches: Sequence[PatchFile] | None) -> list[Outcome]:
    """How each patch on the stack stands now. `patches` are the series' enabled ones, if known."""
    stack = workspace.stack
    if workspace.is_lost:
        reason = "vLLM was reinstalled, upgraded or reset since the push"
        return [_as(entry, LOST, reason) for entry in stack.entries]
    edited = stack.edited()
    outcomes = []
    for height, (entry, stale) in enumerate(zip(stack.entries, _stale_grounds(stack), strict=True)):
        if stack.has_snapshot:
            own = edited if entry is stack.entries[-1] else []
        else:
            own = sorted(entry.changes.keys() & edited) if edited else []
        if own or stale:
            outcomes.append(_as(entry, MODIFIED, f"edited since: {some(own or stale)}"))
        elif patches is not None and (why := _outdated(entry, height, patches)):
            outcomes.append(_as(entry, OUTDATED, why))
        else:
            outcomes.append(entry.outcome)
    return outcomes


def sound_height(workspace: Workspace, patches: Sequence[PatchFile]) -> int:
    """How many patches, from the bottom, are still as they were pushed."""
    pairs = enumerate(
        zip(workspace.stack.entries, recorded_outcomes(workspace, patches), strict=True)
    )
    unsound = (height for height, (entry, outcome) in pairs if outcome.state != entry.outcome.state)
    return next(unsound, len(workspace.stack.entries))


def in_series_order(
    series: Series, guards: Sequence[str], known: Sequence[Outcome]
) -> list[Outcome]:
    """A row for every patch of the series, and then for any that it no longer lists."""
    by_name = {outcome.name: outcome for outcome in known}
    rows = [
        by_name.pop(
            each.name, Outcome(each.name, UNAPPLIED if each.is_enabled(guards) else DISABLED)
        )
        for each in series.order.listings
    ]
    return [*rows, *by_name.values()]


def warn_of_strays(workspace: Workspace, series: Series) -> None:
    if unlisted := series.unlisted():
        workspace.listener.warn(f"no order file lists {some(unlisted)} in {series.folder}")
    used = {name for listing in series.order.listings for _, name in listing.guards}
    if unknown := sorted(set(workspace.settings.with_guards) - used):
        workspace.listener.warn(f"no patch has the guard {some(unknown)}")


def _as(entry: Entry, state: str, reason: str) -> Outcome:
    return entry.outcome._replace(state=state, reason=reason, notes=())


def _outdated(entry: Entry, height: int, patches: Sequence[PatchFile]) -> str | None:
    patch = patches[height] if height < len(patches) else None
    if patch is None or patch.name != entry.name:
        return "the series no longer has it in this place"
    is_same = (patch.data, patch.listing.options) == (entry.data, entry.options)
    return None if is_same else "the patch was edited since the push"


def _stale_grounds(stack: Stack) -> Iterator[list[str]]:
    """For each entry, the files that have changed since vpq decided to pass it over."""
    below = {path: content.digest for path, content in stack.originals.items()}
    for entry in stack.entries:
        yield [
            path
            for path, seen in entry.seen.items()
            if seen != (below[path] if path in below else digest_of(stack.tree.read(path)))
        ]
        below.update((path, change.after.digest) for path, change in entry.changes.items())
