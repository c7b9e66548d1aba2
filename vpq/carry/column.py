"""One column of a matrix: a dry run of the series on one release."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vpq.report.outcome import APPLIED, CONFLICT, PRESENT, Outcome
from vpq.series.patchfile import PatchFile
from vpq.settings import Settings
from vpq.source import Overlay, Source
from vpq.stack.judge import Checks, Rules, Verdict, judge
from vpq.stack.trial import Trial, patched
from vpq.upstream.index import Index
from vpq.upstream.release import ReleaseSource, base_source

EXACT = "exact"
DRIFTED = "drifted"
MERGED = "merged"
# It fails only because a patch below it does.
BLOCKED = "blocked"


class Cell(NamedTuple):
    state: str
    reason: str = ""
    hunks: tuple[dict[str, object], ...] = ()


def column(
    settings: Settings, patches: Sequence[PatchFile], base: str | None, version: str
) -> dict[str, Cell]:
    source = ReleaseSource(Index(settings), version)
    source.prefetch(named_paths(patches, source.package.folder))
    origin = source if base == version else base_source(settings, base) if base else None
    return dict(_cells(patches, source, origin))


def cell_state(outcome: Outcome) -> str:
    if outcome.state == APPLIED:
        return DRIFTED if outcome.notes else EXACT
    return MERGED if outcome.state == PRESENT else outcome.state


def named_paths(patches: Sequence[PatchFile], folder: str) -> list[str]:
    """A guess at what will be read, so that it can be fetched ahead. A miss only costs time."""
    written = (path for patch in patches for file in patch.patch.files for path in file.paths)
    in_package = (folder + path.rpartition(folder)[2] for path in written)
    return [*in_package, *(path for patch in patches for path in patch.headers.paths)]


def _cells(
    patches: Sequence[PatchFile], source: Source, base: Source | None
) -> Iterator[tuple[str, Cell]]:
    rules = Rules(checks=Checks.IF_INEXACT if source is base else Checks.ALWAYS)
    fitting: list[PatchFile] = []
    failed: list[str] = []
    for patch, verdict in zip(
        patches, Trial(patches, Overlay(source), rules, base).run(), strict=True
    ):
        outcome = verdict.outcome
        if outcome.state != CONFLICT:
            fitting.append(patch)
        elif failed and base and source is not base and _fails_alike(verdict, patch, fitting, base):
            outcome = outcome._replace(state=BLOCKED, reason=f"it builds on {' or '.join(failed)}")
        else:
            failed.append(patch.name)
        yield patch.name, Cell(cell_state(outcome), outcome.reason, outcome.hunks)


def _fails_alike(
    verdict: Verdict, patch: PatchFile, fitting: Sequence[PatchFile], base: Source
) -> bool:
    """Without the failed patches, does this one fail in the same places on its own release?"""
    alone = judge(patch, patched(base, fitting), None, Rules(strict=True, checks=Checks.ALWAYS))

    def places(of: Verdict) -> set[tuple[str, int]]:
        return {(each.path, each.number) for each in of.placements if each.is_conflict}

    return alone.outcome.state == CONFLICT and places(verdict) <= places(alone)
