"""Guessing where a function that is gone has gone. This is only ever shown, never acted on."""

import posixpath
from collections.abc import Iterator

from vpq.merge.locate.indexed import IndexedFile, read_indexed
from vpq.merge.locate.query import HunkQuery
from vpq.merge.thresholds import MOST_PLACES, RENAMED_SHARE_IF_UNUSED
from vpq.source import Source
from vpq.syntax.lines import line_key, nonblank
from vpq.syntax.outline import Scope, names
from vpq.text import encode


def whereabouts(source: Source, base: Source | None, path: str, query: HunkQuery) -> str:
    """Such as `Engine.advance, in vllm/core.py`, or nothing."""
    own = read_indexed(source, path) or IndexedFile(path, [])
    scope = query.scope(own)
    if not scope.names or scope.is_in(own):
        return ""
    body = nonblank(query.base.file.body(scope.names) if query.base else query.hunk.old)
    keys = set(map(line_key, body))
    needles = (f" {scope.names[-1]}(", max(map(str.strip, body), key=len, default=scope.names[-1]))
    paths = (
        p for text in needles for p in source.search(posixpath.splitext(path)[1], encode(text))
    )
    others = (read_indexed(source, other) for other in sorted({*paths} - {path})[:MOST_PLACES])
    shares = (
        (share, found[-1] == scope.names[-1], ".".join(found), file.path)
        for file in filter(None, (own, *others))
        for found, share in _shares(file, keys)
        if share >= RENAMED_SHARE_IF_UNUSED and not _was_there(base, file.path, found)
    )
    *_, name, home = max(shares, default=(0, False, "", ""))
    return name and f"{name}, in {home}"


def _was_there(base: Source | None, path: str, scope: Scope) -> bool:
    file = read_indexed(base, path) if base else None
    return file is not None and scope in file.scopes


def _shares(file: IndexedFile, keys: set[str]) -> Iterator[tuple[Scope, float]]:
    """For each function, how much of these lines it has."""
    found: dict[Scope, set[str]] = {}
    for key in keys:
        for rank in file.ranks_by_key.get(key, ()) if file.chains else ():
            found.setdefault(names(file.chains[file.line_numbers[rank]]), set()).add(key)
    total = sum(map(len, keys))
    return ((scope, sum(map(len, own)) / total) for scope, own in found.items() if scope)
