"""A matrix of patches and releases. Each column is a dry run of the series on one release."""

from collections.abc import Sequence
from typing import NamedTuple

from vpq.merge.result import PatchResult
from vpq.report import outcome as states
from vpq.report.outcome import BLOCKED, CONFLICT, Outcome, on_another_release
from vpq.report.report import JSON_FORMAT
from vpq.series.patchfile import PatchFile
from vpq.settings import Settings
from vpq.source import Source
from vpq.stack.evaluate import Checks, Rules
from vpq.stack.plan import Plan, evaluate_single
from vpq.stack.review import Review
from vpq.stack.stack import Stack
from vpq.upstream.base import open_base
from vpq.upstream.move import move_to
from vpq.upstream.release import ReleaseSource
from vpq.versions import ordered

_BROKEN, _ABSORBED = (CONFLICT, BLOCKED), (states.MERGED, states.NOT_NEEDED)


class Row(NamedTuple):
    name: str
    optional: bool
    cells: dict[str, Outcome]

    def first(self, wanted: Sequence[str], since: str | None) -> str | None:
        """The first release after `since` in which the patch came into one of these states."""
        was_in = False
        for version, cell in self.cells.items():
            is_later = since is None or ordered(version) > ordered(since)
            if is_later and cell.state in wanted and not was_in:
                return version
            was_in = cell.state in wanted and (was_in or version == since)
        return None


class Matrix(NamedTuple):
    series: str
    version: str | None
    versions: tuple[str, ...]
    rows: tuple[Row, ...]

    def broke_in(self, row: Row) -> str | None:
        return row.first(_BROKEN, self.version)

    def absorbed_in(self, row: Row) -> str | None:
        return row.first(_ABSORBED, self.version)

    @property
    def failing(self) -> list[str]:
        return [row.name for row in self.rows if not row.optional and row.first(_BROKEN, None)]

    def as_json(self) -> dict[str, object]:
        about = {"series": self.series, "version": self.version, "versions": self.versions}
        return {"format": JSON_FORMAT, **about, "patches": list(map(self._row_json, self.rows))}

    def _row_json(self, row: Row) -> dict[str, object]:
        events = {"broke_in": self.broke_in(row), "absorbed_in": self.absorbed_in(row)}
        keys = ("state", "reason", "hunks", "findings")
        cells = {v: {key: getattr(cell, key) for key in keys} for v, cell in row.cells.items()}
        return {"name": row.name, "optional": row.optional, **events, "cells": cells}


def column(
    settings: Settings, listed: Sequence[PatchFile], base: str | None, checks: bool, version: str
) -> dict[str, Outcome]:
    patches = [patch for patch in listed if patch.listing.is_enabled(settings.guards())]
    release = ReleaseSource(settings, version)
    release.prefetch(likely_paths(patches, release.package.folder))
    origin = release if base == version else open_base(settings, base)
    usual = Checks.IF_INEXACT if release is origin else Checks.ALWAYS
    plan = Plan(patches, Rules(checks=usual if checks else Checks.NEVER), origin)
    if checks:
        move = move_to(settings, version, None if release is origin else base)
        review = Review(listed, move._replace(is_foreign=release is not origin))
        review.judge(plan, Stack.on(release), 0, settings.listener, only_needs=release is origin)
    entries = Stack.on(release).restack(plan).entries
    fitting: list[PatchFile] = []
    failed: list[str] = []
    cells = {}
    for patch, entry in zip(patches, entries, strict=True):
        outcome, result = entry.outcome, entry.result
        assert result
        if outcome.state != CONFLICT:
            fitting.append(patch)
        elif needs := {each["needs"] for each in outcome.findings if each["conflict"]}:
            is_blocked = needs <= {*failed}
            outcome = outcome._replace(state=BLOCKED if is_blocked else CONFLICT)
            failed.append(patch.name)
        elif failed and origin and base != version and _fails_alike(patch, result, fitting, origin):
            outcome = outcome._replace(state=BLOCKED, reason=f"it builds on {' or '.join(failed)}")
        else:
            failed.append(patch.name)
        cells[patch.name] = on_another_release(outcome, result.has_drifted)
    return cells


def likely_paths(patches: Sequence[PatchFile], folder: str) -> list[str]:
    """A guess at what will be read, so that it can be fetched ahead. A miss only costs time."""
    written = (path for patch in patches for file in patch.patch.files for path in file.paths)
    in_package = (folder + path.rpartition(folder)[2] for path in written)
    return [*in_package, *(path for patch in patches for path in patch.headers.paths)]


def _fails_alike(
    patch: PatchFile, failed: PatchResult, fitting: list[PatchFile], base: Source
) -> bool:
    """Without the failed patches, does this one fail in the same places on its own release?"""
    below = Stack.on(base).restack(Plan(fitting)).top
    alone, outcome = evaluate_single(patch, below, Rules(strict=True, checks=Checks.ALWAYS))

    def places(of: PatchResult) -> set[tuple[str, int]]:
        return {(h.path, h.number) for h in of.conflicts} | {(d.path, 0) for d in of.diagnostics}

    return outcome.state == CONFLICT and places(failed) <= places(alone)
