"""Taking unrefreshed edits out of a tree, without losing them."""

from pathlib import Path

from platformdirs import user_state_path

from vpq.diff.compare import compare
from vpq.diff.model import Patch
from vpq.diff.render import render_patch
from vpq.settings import Listener
from vpq.stack.commit import transaction_for
from vpq.stack.replaced import start_afresh
from vpq.stack.stack import Files, Stack
from vpq.text import File, digest
from vpq.tree import disk
from vpq.tree.transaction import Transaction


def before_edits(stack: Stack, paths: list[str]) -> dict[str, File | None]:
    """What edited files were, leaving out any that the snapshot can't restore."""
    held = stack.files_at(len(stack.entries), (path for path in paths if path in stack.originals))
    others = (path for path in paths if path not in held and stack.snapshot.can_restore(path))
    return held | {path: stack.snapshot.original(path) for path in others}


def set_aside(stack: Stack, paths: list[str], listener: Listener) -> None:
    if before := before_edits(stack, paths):
        saved = _save(before, stack, user_state_path("vpq") / "saved-edits")
        stack.files.changes = {**stack.files.changes, **before}
        listener.warn(f"saved the edits to {saved}; `vpq import` makes a patch of that")


def undo_capture(stack: Stack, listener: Listener, is_replaced: bool) -> Transaction:
    listener.note("recovered: undid an interrupted capture")
    if is_replaced:
        start_afresh(stack, listener)
    else:
        set_aside(stack, stack.edited(), listener)
    return end_capture(stack)


def end_capture(stack: Stack) -> Transaction:
    stack.state = stack.state._replace(is_capturing=False)
    stack.has_snapshot = False
    return transaction_for(stack)


def _save(before: Files, stack: Stack, folder: Path) -> Path:
    files = tuple(compare(path, old, stack.tree.read(path)) for path, old in sorted(before.items()))
    data = render_patch(Patch(f"Subject: Unrefreshed edits in {stack.tree.root}\n\n", files))
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"edits-{digest(data)[:12]}.patch"
    draft = disk.stage(str(path), File(data), None)
    disk.flush([draft])
    Path(draft).replace(path)
    disk.flush([str(folder)])
    return path
