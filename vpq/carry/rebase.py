"""`rebase`: writing the series for another version."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from vpq.carry.carrier import SKIPPED, Carried, Carrier, HeaderMisfit
from vpq.carry.origin import nearest_series, written_for
from vpq.carry.target import Target, find_target
from vpq.carry.workdir import Progress, WorkDir, exists_already
from vpq.diff.parse import parse_patch
from vpq.errors import InputError, Refusal
from vpq.report.outcome import CONFLICT
from vpq.report.report import JSON_FORMAT
from vpq.series.choose import series_root
from vpq.series.folder import Series
from vpq.series.order import ORDER_FILE
from vpq.series.patchfile import PatchFile
from vpq.settings import BUNDLED, Settings
from vpq.stack.workspace import active_guards, claim
from vpq.text import File, digest, encode
from vpq.upstream.index import Index
from vpq.upstream.release import base_source
from vpq.versions import is_version, ordered


class RebaseOptions(NamedTuple):
    dry_run: bool = False
    force: bool = False
    checks: bool = True
    base: str | None = None


class Rebased(NamedTuple):
    source: str
    version: str
    folder: Path
    patches: tuple[Carried, ...]
    is_dry_run: bool = False
    # Where the last of `patches` waits to be resolved.
    work: WorkDir | None = None

    def as_json(self) -> dict[str, object]:
        patches = [
            {"name": p.name, "state": p.state, "reason": p.reason, "notes": p.notes}
            | {"dropped": p.is_dropped}
            for p in self.patches
        ]
        return {
            "format": JSON_FORMAT,
            "from": self.source,
            "version": self.version,
            "series": str(self.folder),
            "dry_run": self.is_dry_run,
            "work_tree": str(self.work.tree) if self.work else None,
            "patches": patches,
        }


def start(settings: Settings, to: str | None, options: RebaseOptions) -> Rebased:
    version, tree = find_target(settings, to)
    with _opened(settings, options.dry_run) as (work, settings):
        earlier = None if options.dry_run else work.load()
        if earlier and (earlier.work_files is not None or earlier.version != version):
            hint = "`vpq rebase --continue`, --skip or --abort"
            raise Refusal(f"a rebase to {earlier.version} is in progress", hint)
        if earlier:
            settings.listener.note("recovered: going on with an interrupted rebase")
            return _Rebase(settings, work, earlier, options).run()
        series = nearest_series(settings, work.root, version, itself=False)
        if series.version is None or ordered(series.version) == ordered(version):
            raise Refusal(f"the series for {version} can't be rebased onto itself", "check --from")
        if (work.root / version).exists() and not (options.force or options.dry_run):
            raise exists_already(work.root / version)
        base = (
            os.path.abspath(options.base)
            if options.base and os.path.isdir(options.base)
            else options.base
        )
        guards = active_guards(settings)
        progress = Progress(
            series.folder.name, version, tree, base, guards, options.force, _digest(series)
        )
        return _Rebase(settings, work, progress, options).run()


def resume(settings: Settings, skip: bool, options: RebaseOptions) -> Rebased:
    with _opened(settings) as (work, settings):
        progress = work.load()
        if progress is None:
            raise InputError("no rebase is in progress", "start one with `vpq rebase VERSION`")
        progress = progress._replace(force=progress.force or options.force)
        rebase = _Rebase(settings, work, progress, options)
        if progress.work_files is None:
            settings.listener.note("recovered: going on with an interrupted rebase")
        else:
            rebase.settle(skip)
        return rebase.run()


def abort(settings: Settings) -> None:
    with _opened(settings) as (work, _):
        if not work.folder.exists():
            raise InputError("no rebase is in progress", "start one with `vpq rebase VERSION`")
        work.abort()


class _Rebase:
    def __init__(
        self, settings: Settings, work: WorkDir, progress: Progress, options: RebaseOptions
    ) -> None:
        self.work, self.progress, self.is_dry_run = work, progress, options.dry_run
        self.series = Series(work.root / progress.source)
        if _digest(self.series) != progress.digest and not progress.is_publishing:
            hint = "undo that change; or `vpq rebase --abort`, which drops your resolutions so far"
            raise Refusal(f"{self.series.folder} has changed since the rebase began", hint)
        target = Target(settings, progress.version, progress.tree)
        base = written_for(settings, Index(settings), self.series.version, progress.base)
        origin = base_source(settings, base, whole=True) if base else None
        self.carrier = Carrier(self.series.patches, target, origin, progress.guards, options.checks)
        self.carrier.done += progress.done

    def settle(self, skip: bool) -> None:
        carrier, old = self.carrier, self.carrier.next
        if skip:
            carrier.done.append(Carried(old.name, SKIPPED, "by --skip"))
        else:
            header, changes = self.work.edits(self.progress, carrier.lane().target)
            parsed = parse_patch(old.data, old.name)._replace(header=header)
            patch = PatchFile(old.listing, old.data, parsed)
            try:
                carrier.done.append(carrier.resolved(patch, changes))
            except HeaderMisfit as error:
                raise Refusal(
                    error.cause, f"edit them in {self.work.header}", details=error.details
                ) from None
        self.progress = self.progress._replace(done=tuple(carrier.done), work_files=None)
        self.work.save(self.progress)

    def run(self) -> Rebased:
        carrier = self.carrier
        while len(carrier.done) < len(carrier.patches):
            carried, changes = carrier.attempt()
            if carried.state == CONFLICT and not self.is_dry_run:
                marked = carrier.lane().target.updated(changes)
                self.work.stop(self._progress(), marked, carrier.next.header)
                return self._result(*carrier.done, carried)._replace(work=self.work)
            carrier.done.append(carried)
        if not self.is_dry_run:
            self.work.publish(self._progress(), self._files())
        return self._result(*carrier.done)

    def _progress(self) -> Progress:
        return self.progress._replace(done=tuple(self.carrier.done))

    def _result(self, *patches: Carried) -> Rebased:
        source, version = self.progress.source, self.progress.version
        return Rebased(source, version, self.work.root / version, patches, self.is_dry_run)

    def _files(self) -> dict[str, File]:
        order, files = self.series.order, {}
        for carried in self.carrier.done:
            name = carried.name
            if carried.text is None:
                order = order.without(name)
                continue
            if not carried.is_verbatim:
                order = order.without_options(name)
            if posixpath.normpath(name).startswith(("../", "/")):
                if carried.is_verbatim:
                    continue
                name = posixpath.basename(name)
                while name in self.series.names or name in files:
                    name = f"shared-{name}"
                order = order.renamed(carried.name, name)
            files[name] = File(encode(carried.text))
        return {**files, ORDER_FILE: File(order.render())}


@contextmanager
def _opened(settings: Settings, dry_run: bool = False) -> Iterator[tuple[WorkDir, Settings]]:
    root = series_root(settings).resolve()
    if (root / ORDER_FILE).is_file():
        if not is_version(root.name):
            hint = "`vpq import` that folder into a series/ of your own first"
            raise InputError(f"{root} is one folder, and a rebase needs one for each version", hint)
        root, settings = root.parent, settings._replace(from_version=root.name)
    with ExitStack() as locks:
        if not dry_run:
            Series(root, is_bundled=settings.series == BUNDLED).check_writable(force=False)
            claim(root, locks, settings.listener)
            if WorkDir(root).clear_litter():
                settings.listener.note("recovered: cleared up after an interrupted rebase")
        yield WorkDir(root), settings


def _digest(series: Series) -> str:
    return digest(b"\0".join([series.order.render(), *(patch.data for patch in series.patches)]))
