"""Making a patch of what a script does to the tree, or of what was done to it by hand."""

import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vpq.errors import CommandFailed, Refusal, some
from vpq.process import run_command, with_path_entry
from vpq.series.folder import Series
from vpq.series.headers import Condition
from vpq.settings import Settings
from vpq.stack.author import blank_patch, make_room, open_for_editing, put_on_top
from vpq.stack.baseline import Baseline
from vpq.stack.draft import Draft, draft_at, rewrite
from vpq.stack.rescue import before_edits, end_capture
from vpq.stack.stack import Files
from vpq.stack.workspace import CAPTURING, Workspace, open_workspace
from vpq.text import decode
from vpq.tree.locate import interpreter_folder

_MARKER_COMMENT = re.compile(
    r"(?:#|//)\s*(.*(?:(?i:patch|marker|hotfix|workaround)|\[[\w :-]+\]|\b[A-Z]{2,}[_-][A-Z]).*)"
)


class Captured(NamedTuple):
    name: str
    files: tuple[str, ...]
    # A comment that would serve as the patch's marker.
    marker: Condition | None


def capture(settings: Settings, name: str, command: Sequence[str], force: bool = False) -> Captured:
    with open_workspace(settings, write=True) as workspace:
        series, name = make_room(workspace, name, force)
        stack = workspace.stack
        stack.state = stack.state._replace(is_capturing=True)
        open_for_editing(workspace, series.root)
        workspace.commit()
        try:
            _run(workspace, command)
            return _record_script(workspace.reopened(), series, name, command)
        except BaseException:
            _put_back(workspace.reopened())
            raise


def import_from_tree(settings: Settings, name: str, force: bool = False) -> Captured:
    with open_workspace(settings, write=True) as workspace:
        series, name = make_room(workspace, name, force, edits_are_wanted=True)
        others = Baseline(workspace, series.root).edits()
        if not others and not workspace.stack.edited_held():
            raise Refusal("the tree has no edits to import", "`vpq status` shows its patches")
        workspace.stack.has_snapshot = False
        return _record(workspace, series, name, "", others)


def _run(workspace: Workspace, command: Sequence[str]) -> None:
    """In the user's own folder, with this tree as the vLLM that Python finds first."""
    tree = workspace.tree
    environment = with_path_entry(os.environ, "PATH", interpreter_folder(workspace.settings))
    environment |= {"PYTHONDONTWRITEBYTECODE": "1", CAPTURING: str(tree.root)}
    neighbours = set(os.listdir(tree.root))
    with tempfile.TemporaryDirectory() as scratch:
        # The rest of a site-packages may be for another Python than the script's.
        Path(scratch, tree.package.name).symlink_to(tree.root / tree.package.name)
        found_in = scratch if tree.is_install else str(tree.root)
        code = run_command(command, with_path_entry(environment, "PYTHONPATH", found_in))
    if not tree.is_source and (new := sorted(set(os.listdir(tree.root)) - neighbours)):
        workspace.listener.warn(f"left out, and left in place, beside vllm/: {some(new)}")
    if code:
        raise CommandFailed(code, f"{command[0]} failed with exit code {code}")


def _record_script(
    workspace: Workspace, series: Series, name: str, command: Sequence[str]
) -> Captured:
    if workspace.is_replaced:
        raise Refusal(f"{command[0]} reinstalled vLLM", "capture a script that only edits files")
    stack = workspace.stack
    if unrecordable := _beyond_repair(workspace):
        hint = "a patch holds only text files; take that step out of the script"
        raise Refusal(f"{command[0]} changed {some(unrecordable)}", hint)
    if backups := _backups(workspace):
        workspace.listener.note(f"removing the script's backups: {some(backups)}")
    edited = [path for path in _changed(workspace) if path not in backups]
    if junk := sorted(set(stack.snapshot.changed).difference(edited, backups, stack.originals)):
        workspace.listener.warn(f"left out as leftovers or build output: {some(junk)}")
    others = before_edits(stack, [path for path in edited if path not in stack.originals])
    if not others and not stack.edited_held():
        raise Refusal(
            f"{command[0]} changed nothing in {workspace.tree.root}",
            "check that it finds this vLLM, and that its change is not in already",
        )
    stack.files.changes = {**stack.files.changes, **dict.fromkeys(backups)}
    stack.state = stack.state._replace(is_capturing=False)
    stack.has_snapshot = False
    script = next((word for word in command if word.endswith((".py", ".sh"))), command[0])
    header = f"Description: What {' '.join(os.path.basename(script).split())} does.\n\n"
    return _record(workspace, series, name, header, others)


def _record(
    workspace: Workspace, series: Series, name: str, header: str, others: Files
) -> Captured:
    patch = blank_patch(name, header)
    writes = put_on_top(workspace, series, patch)
    draft = draft_at(workspace, series, len(workspace.stack.entries) - 1, patch, others)
    data = rewrite(workspace, patch, draft, force=False)
    workspace.commit(series.patch_write(name, data) | writes, edited=draft.edited)
    return Captured(name, workspace.stack.entries[-1].outcome.files, _marker(draft))


def _put_back(workspace: Workspace) -> None:
    stack = workspace.stack
    if stack.state.is_capturing and not workspace.is_replaced:
        if lost := _beyond_repair(workspace):
            workspace.listener.warn(
                f"can't put back {some(lost)}; undo that, or reinstall vLLM "
                "(with uv, after `uv cache clean vllm`)"
            )
        new = (
            p for p in stack.snapshot.changed if stack.snapshot.is_new(p) and not p.endswith(".log")
        )
        changed = sorted({*_changed(workspace), *new})
        stack.files.changes = {**stack.files.changes, **before_edits(stack, changed)}
        end_capture(stack).commit()
        if changed:
            workspace.listener.note(f"put back {some(changed)}")


def _changed(workspace: Workspace) -> list[str]:
    """A build rewrites the version file too, but here it can only be the script."""
    stack = workspace.stack
    return [
        *stack.edited(),
        *{stack.tree.package.version_file}.intersection(stack.snapshot.changed),
    ]


def _beyond_repair(workspace: Workspace) -> list[str]:
    snapshot = workspace.stack.snapshot
    lost = (path for path in snapshot.changed if not snapshot.can_restore(path))
    return [path for path in lost if not path.endswith((".log", ".orig", ".rej", ".bak"))]


def _backups(workspace: Workspace) -> list[str]:
    """New files that have a changed one's name with an ending added, and what that one held."""
    tree, snapshot = workspace.tree, workspace.stack.snapshot
    changed = [path for path in snapshot.changed if snapshot.can_restore(path)]
    originals = {path: file.data for path in changed if (file := snapshot.original(path))}

    def is_backup(path: str) -> bool:
        file = tree.read(path)
        earlier = (data for name, data in originals.items() if path.startswith(name))
        return path.endswith((".orig", ".rej", ".bak")) or (
            file is not None and file.data in earlier
        )

    return [path for path in changed if path not in originals and is_backup(path)]


def _marker(draft: Draft) -> Condition | None:
    for path, file in sorted(draft.after.items()):
        old = draft.before.read(path)
        known = decode(old.data) if old else ""
        for line in file.lines if file else ():
            found = _MARKER_COMMENT.search(line)
            if found and (text := found[1].strip(" -=#\r")) and text not in known:
                return Condition(path, (text,))
    return None
