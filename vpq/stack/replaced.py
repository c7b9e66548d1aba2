"""Noticing that vLLM was reinstalled or upgraded under a stack, and starting afresh."""

from vpq.errors import some
from vpq.settings import Listener
from vpq.stack.stack import Stack
from vpq.text import digest_of
from vpq.tree.identity import nearest_tag, stamp_of
from vpq.tree.manifest import load_manifest


def is_replaced(stack: Stack) -> bool:
    if stack.recorded is None:
        return False
    then, now = stack.recorded.stamp, stamp_of(stack.tree)
    if then.record and now.record:
        return then.record != now.record and not (
            then.version == now.version and _still_listed(stack)
        )
    if then.head and now.head:
        return then.head != now.head and not _same_source(stack, then.head)
    is_comparable = (
        then.version and now.version and stack.tree.package.version_file not in stack.originals
    )
    return bool(is_comparable) and then.version != now.version


def is_wiped(stack: Stack) -> bool:
    """Are the files back to their originals, as after `git checkout .`, which spares new ones?"""
    before = {path: content.digest for path, content in stack.originals.items()}
    changed = list(stack.altered())
    telling = [path for path in changed if before[path]] or changed
    return bool(telling) and all(digest_of(stack.tree.read(p)) == before[p] for p in telling)


def start_afresh(stack: Stack, listener: Listener) -> None:
    """Forget the stack. A leftover is taken out only if the new vLLM has the same original."""
    altered = stack.altered().items()
    leftovers = [path for path, known in altered if digest_of(stack.tree.read(path)) == known]
    pristine = _pristine(stack, leftovers)
    safe = (path for path, digest in pristine.items() if digest == stack.originals[path].digest)
    stack.files.changes = {**stack.files.changes, **stack.files_at(0, safe)}
    if kept := [path for path in leftovers if path not in stack.files.changes]:
        listener.warn(f"left as patched, since the new vLLM may have it so: {some(kept)}")
    stack.forget()


def _pristine(stack: Stack, paths: list[str]) -> dict[str, str | None]:
    """The digests that these files have in the vLLM that is there now, as far as that is known."""
    tree = stack.tree
    if not is_replaced(stack):
        return {path: stack.originals[path].digest for path in paths}
    if tree.record:
        return {path: tree.record.digests.get(path) for path in paths}
    return _committed(stack, paths) if tree.is_git else {}


def _committed(stack: Stack, paths: list[str]) -> dict[str, str | None]:
    from vpq.tree.git import Git

    files = Git(stack.tree.root).committed(paths)
    return {path: digest_of(files.get(path)) for path in paths}


def _still_listed(stack: Stack) -> bool:
    """Other tools add rows to RECORD, but a reinstall takes away the ones that vpq wrote."""
    tree = stack.tree
    written = stack.altered()
    listed = tree.record.digests if tree.record and load_manifest(tree) is None else {}
    return any(written.values()) and all(listed.get(p) == known for p, known in written.items())


def _same_source(stack: Stack, old_head: str) -> bool:
    """HEAD also moves when the user commits, with or without the patches."""
    tags = [(nearest_tag(stack.tree, commit) or [""])[0] for commit in (old_head, "HEAD")]
    known = {(path, content.digest) for path, content in stack.originals.items()}
    known |= {(p, change.after.digest) for e in stack.entries for p, change in e.changes.items()}
    return tags[0] == tags[1] and known.issuperset(_committed(stack, list(stack.originals)).items())
