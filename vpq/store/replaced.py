"""Noticing that the package was reinstalled, upgraded or reset under a stack."""

from vpq.errors import some
from vpq.settings import Listener
from vpq.stack.stack import Stack
from vpq.store.manifest import load_manifest
from vpq.store.shipped import Shipped
from vpq.text import digest_of
from vpq.tree.identity import Stamp, nearest_tag, stamp_of


def is_replaced(stack: Stack, then: Stamp, shipped: Shipped) -> bool:
    now = stamp_of(shipped.tree)
    if then.record and now.record:
        if then.record == now.record:
            return False
        return then.version != now.version or not _is_still_listed(stack, shipped)
    if then.head and now.head:
        return then.head != now.head and not _is_same_source(stack, then.head, shipped)
    is_version_patched = shipped.tree.package.version_file in stack.originals
    is_comparable = bool(then.version and now.version) and not is_version_patched
    return is_comparable and then.version != now.version


def was_reverted(stack: Stack) -> bool:
    """Are the files back to their originals? New ones don't count: a reset spares them."""
    before = {path: stack.originals[path].digest for path in stack.new_digests()}
    paths = [path for path in before if before[path]] or list(before)
    return bool(paths) and all(digest_of(stack.top.read(path)) == before[path] for path in paths)


def emptied(stack: Stack, replacement: Shipped | None, listener: Listener) -> Stack:
    """Forget the entries, and restore their files unless a replacement ships other ones."""
    left = [p for p, known in stack.new_digests().items() if digest_of(stack.top.read(p)) == known]
    safe = left
    if replacement:
        shipped = replacement.digests(left).items()
        safe = [path for path, known in shipped if known == stack.originals[path].digest]
    if kept := [path for path in left if path not in safe]:
        listener.warn(f"left as patched, since the new vLLM may have it so: {some(kept)}")
    return Stack.on(stack.top.below).with_files(stack.files_at(0, safe))


def _is_still_listed(stack: Stack, shipped: Shipped) -> bool:
    """Other tools add rows to RECORD, but a reinstall takes away the ones that vpq wrote."""
    written = stack.new_digests()
    is_listed = any(written.values()) and shipped.digests(written) == written
    return is_listed and load_manifest(shipped.tree) is None


def _is_same_source(stack: Stack, old_head: str, shipped: Shipped) -> bool:
    """HEAD also moves when the user commits, with or without the patches."""
    tags = [(nearest_tag(shipped.tree, commit) or [""])[0] for commit in (old_head, "HEAD")]
    known = {(path, content.digest) for path, content in stack.originals.items()}
    known |= {(p, change.after.digest) for e in stack.entries for p, change in e.changes.items()}
    return tags[0] == tags[1] and known.issuperset(shipped.digests(stack.originals).items())
