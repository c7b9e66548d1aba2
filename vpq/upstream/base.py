"""Opening a source that the user names. The code for the network is loaded only if it is needed."""

from pathlib import Path
from typing import TYPE_CHECKING

from vpq.errors import InputError
from vpq.settings import Settings
from vpq.source import Source
from vpq.tree.files import Tree
from vpq.tree.identity import written_version
from vpq.tree.locate import package_folder
from vpq.versions import is_version, public, without_name

if TYPE_CHECKING:
    from vpq.upstream.release import ReleaseSource


def open_release(settings: Settings, version: str, whole: bool = False) -> "ReleaseSource":
    from vpq.upstream.release import ReleaseSource

    return ReleaseSource(settings, public(version), whole)


def open_base(settings: Settings, base: str | None, whole: bool = False) -> Source | None:
    """What `--base VERSION|DIR` names."""
    if base is None:
        return None
    if folder := package_folder(Path(base).resolve(), settings.package.name):
        tree = Tree(folder.parent, settings.package)
        tree.version = written_version(tree)
        return tree
    if is_version(base := without_name(base, settings.package.name)):
        return open_release(settings, base, whole)
    cause = f"{base} is neither a version nor a folder that holds {settings.package.folder}"
    raise InputError(cause, "check --base")
