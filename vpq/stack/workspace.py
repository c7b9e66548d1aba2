"""What every command starts from: a located, locked and recovered tree, and its series."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from vpq.errors import Refusal, some
from vpq.report.outcome import APPLIED, DISABLED, OUTDATED, Outcome
from vpq.report.report import Report, fingerprint
from vpq.series.choose import choose_series
from vpq.series.folder import Series
from vpq.settings import Listener, Settings
from vpq.stack.commit import transaction_for
from vpq.stack.compile_cache import warn_of_compile_cache
from vpq.stack.replaced import is_replaced, is_wiped
from vpq.stack.stack import Files, Stack
from vpq.text import File
from vpq.tree.files import Tree
from vpq.tree.identity import version_of
from vpq.tree.locate import locate
from vpq.tree.lock import locked
from vpq.tree.manifest import Manifest, load_manifest
from vpq.tree.transaction import is_interrupted, recover
from vpq.versions import normalized

Writes = Mapping[Path, File | None]
# Set for the script of a capture, which would wait for ever on its parent's lock.
CAPTURING = "_VPQ_CAPTURING"
BUILT_IN = "it is built into the wheel, but is not in this series"


class Workspace:
    def __init__(self, settings: Settings, root: Path, locks: ExitStack | None) -> None:
        """Only a workspace with `locks` may write."""
        self.settings = settings
        self.listener = settings.listener
        self.tree = Tree(root, settings.package)
        self.stack = Stack(self.tree)
        self.locks = locks
        self.is_interrupted = is_interrupted(root) or self.stack.state.is_capturing

    def reopened(self) -> "Workspace":
        """For reading the tree again after a commit, under the same locks."""
        return Workspace(self.settings, self.tree.root, self.locks)

    @cached_property
    def is_replaced(self) -> bool:
        return is_replaced(self.stack)

    @cached_property
    def is_lost(self) -> bool:
        return self.is_replaced or is_wiped(self.stack)

    @cached_property
    def version(self) -> str | None:
        if self.settings.vllm_version:
            return normalized(self.settings.vllm_version)
        recorded = self.stack.recorded and self.stack.recorded.version
        return recorded if recorded and not self.is_replaced else version_of(self.tree)

    @cached_property
    def manifest(self) -> Manifest | None:
        return load_manifest(self.tree)

    @cached_property
    def guards(self) -> tuple[str, ...]:
        earlier = self.stack.recorded or self.manifest
        return active_guards(self.settings, earlier.guards if earlier else ())

    @property
    def title(self) -> str:
        return f"vLLM {self.version or 'of unknown version'} in {self.tree.root}"

    def series(self) -> Series:
        series = choose_series(self.settings, self.version)
        if self.locks is not None and is_interrupted(series.root):
            with ExitStack() as locks:
                claim(series.root, locks, self.listener)
        elif is_interrupted(series.root) and series.root != self.tree.root:
            self.is_interrupted = True
            warn_interrupted(series.root, self.listener)
        return series

    def series_to_edit(self, create: bool = False) -> Series:
        series = choose_series(self.settings, self.version, create)
        here = Path.cwd()
        is_inside = here.is_relative_to(
            self.tree.root / ("" if self.tree.is_install else self.tree.package.name)
        )
        if is_inside and not self.settings.series and not series.root.exists():
            raise Refusal("a new series would be inside vLLM's own files", "give --series DIR")
        if self.locks and series.root.exists() and series.root.resolve() != self.tree.root:
            claim(series.root, self.locks, self.listener)
        return series

    def check_not_lost(self, *hints: str) -> None:
        if self.is_lost:
            raise Refusal(
                "vLLM was reinstalled, upgraded or reset since its patches were pushed",
                "`vpq push -a` pushes them again; the series was not changed",
                *hints,
            )

    def check_not_edited(self) -> None:
        if edited := self.stack.edited():
            raise Refusal(
                f"the tree has edits that are in no patch: {some(edited)}",
                "`vpq refresh` keeps them; `vpq pop --force` sets them aside",
            )

    def commit(
        self, writes: Writes | None = None, unheld: Files | None = None, edited: Iterable[str] = ()
    ) -> None:
        """Write the stack, and with it any files of the series."""
        transaction = transaction_for(self.stack, unheld)
        transaction.put_all(writes or {})
        transaction.note_edited(edited)
        transaction.commit()
        if unheld or self.stack.files.differences():
            warn_of_compile_cache(self.tree.package, self.listener)

    def record_identity(self) -> None:
        self.stack.state = self.stack.state._replace(version=self.version, guards=self.guards)

    def report(self, series: Series | None, patches: Iterable[Outcome]) -> Report:
        rows = tuple(patches)
        if series and self.manifest:
            rows += _built_in(self.manifest, rows)
        return Report(
            str(self.tree.root),
            self.version,
            str(series.folder) if series else None,
            fingerprint(self.version, rows, self.stack.files),
            rows,
            is_interrupted=self.is_interrupted,
        )


@contextmanager
def open_workspace(settings: Settings, write: bool = False) -> Iterator[Workspace]:
    root, listener = locate(settings).root, settings.listener
    if os.environ.get(CAPTURING) == str(root):
        raise Refusal("vpq can't run inside `vpq capture`", "`vpq import` takes a patch file")
    with ExitStack() as locks:
        if write:
            claim(root, locks, listener)
        else:
            locks.enter_context(locked(root, listener, shared=True))
        workspace = Workspace(settings, root, locks if write else None)
        if write and workspace.stack.state.is_capturing:
            from vpq.stack.rescue import undo_capture

            undo_capture(workspace.stack, listener, workspace.is_replaced).commit()
            workspace = workspace.reopened()
        elif workspace.is_interrupted:
            warn_interrupted(root, listener)
        if write:
            listener.note(workspace.title)
        yield workspace


def claim(root: Path, locks: ExitStack, listener: Listener) -> None:
    """Take a folder's lock, and put right what a dead process left there."""
    locks.enter_context(locked(root, listener))
    if outcome := recover(root.resolve()):
        listener.note(f"recovered: {outcome}")


def warn_interrupted(root: Path, listener: Listener) -> None:
    listener.warn(f"a command was interrupted in {root}; the next one that writes will recover")


def active_guards(settings: Settings, remembered: Iterable[str] = ()) -> tuple[str, ...]:
    return tuple(sorted({*remembered, *settings.with_guards} - set(settings.without_guards)))


def _built_in(manifest: Manifest, rows: Iterable[Outcome]) -> tuple[Outcome, ...]:
    """A wheel's patches that the series lacks."""
    listed = {Path(row.name).name for row in rows if row.state != DISABLED}
    others = (p for p in manifest.patches if p.state == APPLIED and Path(p.name).name not in listed)
    return tuple(patch._replace(state=OUTDATED, reason=BUILT_IN) for patch in others)
