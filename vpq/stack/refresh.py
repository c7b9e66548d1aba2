"""`refresh` and `diff`: what the tree now says that a patch should be."""

from contextlib import suppress
from typing import NamedTuple

from vpq.diff.compare import compare
from vpq.diff.model import Patch
from vpq.diff.render import render_patch
from vpq.errors import InputError, Refusal, some
from vpq.report.outcome import APPLIED, is_settled
from vpq.series.choose import NoSeries
from vpq.series.folder import find_name
from vpq.series.order import parse_order
from vpq.series.patchfile import PatchFile
from vpq.settings import Settings
from vpq.source import Source
from vpq.stack.draft import Draft, draft_at, rewrite
from vpq.stack.workspace import Workspace, open_workspace
from vpq.tree.state import Entry


class Refreshed(NamedTuple):
    name: str
    files: tuple[str, ...]
    is_changed: bool


def refresh(settings: Settings, name: str | None = None, force: bool = False) -> Refreshed:
    with open_workspace(settings, write=True) as workspace:
        if workspace.is_replaced:
            workspace.check_not_lost()
        elif not force:
            workspace.check_not_lost("if you undid the patches by hand on purpose, give --force")
        height = height_to_edit(workspace, name)
        entry = workspace.stack.entries[height]
        series = workspace.series_to_edit()
        patch = series.patch(entry.name)
        if patch.parts[1] != as_pushed(entry).parts[1] and not force:
            raise Refusal(
                f"the diff in {entry.name} was edited since the push, and this would overwrite it",
                "`vpq push -a` takes the file's version; --force takes the tree's",
            )
        if excluded := [path for path in entry.outcome.files if patch.headers.excludes(path)]:
            raise Refusal(
                f"{entry.name} now excludes {some(excluded)}, which it has changed in the tree",
                "take that Exclude out, refresh, put it back, and then `vpq push -a`",
            )
        draft = draft_at(workspace, series, height, patch)
        if not workspace.stack.has_snapshot and (
            new := sorted(draft.after.keys() - entry.changes.keys())
        ):
            workspace.listener.note(f"taking in {', '.join(new)}")
        data = rewrite(workspace, patch, draft, force)
        for note in entry.outcome.notes if entry.outcome.state == APPLIED else ():
            workspace.listener.note(f"making permanent: {note}")
        if draft.edited:
            _warn_of_problems(workspace, draft)
        writes = series.patch_write(entry.name, data)
        if patch.listing.options:
            writes |= series.order_write(series.order.without_options(entry.name))
        if data != patch.data:
            series.check_writable(force, entry.name)
        workspace.commit(writes, edited=draft.edited)
        return Refreshed(
            entry.name, workspace.stack.entries[height].outcome.files, data != patch.data
        )


def diff(settings: Settings, name: str | None = None, unrefreshed: bool = False) -> bytes:
    """The patch as `refresh` would write it, or only what `refresh` would add."""
    with open_workspace(settings) as workspace:
        workspace.check_not_lost()
        stack, height = workspace.stack, height_to_edit(workspace, name)
        series = None
        with suppress(NoSeries):
            series = workspace.series()
        if name is not None and height < len(stack.entries) - 1 and not unrefreshed:
            before: Source = stack.at(height)
            after = stack.files_at(height + 1, stack.entries[height].changes)
        else:
            draft = draft_at(workspace, series, height, as_pushed(stack.entries[height]))
            before, after = stack.at(height + 1) if unrefreshed else draft.before, draft.after
        files = (compare(path, before.read(path), file) for path, file in sorted(after.items()))
        changed = (f for f in files if f.hunks or f.old_mode != f.new_mode)
        return render_patch(Patch("", tuple(changed)))


def height_to_edit(workspace: Workspace, name: str | None) -> int:
    """The place on the stack of the named patch, or of the top one."""
    names = [entry.name for entry in workspace.stack.entries]
    if not names:
        raise InputError("no patch is pushed", "`vpq push` one, or start one with `vpq new NAME`")
    height = names.index(find_name(name, names, "the stack")) if name else len(names) - 1
    outcome = workspace.stack.entries[height].outcome
    if outcome.state != APPLIED and is_settled(outcome):
        raise Refusal(
            f"{outcome.name} was passed over as {outcome.state}, so the tree has nothing of it",
            "`vpq pop` goes to the patch below, and `vpq new NAME` starts another",
        )
    return height


def as_pushed(entry: Entry) -> PatchFile:
    [listing] = parse_order(f"patch {entry.options}".encode(), entry.name).listings
    return PatchFile(listing._replace(name=entry.name), entry.data)


def _warn_of_problems(workspace: Workspace, draft: Draft) -> None:
    from vpq.check.changes import check_changes

    for problem in check_changes(draft.before, draft.after):
        workspace.listener.warn(str(problem))
