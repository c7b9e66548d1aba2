"""`run`: the environment in which a command finds patched vLLM, with the install untouched."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vpq import __version__
from vpq.commands.push import plan_push
from vpq.errors import Refusal, some
from vpq.process import with_path_entry
from vpq.report.outcome import CONFLICT
from vpq.series.folder import Series
from vpq.settings import FitOptions, Settings
from vpq.store.store import Store, open_store
from vpq.text import digest, digest_of
from vpq.tree.disk import publish
from vpq.tree.identity import stamp_of
from vpq.tree.locate import interpreter_folder


class _Prepared(NamedTuple):
    folder: str
    fingerprint: str
    warnings: list[str]
    # It still serves while these are as they were.
    digests: dict[str, str | None]
    folder_times: dict[str, int]


def patched_environment(settings: Settings, fit: FitOptions) -> dict[str, str]:
    with open_store(settings) as store:
        if store.is_interrupted:
            raise Refusal("the tree may be half written", "`vpq push -a` or `vpq pop -a` recovers")
        series = store.series()
        memo = settings.cache / "runs" / f"{_key(store, series, fit)}.json"
        prepared = _recall(store, memo) or _prepare(store, series, fit, memo)
        settings.listener.note(f"{store.title}, patched as {prepared.fingerprint}")
    for warning in prepared.warnings:
        settings.listener.warn(warning)
    environment = with_path_entry(os.environ, "PYTHONPATH", prepared.folder)
    own_cache = settings.package.cache_root / "vpq" / prepared.fingerprint
    environment[settings.package.cache_variable] = str(own_cache)
    return with_path_entry(environment, "PATH", interpreter_folder(settings))


def _key(store: Store, series: Series, fit: FitOptions) -> str:
    patches = [(p.listing, digest(p.data)) for p in series.enabled(store.guards)]
    pushed = [(entry.name, digest(entry.data)) for entry in store.stack.entries]
    tree = (store.tree.root, store.version, stamp_of(store.tree))
    key = (__version__, tree, series.is_foreign, fit, patches, pushed)
    return digest(ascii(key).encode())[:32]


def _recall(store: Store, memo: Path) -> _Prepared | None:
    tree = store.tree
    with suppress(OSError, ValueError, TypeError):
        prepared = _Prepared(**json.loads(memo.read_bytes()))
        times = prepared.folder_times.items()
        is_current = (
            os.path.isdir(prepared.folder)
            and all(os.stat(f"{tree.root}/{path}").st_mtime_ns == time for path, time in times)
            and all(digest_of(tree.read(path)) == known for path, known in prepared.digests.items())
        )
        return prepared if is_current else None
    return None


def _prepare(store: Store, series: Series, fit: FitOptions, memo: Path) -> _Prepared:
    # A start that reuses its overlay is spared these imports.
    from vpq.ship.gate import check_fit_to_ship
    from vpq.ship.overlay import mirror
    from vpq.upstream.cache import Cache

    stack, report = plan_push(store, series, fit)
    check_fit_to_ship(stack, report, fit.checks)
    tree, changes = store.tree, stack.top.differences()
    if needs_build := [path for path in changes if tree.package.needs_build(path)]:
        cause = f"the series changes {some(needs_build)}, which takes a build"
        raise Refusal(cause, "use `vpq prebuild`, or leave those out with an Exclude header")
    warnings = [
        f"{patch.name} {'is left out' if patch.state == CONFLICT else 'fits inexactly'}: {note}"
        for patch in report.patches
        for note in patch.notes[:1]
    ]
    try:
        package = {path: file for path, file in changes.items() if tree.package.contains(path)}
        made = mirror(Cache(store.settings.cache, store.listener), tree, package)
        seen = (path for entry in stack.entries for path in entry.seen)
        read = {*changes, *made.copied, *stack.originals, *seen}
        digests = {path: digest_of(tree.read(path)) for path in read}
        fingerprint = str(report.fingerprint)
        prepared = _Prepared(str(made.folder), fingerprint, warnings, digests, made.folder_times)
        publish(memo, json.dumps(prepared._asdict()).encode())
    except OSError as error:
        cause = f"can't write the overlay in {store.settings.cache}: {error.strerror}"
        raise Refusal(cause, "give --cache-dir a folder that you may write") from None
    return prepared
