"""`.vpq-rebase/` beside the version folders: a rebase that has stopped, or is being published."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from vpq.carry.carrier import NewPatch
from vpq.errors import InputError, Refusal, some
from vpq.paths import is_junk
from vpq.report.outcome import Outcome
from vpq.source import Overlay, Source
from vpq.text import File, decode_saved, encode
from vpq.tree import disk
from vpq.tree.files import read_file
from vpq.tree.transaction import Transaction

_FORMAT = 1


class Progress(NamedTuple):
    source: str
    version: str
    # The user's own tree, in place of the release.
    tree: str | None
    base: str | None
    guards: tuple[str, ...]
    force: bool
    # Of the old series, which must not change midway.
    digest: str
    done: tuple[NewPatch, ...] = ()
    # The files of the work tree, while it waits for the user.
    work_files: tuple[str, ...] | None = None
    is_publishing: bool = False


class WorkDir:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / ".vpq-rebase"
        self.tree = self.folder / "tree"
        self.header = self.folder / "header"
        self._state = self.folder / "state.json"
        self._new = self.folder / "new"
        self._replaced = self.folder / "replaced"

    def load(self) -> Progress | None:
        if (file := read_file(self._state)) is None:
            return None
        try:
            fields = json.loads(file.data)
            if fields.pop("format") == _FORMAT:
                done = tuple(
                    NewPatch(Outcome(name, state, reason, notes=tuple(notes)), text, is_verbatim)
                    for name, state, reason, notes, text, is_verbatim in fields.pop("done")
                )
                return Progress(**fields, done=done)
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        hint = "upgrade vpq, or `vpq rebase --abort` and start again"
        raise Refusal(f"{self._state} is damaged, or needs a newer vpq", hint)

    def save(self, progress: Progress, files: Mapping[Path, File | None] | None = None) -> None:
        done = [(o.name, o.state, o.reason, o.notes, text, same) for o, text, same in progress.done]
        state = File(json.dumps({"format": _FORMAT, **progress._asdict(), "done": done}).encode())
        transaction = Transaction(self.root)
        transaction.put_all({**(files or {}), self.folder / ".gitignore": File(b"*\n")})
        transaction.put(self._state, state)
        transaction.commit()

    def stop(self, progress: Progress, marked: Overlay, header: str) -> None:
        """Save first, so that the last resolution is safe before its work tree goes."""
        self.save(progress._replace(work_files=None))
        paths = _work_files(marked)
        disk.discard(self.tree)
        self.tree.mkdir()
        disk.write_files(marked, paths, self.tree)
        self.save(progress._replace(work_files=tuple(paths)), {self.header: File(encode(header))})

    def edits(self, progress: Progress, before: Source) -> tuple[str, dict[str, File | None]]:
        """The header as it is now, and how the work tree differs from what lies below the patch."""
        header = read_file(self.header)
        if header is None or not self.tree.is_dir():
            hint = "`vpq rebase --abort`, and start again"
            raise Refusal(f"the work tree in {self.folder} is gone", hint)
        found = (os.path.join(top, name) for top, _, names in os.walk(self.tree) for name in names)
        new = (path for each in found if not is_junk(path := os.path.relpath(each, self.tree)))
        paths = sorted({*(progress.work_files or ()), *new})
        files = {path: read_file(self.tree / path) for path in paths}
        text = decode_saved(header.data, str(self.header)).rstrip("\r\n")
        return text and f"{text}\n\n", Overlay(before, files).differences()

    def publish(self, progress: Progress, files: Mapping[str, File]) -> None:
        if not progress.is_publishing:
            staged = {self._new / name: file for name, file in files.items()}
            self.save(progress._replace(is_publishing=True, work_files=None), staged)
        destination = self.root / progress.version
        if self._new.exists():
            if destination.exists():
                if not progress.force:
                    raise exists_already(destination)
                os.rename(destination, self._replaced)
            os.rename(self._new, destination)
            disk.flush([str(self.root)])
        self._remove()

    def abort(self) -> None:
        if self._new.exists() and self._replaced.exists() and (progress := self.load()):
            os.rename(self._replaced, self.root / progress.version)
        self._remove()

    def clear_litter(self) -> bool:
        is_litter = self.folder.exists() and not self._state.exists()
        if is_litter:
            disk.discard(self.folder)
        return is_litter

    def _remove(self) -> None:
        """Without its state the rest is litter, which the next rebase clears."""
        disk.remove(str(self._state))
        disk.discard(self.folder)


def exists_already(folder: Path) -> Refusal:
    inside = sorted(os.listdir(folder)) if folder.is_dir() else []
    hint = f"move it away; or --force deletes all that it holds: {some(inside, 20)}"
    return Refusal(f"{folder} exists already", hint)


def _work_files(marked: Overlay) -> list[str]:
    """All Python files, for finding where code went. Offline, those of the patch have to do."""
    own = sorted(marked.changes)
    python = marked.python_files()
    try:
        marked.prefetch(python)
    except InputError:
        return own
    return sorted({*own, *python})
