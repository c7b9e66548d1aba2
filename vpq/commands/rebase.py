"""`rebase`: writing the series for another version."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from vpq.carry.carrier import Carrier, HeaderMisfit, NewPatch, Step
from vpq.carry.origin import nearest_series, written_for
from vpq.carry.target import RebaseTarget, find_target
from vpq.carry.workdir import Progress, WorkDir, exists_already
from vpq.diff.parse import parse_patch
from vpq.errors import InputError, Refusal
from vpq.report.outcome import CONFLICT, SKIPPED, Outcome
from vpq.report.report import JSON_FORMAT
from vpq.series.choose import series_root
from vpq.series.folder import Series
from vpq.series.order import ORDER_FILE
from vpq.series.patchfile import PatchFile
from vpq.settings import BUNDLED, Settings
from vpq.text import File, digest, encode
from vpq.tree.transaction import claim
from vpq.upstream.base import open_base
from vpq.upstream.move import move_to
from vpq.versions import is_version, ordered


class RebaseOptions(NamedTuple):
    dry_run: bool = False
    # Replace the new version's folder if it exists.
    force: bool = False
    checks: bool = True
    base: str | None = None


class Rebased(NamedTuple):
    source: str
    version: str
    folder: Path
    patches: tuple[NewPatch, ...]
    is_dry_run: bool = False
    # Where the last of `patches` waits to be resolved.
    work: WorkDir | None = None

    def as_json(self) -> dict[str, object]:
        patches = [
            {
                key: getattr(new.outcome, key)
                for key in ("name", "state", "reason", "notes", "findings")
            }
            | {"dropped": new.is_dropped}
            for new in self.patches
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
        series.check_guards(settings)
        base = options.base
        base = os.path.abspath(base) if base and os.path.isdir(base) else base
        source, guards = series.folder.name, settings.guards()
        progress = Progress(source, version, tree, base, guards, options.force, _digest(series))
        return _Rebase(settings, work, progress, options).run()


def resume(settings: Settings, skip: bool, options: RebaseOptions) -> Rebased:
    with _opened(settings) as (work, settings):
        if (progress := work.load()) is None:
            raise InputError("no rebase is in progress", "start one with `vpq rebase VERSION`")
        progress = progress._replace(force=progress.force or options.force)
        rebase = _Rebase(settings, work, progress, options)
        if progress.work_files is None:
            settings.listener.note("recovered: going on with an interrupted rebase")
        else:
            rebase.record_resolution(skip)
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
        self.work, self.progress, self.options = work, progress, options
        self.series = Series(work.root / progress.source)
        if _digest(self.series) != progress.digest and not progress.is_publishing:
            hint = "undo that change; or `vpq rebase --abort`, which drops your resolutions so far"
            raise Refusal(f"{self.series.folder} has changed since the rebase began", hint)
        target = RebaseTarget(settings, progress.version, progress.tree)
        base = written_for(settings, self.series.version, progress.base)
        move = move_to(settings, progress.version, base)._replace(is_foreign=True)
        source, self.listener = open_base(settings, base, whole=True), settings.listener
        self.carrier = Carrier(
            self.series.patches, target, source, move if options.checks else None
        )

    def record_resolution(self, skip: bool) -> None:
        """Take in what the user decided about the patch at which the rebase stopped."""
        step, old = self._next_step(), self.series.patches[len(self.progress.done)]
        new = NewPatch(Outcome(old.name, SKIPPED, "by --skip"))
        if not skip:
            header, changes = self.work.edits(self.progress, step.onto)
            parsed = parse_patch(old.data, old.name)._replace(header=header)
            try:
                patch = PatchFile(old.listing, old.data, parsed)
                new = step.resolved(patch, changes)
            except HeaderMisfit as error:
                hint = f"edit them in {self.work.header}"
                raise Refusal(error.cause, hint, details=error.details) from None
        self.progress = self.progress._replace(done=(*self.progress.done, new), work_files=None)
        self.work.save(self.progress)

    def run(self) -> Rebased:
        while len(self.progress.done) < len(self.series.patches):
            step = self._next_step()
            new, changes = step.attempt(self.listener)
            if new.outcome.state == CONFLICT and not self.options.dry_run:
                self.work.stop(self.progress, step.onto.updated(changes), step.patch.header)
                return self._result(*self.progress.done, new)._replace(work=self.work)
            self.progress = self.progress._replace(done=(*self.progress.done, new))
        if not self.options.dry_run:
            self.work.publish(self.progress, self._new_folder())
        return self._result(*self.progress.done)

    def _next_step(self) -> Step:
        return self.carrier.next_step(self.progress.done, self.progress.guards)

    def _result(self, *patches: NewPatch) -> Rebased:
        source, version = self.progress.source, self.progress.version
        return Rebased(source, version, self.work.root / version, patches, self.options.dry_run)

    def _new_folder(self) -> dict[str, File]:
        order, files = self.series.order, {}
        for outcome, text, is_verbatim in self.progress.done:
            name = outcome.name
            if text is None:
                order = order.without(name)
                continue
            if not is_verbatim:
                order = order.without_options(name)
            if posixpath.normpath(name).startswith(("../", "/")):
                if is_verbatim:
                    continue
                name = posixpath.basename(name)
                while name in self.series.names or name in files:
                    name = f"shared-{name}"
                order = order.renamed(outcome.name, name)
            files[name] = File(encode(text))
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
            Series(root, is_bundled=settings.series == BUNDLED).check_writable(any_folder=False)
            claim(root, locks, settings.listener)
            if WorkDir(root).clear_litter():
                settings.listener.note("recovered: cleared up after an interrupted rebase")
        yield WorkDir(root), settings


def _digest(series: Series) -> str:
    return digest(b"\0".join([series.order.render(), *(patch.data for patch in series.patches)]))
