"""A tree's stack in memory. Any height of it can be rebuilt from originals and recorded changes."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from vpq.paths import is_junk
from vpq.source import Overlay
from vpq.text import File, digest, digest_of
from vpq.tree.delta import delta, replayed
from vpq.tree.files import Tree, read_file
from vpq.tree.identity import Stamp, stamp_of
from vpq.tree.snapshot import SNAPSHOT_FILE, Snapshot
from vpq.tree.state import (
    STATE_FILE,
    Change,
    Content,
    Entry,
    State,
    damaged,
    load_state,
    original_name,
)

Files = Mapping[str, File | None]


class Stack:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.recorded = load_state(tree.root)
        # All of the state but its entries and originals, which change too often to copy.
        self.state = self.recorded or State(None, Stamp(), (), {})
        self.entries = list(self.state.entries)
        self.originals = dict(self.state.originals)
        self.unsaved_originals: dict[str, File | None] = {}
        # The tree as it will be once this stack is committed.
        self.files = Overlay(tree)
        self.has_snapshot = bool(self.recorded) and (tree.root / SNAPSHOT_FILE).exists()
        # After a pull, the snapshot would take upstream's commits for edits.
        head = self.state.stamp.head if self.has_snapshot and not self.state.is_capturing else None
        self.is_snapshot_overtaken = bool(head) and stamp_of(tree).head not in (head, None)
        self.has_snapshot &= not self.is_snapshot_overtaken
        self.unsaved_snapshot: bytes | None = None

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.tree)

    def expected(self) -> dict[str, Content]:
        """What each file that the stack holds should be now."""
        changes = ((p, change) for entry in self.entries for p, change in entry.changes.items())
        return {path: change.after for path, change in changes}

    def altered(self) -> dict[str, str | None]:
        """The digest that each held file should have, where that is not its original's."""
        expected = ((path, content.digest) for path, content in self.expected().items())
        return {path: known for path, known in expected if known != self.originals[path].digest}

    def edited_held(self) -> list[str]:
        return [path for path, content in self.expected().items() if self._differs(path, content)]

    def edited_others(self) -> list[str]:
        """What the snapshot shows to have changed in files that no patch holds, junk aside."""
        changed = self.snapshot.changed if self.has_snapshot else []
        others = [path for path in changed if path not in self.originals and not is_junk(path)]
        new = [path for path in others if self.tree.is_git and self.snapshot.is_new(path)]
        if not new:
            return others
        from vpq.tree.git import Git

        return sorted(set(others) - set(Git(self.tree.root).ignored(new)))

    def edited(self) -> list[str]:
        return sorted([*self.edited_held(), *self.edited_others()])

    def files_at(self, height: int, paths: Iterable[str]) -> dict[str, File | None]:
        """Held files as they are with `height` patches on."""
        history: dict[str, list[Change]] = {path: [] for path in paths}
        for entry in self.entries[:height]:
            for path in entry.changes.keys() & history.keys():
                history[path].append(entry.changes[path])
        return {path: self._rebuilt(path, changes) for path, changes in history.items()}

    def at(self, height: int) -> Overlay:
        return Overlay(self.files, self.files_at(height, self.originals))

    def hold(self, path: str, original: File | None) -> None:
        if path not in self.originals:
            self.originals[path] = _content(original)
            self.unsaved_originals[path] = original

    def push(self, entry: Entry, changes: Files) -> None:
        before = {path: self.files.read(path) for path in changes}
        for path, file in before.items():
            self.hold(path, file)
        self.entries.append(entry._replace(changes=changes_between(before, changes)))
        self.files.changes = {**self.files.changes, **changes}
        self.has_snapshot = False

    def pop_to(self, height: int) -> None:
        if height == len(self.entries):
            return
        expected = self.expected()
        undone = {path for entry in self.entries[height:] for path in entry.changes}
        for path, file in self.files_at(height, undone).items():
            now = self.files.read(path)
            # A mode that no patch changed is the user's, and may have been set since.
            is_users = file and now and file.mode == expected[path].mode
            kept = File(file.data, now.mode) if file and now and is_users else file
            self.files.changes = {**self.files.changes, path: kept}
        del self.entries[height:]
        for path in undone - self.expected().keys():
            del self.originals[path]
        self.has_snapshot = False

    def forget(self) -> None:
        self.entries, self.originals, self.has_snapshot = [], {}, False
        self.state = State(None, Stamp(), (), {}, self.state.guards)

    def _differs(self, path: str, content: Content) -> bool:
        file = self.files.read(path)
        is_executable = bool(content.mode & 0o100)
        mode_matters = is_executable != bool(self.originals[path].mode & 0o100)
        is_mode_lost = file is not None and mode_matters and file.executable != is_executable
        return is_mode_lost or digest_of(file) != content.digest

    def _rebuilt(self, path: str, changes: list[Change]) -> File | None:
        original = self._original(path)
        if not changes or changes[-1].after.digest is None:
            return None if changes else original
        data = original.data if original else b""
        for change in changes:
            data = replayed(data, change.delta)
        file = File(data, changes[-1].after.mode)
        if digest(file.data) != changes[-1].after.digest:
            raise damaged(self.tree.root, STATE_FILE)
        return file

    def _original(self, path: str) -> File | None:
        content = self.originals[path]
        if path in self.unsaved_originals or content.digest is None:
            return self.unsaved_originals.get(path)
        file = read_file(self.tree.root / original_name(path))
        if file is None or digest(file.data) != content.digest:
            raise damaged(self.tree.root, original_name(path))
        return File(file.data, content.mode)


def changes_between(before: Files, after: Files) -> dict[str, Change]:
    def data(file: File | None) -> bytes:
        return file.data if file else b""

    return {p: Change(_content(f), delta(data(before[p]), data(f))) for p, f in after.items()}


def _content(file: File | None) -> Content:
    return Content(digest(file.data), file.mode) if file else Content(None)
