"""What a series is carried to: a release, or a tree of the user's own."""

import os
from contextlib import suppress

from vpq.errors import InputError
from vpq.settings import Settings
from vpq.source import Source
from vpq.stack.workspace import open_workspace
from vpq.text import digest_of
from vpq.tree.locate import NoTree
from vpq.tree.manifest import load_manifest
from vpq.upstream.index import Index, UnknownVersion
from vpq.upstream.release import ReleaseSource
from vpq.versions import is_version, known_version, normalized, ordered, public


def find_target(settings: Settings, to: str | None) -> tuple[str, str | None]:
    """The version to write, and the user's own tree if that stands in for the release."""
    if to and not is_version(to) and to != "latest":
        if not os.path.isdir(to):
            raise InputError(f"{to} is neither a version nor a tree", "write it like 0.35.0")
        settings, to = _with_tree(settings, to), None
    if to is None:
        return _tree_in_use(settings, None)
    if to != "latest" and (settings.names_a_tree or ordered(to).is_prerelease):
        with suppress(NoTree):
            version, tree = _tree_in_use(settings, normalized(to))
            if version == public(normalized(to)):
                return version, tree
    return public(Index(settings).release(to).version), None


class Target:
    def __init__(self, settings: Settings, version: str, tree: str | None) -> None:
        self._release = ReleaseSource(Index(settings), version, whole=True)
        self.source: Source = self._release
        self._tree = None
        if tree:
            with open_workspace(_with_tree(settings, tree)) as workspace:
                self._tree = workspace.tree
                self.source = workspace.tree if workspace.is_lost else workspace.stack.at(0)
            settings.listener.note(f"rebasing onto {workspace.title}")

    def is_patched_locally(self, paths: tuple[str, ...]) -> bool:
        """Then a change that is in these files may be the user's own, and not upstream's."""
        tree = self._tree
        if tree is None:
            return False
        now = {path: digest_of(self.source.read(path)) for path in paths}
        if tree.is_git:
            from vpq.tree.git import Git

            committed = Git(tree.root).committed(list(paths))
            return now != {path: digest_of(committed.get(path)) for path in paths}
        if (manifest := load_manifest(tree)) and not manifest.files.keys().isdisjoint(paths):
            return True
        with suppress(UnknownVersion):
            return now != {path: digest_of(self._release.read(path)) for path in paths}
        # A nightly has only its RECORD to go by.
        held = (path for path in paths if self.source.read(path) != tree.read(path))
        recorded = (tree.record.digests if tree.record else now) | {p: now[p] for p in held}
        return now != {path: recorded.get(path) for path in paths}


def _with_tree(settings: Settings, tree: str) -> Settings:
    return settings._replace(tree=tree, venv=None, python=None)


def _tree_in_use(settings: Settings, fallback: str | None) -> tuple[str, str]:
    with open_workspace(settings) as workspace:
        return public(known_version(workspace.version or fallback)), str(workspace.tree.root)
