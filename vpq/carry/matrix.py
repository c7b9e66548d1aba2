"""`matrix`: every patch against many releases. Each cell is a dry run of `push`."""

import signal
import sys
from collections.abc import Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from vpq.carry.column import BLOCKED, MERGED, Cell, column, named_paths
from vpq.carry.origin import current_series, written_for
from vpq.errors import InputError
from vpq.report.outcome import CONFLICT, DISABLED, NOT_NEEDED
from vpq.report.report import JSON_FORMAT
from vpq.settings import Listener, Settings
from vpq.stack.workspace import active_guards
from vpq.upstream.index import Index
from vpq.upstream.release import base_source
from vpq.versions import is_version, ordered

_RELEASES_AT_ONCE = 12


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
    base = written_for(settings, index, own, base)
    if base:
        base_source(settings, base).prefetch(named_paths(patches, settings.package.folder))
    # Progress bars from many releases at once would only garble each other.
    judge_release = partial(column, settings._replace(listener=Listener()), patches, base)
    with _workers(min(len(versions), _RELEASES_AT_ONCE)) as pool:
        columns = dict(zip(versions, pool.map(judge_release, versions), strict=True))
    rows = (
        Row(
            p.name,
            p.headers.optional,
            {v: columns[v].get(p.name, Cell(DISABLED)) for v in versions},
        )
        for p in series.patches
    )
    return Matrix(str(series.folder), own, tuple(versions), tuple(rows))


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


def _workers(count: int) -> Executor:
    """Placing takes as long as fetching, so processes beat threads, where forking is safe."""
    if sys.platform != "linux" or count == 1:
        return ThreadPoolExecutor(count)
    die_quietly = (signal.SIGINT, signal.SIG_DFL)
    return ProcessPoolExecutor(count, get_context("fork"), signal.signal, die_quietly)
