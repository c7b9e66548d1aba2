"""Finding edits where no snapshot was taken, by comparing with git, RECORD or the release."""

from collections.abc import Collection, Iterator
from pathlib import Path

from vpq.errors import InputError, Refusal, some
from vpq.paths import is_junk
from vpq.report.outcome import PRESENT
from vpq.source import Source
from vpq.stack.workspace import Workspace
from vpq.text import File, digest_of
from vpq.tree.state import STATE_FOLDER
from vpq.versions import public


class Baseline:
    """It speaks only of files that no patch holds."""

    def __init__(self, workspace: Workspace, series_folder: Path | None = None) -> None:
        self._workspace = workspace
        self._tree = workspace.tree
        self._skipped = [series_folder.resolve()] if series_folder else []

    def edited_by_local_evidence(self) -> list[str]:
        tree = self._tree
        if tree.record:
            known = {p: d for p, d in tree.record.digests.items() if tree.package.contains(p)}
            paths = {*known, *self._on_disk()}
            found = [p for p in self._open(paths) if self._differs_from_record(p, known)]
        elif tree.is_git:
            from vpq.tree.git import Git

            skipped = tuple(f"{path}/" for path in self._skipped)
            changed = Git(tree.root).uncommitted()
            found = [
                path
                for path in changed
                if not f"{tree.root}/{path}".startswith(skipped) and not path.endswith("/")
                if not (tree.root / path).is_symlink()
            ]
        else:
            found = list(self._touched_since_push())
        return self._unexplained(self._open(found))

    def edits(self) -> dict[str, File | None]:
        """Each edited file with its original."""
        if self._tree.record or self._tree.is_git:
            return self.originals(self.edited_by_local_evidence())
        try:
            return self._against_release()
        except InputError as error:
            touched = self.edited_by_local_evidence()
            if touched or self._workspace.stack.recorded is None:
                raise _unknown(touched, error.cause) from None
            warning = f"a deleted file would go unnoticed, since {error.cause}"
            self._workspace.listener.warn(warning)
            return {}

    def originals(self, paths: list[str]) -> dict[str, File | None]:
        if self._tree.is_git:
            from vpq.tree.git import Git

            committed = Git(self._tree.root).committed(paths)
            return {path: self._with_local_mode(path, committed.get(path)) for path in paths}
        record = self._tree.record
        listed = [path for path in paths if record is None or path in record.digests]
        try:
            found = self._from_release(listed) if listed else {}
        except InputError as error:
            raise _unknown(listed, error.cause) from None
        if record and (others := [p for p in listed if digest_of(found[p]) != record.digests[p]]):
            raise _unknown(others, "this install has other files than the release")
        return {path: found.get(path) for path in paths}

    def _from_release(self, paths: list[str]) -> dict[str, File | None]:
        release = self._release()
        release.prefetch(paths)
        return {path: self._with_local_mode(path, release.read(path)) for path in paths}

    def _against_release(self) -> dict[str, File | None]:
        release, tree = self._release(), self._tree
        on_disk = set(self._on_disk())
        missing = (
            p
            for p in release.paths()
            if p not in on_disk and not p.startswith(tree.package.vendored_folders)
        )
        # A tree may have been trimmed of whole folders, or of all but its Python files.
        deleted = [
            p for p in missing if p.endswith(".py") and tree.has_folder(p.rpartition("/")[0])
        ]
        paths = self._open(p for p in (*on_disk, *deleted) if release.covers(p))
        edits = {
            path: original
            for path, original in self._from_release(paths).items()
            if digest_of(original) != digest_of(tree.read_afresh(path))
            if original or not path.startswith(tree.package.vendored_folders)
        }
        return {path: edits[path] for path in self._unexplained(list(edits))}

    def _release(self) -> Source:
        from vpq.upstream.index import Index
        from vpq.upstream.release import ReleaseSource

        version, tree = self._workspace.version, self._tree
        if version is None:
            raise InputError("the version of vLLM is unknown")
        release = ReleaseSource(Index(self._workspace.settings), public(version))
        return release.unpacked if tree.is_source else release.installed

    def _on_disk(self) -> Iterator[str]:
        return (path for path, _ in self._tree.walk(self._skipped))

    def _touched_since_push(self) -> Iterator[str]:
        """Times never prove an edit, but nothing can write a file without raising its ctime."""
        first_push = self._tree.root / STATE_FOLDER / ".gitignore"
        if first_push.exists():
            since = first_push.stat().st_mtime_ns
            files = self._tree.walk(self._skipped)
            yield from (path for path, entry in files if entry.stat().st_ctime_ns >= since)

    def _differs_from_record(self, path: str, known: dict[str, str | None]) -> bool:
        return path not in known or known[path] not in (
            None,
            digest_of(self._tree.read_afresh(path)),
        )

    def _open(self, paths: Collection[str] | Iterator[str]) -> list[str]:
        return sorted(
            p for p in paths if p not in self._workspace.stack.originals and not is_junk(p)
        )

    def _unexplained(self, paths: list[str]) -> list[str]:
        """Leave out what a patch that another tool put in accounts for."""
        entries = self._workspace.stack.entries
        present = (e for e in entries if e.outcome.state == PRESENT)
        seen = {(path, e.seen.get(path)) for e in present for path in e.outcome.files}
        return [path for path in paths if (path, digest_of(self._tree.read(path))) not in seen]

    def _with_local_mode(self, path: str, original: File | None) -> File | None:
        now = self._tree.read_afresh(path)
        is_same_kind = (
            original and now and (original.executable == now.executable or not self._tree.is_git)
        )
        return File(original.data, now.mode) if original and now and is_same_kind else original


def _unknown(paths: list[str], why: str) -> Refusal:
    return Refusal(
        f"can't get the originals of {some(paths, 20) or 'the files'}: {why}",
        "save your edits and undo them, run `vpq edit` or `vpq new`, then make them again",
    )
