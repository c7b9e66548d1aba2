"""Making a patch of what a script does to the tree, or of what was done to it by hand."""

import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vpq.errors import CommandFailed, Refusal, some
from vpq.layout import VERSION_FILE
from vpq.process import run_command, with_path_entry
from vpq.series.folder import Series
from vpq.series.headers import Condition
from vpq.settings import Settings
from vpq.stack.author import blank_patch, make_room, open_for_editing, put_on_top
from vpq.stack.baseline import Baseline
from vpq.stack.refresh import Draft, draft_at, rewrite
from vpq.stack.rescue import before_edits, end_capture
from vpq.stack.stack import Files
from vpq.stack.workspace import Workspace, open_workspace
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
        others = Baseline(workspace, [series.root.resolve()]).edits()
        if not others and not workspace.stack.edited_held():
            raise Refusal("the tree has no edits to import", "`vpq status` shows its patches")
        workspace.stack.has_snapshot = False
        return _record(workspace, series, name, "", others)


def _run(workspace: Workspace, command: Sequence[str]) -> None:
    """In the user's own folder, with this tree as the vLLM that Python finds first."""
    tree = workspace.tree
    environment = with_path_entry(os.environ, "PATH", interpreter_folder(workspace.settings))
    environment["PYTHONDONTWRITEBYTECODE"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        # The rest of a site-packages may be for another Python than the script's.
        Path(scratch, "vllm").symlink_to(tree.root / "vllm")
        found_in = scratch if tree.is_install else str(tree.root)
        code = run_command(command, with_path_entry(environment, "PYTHONPATH", found_in))
    if code:
        raise CommandFailed(
            code, f"{command[0]} failed with exit code {code}; the tree was put back"
        )


def _record_script(
    workspace: Workspace, series: Series, name: str, command: Sequence[str]
) -> Captured:
    if workspace.is_replaced:
        raise Refusal(f"{command[0]} reinstalled vLLM", "capture a script that only edits files")
    stack = workspace.stack
    backups = _backups(workspace)
    if backups:
        workspace.listener.note(
            f"removing the script's backups, which pop replaces: {some(backups)}"
        )
    edited = [*stack.edited_others(), *{VERSION_FILE}.intersection(stack.snapshot.changed)]
    others = before_edits(
        stack, [p for p in edited if p not in backups and p not in stack.originals]
    )
    if not others and not stack.edited_held():
        raise Refusal(
            f"{command[0]} changed nothing in {workspace.tree.root}",
            "check that it finds this vLLM, and that its change is not in already",
        )
    stack.files.changes |= dict.fromkeys(backups)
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
        changed = {
            *stack.edited(),
            *_backups(workspace),
            *{VERSION_FILE} & {*stack.snapshot.changed},
        }
        stack.files.changes |= before_edits(stack, sorted(changed))
        end_capture(stack).commit()


def _backups(workspace: Workspace) -> list[str]:
    """New files that are named after a changed one, and hold what that one held."""
    stack, snapshot = workspace.stack, workspace.stack.snapshot
    old = [p for p in snapshot.changed if not snapshot.is_new(p) and snapshot.has_original(p)]

    def is_backup(path: str) -> bool:
        file = stack.tree.read(path)
        originals = (
            snapshot.original(p)
            for p in old
            if stack.tree.read(p) and path.startswith(p.removesuffix(".py"))
        )
        return path.endswith((".orig", ".rej", ".bak")) or any(
            file and original and file.data == original.data for original in originals
        )

    return [path for path in snapshot.changed if snapshot.is_new(path) and is_backup(path)]


def _marker(draft: Draft) -> Condition | None:
    for path, file in sorted(draft.after.items()):
        old = draft.before.read(path)
        known = decode(old.data) if old else ""
        for line in file.lines if file else ():
            found = _MARKER_COMMENT.search(line)
            if found and (text := found[1].strip(" -=#\r")) and text not in known:
                return Condition(path, (text,))
    return None
