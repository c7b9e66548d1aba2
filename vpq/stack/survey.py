"""Comparing a recorded stack with the tree and the series, by content alone."""

from collections.abc import Iterable, Iterator, Sequence

from vpq.errors import Refusal, some
from vpq.report.outcome import DISABLED, MODIFIED, OUTDATED, UNAPPLIED, Outcome, is_settled
from vpq.series.folder import Series
from vpq.series.patchfile import PatchFile
from vpq.stack.stack import Entry, Stack
from vpq.text import digest_of


def survey(stack: Stack, edited: list[str], patches: Sequence[PatchFile] | None) -> list[Outcome]:
    """How each entry stands now. `patches` are the series' enabled ones, if it is at hand."""
    outcomes = []
    for height, (entry, stale) in enumerate(zip(stack.entries, _stale_files(stack), strict=True)):
        if stack.is_open:
            own = edited if entry is stack.entries[-1] else []
        else:
            own = sorted(entry.changes.keys() & edited) if edited else []
        if own or stale:
            outcomes.append(entry.outcome.restated(MODIFIED, f"edited since: {some(own or stale)}"))
        elif patches is not None and (why := _why_outdated(entry, patches[height : height + 1])):
            outcomes.append(entry.outcome.restated(OUTDATED, why))
        else:
            outcomes.append(entry.outcome)
    return outcomes


def unchanged_height(stack: Stack, edited: list[str], patches: Sequence[PatchFile]) -> int:
    """How many entries, from the bottom, are still as they were pushed."""
    pairs = enumerate(zip(stack.outcomes, survey(stack, edited, patches), strict=True))
    return next((n for n, (then, now) in pairs if then.state != now.state), len(stack.entries))


def check_resolved(stack: Stack) -> None:
    if stack.entries and not is_settled(stack.entries[-1].outcome):
        hint = "edit the marked places, then `vpq refresh`; `vpq pop` takes it out again"
        raise Refusal(f"{stack.names[-1]} was forced, and its conflict is still open", hint)


def in_series_order(
    series: Series, guards: Sequence[str], known: Iterable[Outcome]
) -> list[Outcome]:
    """A row for every patch of the series, and then for any that it no longer lists."""
    by_name = {outcome.name: outcome for outcome in known}
    rows = []
    for listing in series.listings:
        state = UNAPPLIED if listing.is_enabled(guards) else DISABLED
        rows.append(by_name.pop(listing.name, Outcome(listing.name, state)))
    return [*rows, *by_name.values()]


def _why_outdated(entry: Entry, in_its_place: Sequence[PatchFile]) -> str | None:
    if [patch.name for patch in in_its_place] != [entry.name]:
        return "the series no longer has it in this place"
    is_same = (in_its_place[0].data, in_its_place[0].listing.options) == (entry.data, entry.options)
    return None if is_same else "the patch was edited since the push"


def _stale_files(stack: Stack) -> Iterator[list[str]]:
    """For each entry, the files that have changed since they made vpq pass it over."""
    below = {path: content.digest for path, content in stack.originals.items()}
    for entry in stack.entries:
        now = {p: below[p] if p in below else digest_of(stack.top.read(p)) for p in entry.seen}
        yield [path for path, seen in entry.seen.items() if seen != now[path]]
        below.update((path, change.after.digest) for path, change in entry.changes.items())
