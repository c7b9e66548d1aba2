"""Which release a tree is: its version, and a stamp that changes when it is replaced."""

import re
from pathlib import Path
from typing import NamedTuple

from vpq.text import decode, digest
from vpq.tree.files import Tree, read_file
from vpq.tree.git import GitError
from vpq.versions import is_version, local_without_vpq, normalized, ordered, public

_ASSIGNMENT = re.compile(r"""(?m)^__version__(?: *= *version)?(?:: *str)? *= *["']([^"']+)["']""")
_METADATA = re.compile(r"(?m)^Version: *(\S+)")


class Stamp(NamedTuple):
    record: str | None = None
    head: str | None = None
    version: str | None = None


def stamp_of(tree: Tree) -> Stamp:
    if tree.is_git:
        return Stamp(head=_head(tree.root / ".git"))
    version = _written_version(tree)
    # A patched build rewrites the version file, and is still the same source.
    version = version and f"{public(version)}+{local_without_vpq(version)}".rstrip("+")
    return Stamp(digest(tree.record.data) if tree.record else None, None, version)


def version_of(tree: Tree) -> str | None:
    return (tree.is_git and described_version(tree)) or _written_version(tree)


def described_version(tree: Tree, commit: str = "HEAD") -> str | None:
    """What setuptools-scm makes of a commit, leaving uncommitted changes aside."""
    tag, distance, short_id = nearest_tag(tree, commit) or ("", "", "")
    if not is_version(tag):
        return None
    if distance == "0":
        return normalized(tag)
    following = re.sub(r"\d+$", lambda last: str(int(last[0]) + 1), ordered(tag).public)
    dev = "" if ".dev" in following else f".dev{distance}"
    return f"{following}{dev}+{short_id}"


def nearest_tag(tree: Tree, commit: str) -> list[str] | None:
    """The tag's name, the distance from it, and the commit's short id."""
    try:
        described = tree.git.text("describe", "--tags", "--long", "--match=v[0-9]*", commit)
    except GitError:
        return None
    return described.rsplit("-", 2)


def _written_version(tree: Tree) -> str | None:
    places = [(tree.dist_info / "METADATA", _METADATA)] if tree.dist_info else []
    places += [] if tree.is_install else [(tree.root / "PKG-INFO", _METADATA)]
    places += [(tree.root / name, _ASSIGNMENT) for name in tree.package.version_modules]
    for path, pattern in places:
        found = pattern.search(_text(path))
        # A checkout with no tags builds as 0.1.dev, whatever it holds.
        if found and is_version(found[1]) and not found[1].startswith("0.1.dev"):
            return normalized(found[1])
    return None


def _text(path: Path) -> str:
    file = read_file(path)
    return decode(file.data) if file else ""


def _head(folder: Path) -> str | None:
    """Read from git's files, since `status` can't afford to start git."""
    if folder.is_file():
        folder = folder.parent / _text(folder).removeprefix("gitdir:").strip()
    head = _text(folder / "HEAD").strip()
    if head.startswith("ref: "):
        common = folder / _text(folder / "commondir").strip()
        packed = rf"(?m)^(\w+) {re.escape(head[5:])}$"
        loose = _text(common / head[5:]).strip()
        head = loose or "".join(re.findall(packed, _text(common / "packed-refs")))
    return head or None
