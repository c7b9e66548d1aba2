"""`matrix`: every patch against many releases. Each cell is a dry run of `push`."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from vpq.carry.origin import current_series, written_for
from vpq.errors import InputError
from vpq.layout import PACKAGE
from vpq.series.patchfile import PatchFile
from vpq.settings import Settings
from vpq.source import Overlay, Source
from vpq.stack.judge import Checks, Rules, Verdict, judge
from vpq.stack.report import APPLIED, CONFLICT, DISABLED, JSON_FORMAT, NOT_NEEDED, PRESENT
from vpq.stack.trial import Trial, patched
from vpq.stack.workspace import active_guards
from vpq.tree.state import Outcome
from vpq.upstream.index import Index
from vpq.upstream.release import ReleaseSource
from vpq.versions import is_version, ordered

EXACT = "exact"
DRIFTED = "drifted"
MERGED = "merged"
# It fails only because a patch below it does.
BLOCKED = "blocked"

_RELEASES_AT_ONCE = 12


class Cell(NamedTuple):
    state: str
    reason: str = ""
    notes: tuple[str, ...] = ()


class Row(NamedTuple):
    name: str
    optional: bool
    cells: dict[str, Cell]

    def first(self, states: Sequence[str], since: str | None) -> str | None:
        """The first release after `since` in which the patch came into one of these states."""
        was_in = False
        for version, cell in self.cells.items():
            is_later = since is None or ordered(version) > ordered(since)
            if is_later and cell.state in states and not was_in:
                return version
            was_in = cell.state in states and (was_in or version == since)
        return None


class Matrix(NamedTuple):
    series: str
    version: str | None
    versions: tuple[str, ...]
    rows: tuple[Row, ...]

    def broke_in(self, row: Row) -> str | None:
        return row.first((CONFLICT, BLOCKED), self.version)

    def absorbed_in(self, row: Row) -> str | None:
        return row.first((MERGED, NOT_NEEDED), self.version)

    @property
    def failing(self) -> list[str]:
        required = (row for row in self.rows if not row.optional)
        return [
            r.name
            for r in required
            if any(c.state in (CONFLICT, BLOCKED) for c in r.cells.values())
        ]

    def as_json(self) -> dict[str, object]:
        patches = [
            {
                "name": row.name,
                "optional": row.optional,
                "broke_in": self.broke_in(row),
                "absorbed_in": self.absorbed_in(row),
                "cells": {version: cell._asdict() for version, cell in row.cells.items()},
            }
            for row in self.rows
        ]
        about = {"series": self.series, "version": self.version, "versions": self.versions}
        return {"format": JSON_FORMAT, **about, "patches": patches}


def matrix(settings: Settings, wanted: Sequence[str], base: str | None = None) -> Matrix:
    series, own = current_series(settings)
    patches = series.enabled(active_guards(settings))
    index = Index(settings)
    if not wanted and own is None:
        raise InputError("can't tell which release the series is for", "give --from VERSION")
    versions = sorted(
        {v for each in wanted or [f">={own}"] for v in _versions(index, each)}, key=ordered
    )
    origin = written_for(settings, index, own, base)
    releases: dict[str, Source] = {version: ReleaseSource(index, version) for version in versions}
    if own in releases and origin and not base:
        releases[own] = origin
    named = _named_paths(patches)

    def fetched(source: Source) -> Source:
        source.prefetch(named)
        return source

    # Threads wait for the network. Placing is done here, in order, while the rest still arrive.
    with ThreadPoolExecutor(_RELEASES_AT_ONCE) as pool:
        sources = dict.fromkeys(filter(None, (origin, *releases.values())))
        ready = {source: pool.submit(fetched, source) for source in sources}
        origin = ready[origin].result() if origin else None
        columns = {
            version: dict(_column(patches, ready[source].result(), origin))
            for version, source in releases.items()
        }
    rows = (
        Row(
            p.name,
            p.headers.optional,
            {v: columns[v].get(p.name, Cell(DISABLED)) for v in versions},
        )
        for p in series.patches
    )
    return Matrix(str(series.folder), own, tuple(versions), tuple(rows))


def cell_state(outcome: Outcome) -> str:
    if outcome.state == APPLIED:
        return DRIFTED if outcome.notes else EXACT
    return MERGED if outcome.state == PRESENT else outcome.state


def _versions(index: Index, wanted: str) -> list[str]:
    if wanted == "latest" or is_version(wanted):
        return [index.release(wanted).version]
    try:
        found = list(SpecifierSet(wanted).filter(index.versions()))
    except InvalidSpecifier:
        hint = "write it like 0.35.0, '>=0.30' or latest"
        raise InputError(f"{wanted!r} is neither a version nor a range", hint) from None
    if not found:
        raise InputError(f"no release matches {wanted}", f"the newest is {index.versions()[-1]}")
    return found


def _named_paths(patches: Sequence[PatchFile]) -> list[str]:
    """A guess at what will be read, so that it can be fetched ahead. A miss only costs time."""
    written = (path for patch in patches for file in patch.patch.files for path in file.paths)
    in_package = (PACKAGE + path.rpartition(PACKAGE)[2] for path in written)
    return [*in_package, *(path for patch in patches for path in patch.headers.paths)]


def _column(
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
        yield patch.name, Cell(cell_state(outcome), outcome.reason, outcome.notes)


def _fails_alike(
    verdict: Verdict, patch: PatchFile, fitting: Sequence[PatchFile], base: Source
) -> bool:
    """Without the failed patches, does this one fail in the same places on its own release?"""
    alone = judge(patch, patched(base, fitting), None, Rules(strict=True, checks=Checks.ALWAYS))

    def places(of: Verdict) -> set[tuple[str, int]]:
        return {(each.path, each.hunk) for each in of.placements if each.is_conflict}

    return alone.outcome.state == CONFLICT and places(verdict) <= places(alone)
