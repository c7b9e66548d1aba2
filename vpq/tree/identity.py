"""Which release a tree is: its version, and a stamp that changes when it is replaced."""

import re
from pathlib import Path
from typing import NamedTuple

from vpq.settings import Listener
from vpq.text import decode, digest
from vpq.tree.files import Tree, read_file
from vpq.tree.git import GitError
from vpq.versions import (
    is_version,
    local_without_vpq,
    normalized,
    ordered,
    public,
    without_fingerprint,
)

_ASSIGNMENT = re.compile(r"""(?m)^__version__(?: *= *version)?(?:: *str)? *= *["']([^"']+)["']""")
_METADATA = re.compile(r"(?m)^Version: *(\S+)")


class Stamp(NamedTuple):
    record: str | None = None
    head: str | None = None
    version: str | None = None


def stamp_of(tree: Tree) -> Stamp:
    if tree.is_git:
        return Stamp(head=_commit_of(tree.root / ".git", "HEAD"))
    version = written_version(tree)
    # A patched build rewrites the version file, and is still the same source.
    version = version and without_fingerprint(version)
    return Stamp(digest(tree.record.data) if tree.record else None, None, version)


def version_of(tree: Tree, listener: Listener) -> str | None:
    written = written_version(tree)
    if not tree.is_git:
        return written
    try:
        return described_version(tree) or written
    except GitError as error:
        if _is_built_from_head(tree, written) or _has_no_tags(tree.root / ".git"):
            return written
        why = "; ".join((error.cause, *error.details[:1]))
        listener.warn(f"can't ask git for the version of {tree.root}: {why}")
        return None


def _is_built_from_head(tree: Tree, version: str | None) -> bool:
    """The version file is from the last build, which may have been of another commit."""
    folder = tree.root / ".git"
    head = _commit_of(folder, "HEAD")
    if head is None or version is None:
        return False
    built = re.search(r"\+g([0-9a-f]{7,})", version)
    return (
        head.startswith(built[1])
        if built
        else head == _commit_of(folder, f"refs/tags/v{public(version)}")
    )


def _has_no_tags(folder: Path) -> bool:
    tags = folder / "refs/tags"
    return (
        tags.is_dir() and not any(tags.glob("v*")) and "tags/v" not in _text(folder / "packed-refs")
    )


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
    options = ("--tags", "--long", "--always", "--match=v[0-9]*")
    described = tree.git.text("describe", *options, commit).rsplit("-", 2)
    return described if len(described) == 3 else None


def written_version(tree: Tree) -> str | None:
    places = [(tree.dist_info / "METADATA", _METADATA)] if tree.dist_info else []
    places += [] if tree.is_install else [(tree.root / "PKG-INFO", _METADATA)]
    places += [(tree.root.parent / "PKG-INFO", _METADATA)] * (
        tree.root.name in tree.package.source_folders
    )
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


def _commit_of(folder: Path, ref: str) -> str | None:
    """Read from git's files, since `status` can't afford to start git."""
    if folder.is_file():
        folder = folder.parent / _text(folder).removeprefix("gitdir:").strip()
    if ref == "HEAD":
        ref = _text(folder / ref).strip()
        if not ref.startswith("ref: "):
            return ref or None
        ref = ref.removeprefix("ref: ")
    common = folder / _text(folder / "commondir").strip()
    if loose := _text(common / ref).strip():
        return loose
    # The line below an annotated tag gives its commit.
    packed = re.search(
        rf"(?m)^(\w+) {re.escape(ref)}$(?:\n\^(\w+))?", _text(common / "packed-refs")
    )
    return packed[2] or packed[1] if packed else None


def build_names(tree: Tree, version: str) -> list[str]:
    """How to get this very source again, as `--base` would name it. A release needs no note."""
    if not ordered(version).is_devrelease:
        return []
    # The installer notes a wheel's address, and that of a nightly has its whole commit.
    address = _text(tree.dist_info / "direct_url.json") if tree.dist_info else ""
    commits = [*re.findall(r"\b[0-9a-f]{40}\b", address)[:1], *filter(None, [stamp_of(tree).head])]
    variant = re.sub(r"\bg[0-9a-f]{7,}\b|\bd\d{8}\b", "", local_without_vpq(version)).strip(".")
    pinned = (f"{commit}+{variant}".rstrip("+") for commit in commits)
    return [str(tree.root), without_fingerprint(version), *pinned]
