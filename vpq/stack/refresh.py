"""`refresh` and `diff`: what the tree now says that a patch should be."""

import os
from contextlib import suppress
from typing import NamedTuple

from vpq.diff.compare import compare
from vpq.diff.model import FileDiff, Patch
from vpq.diff.render import render_patch
from vpq.errors import InputError, Refusal, some
from vpq.series.choose import NoSeries
from vpq.series.folder import Series, find_name, stored
from vpq.series.order import parse_order
from vpq.series.patchfile import PatchFile
from vpq.settings import Settings
from vpq.source import Overlay, Source
from vpq.stack.baseline import Baseline
from vpq.stack.conditions import holds, marker_problems, moved_to
from vpq.stack.judge import Checks, Rules, judge
from vpq.stack.regenerate import check_no_marks, check_nothing_vanishes, regenerate
from vpq.stack.report import APPLIED, is_settled
from vpq.stack.select import select
from vpq.stack.stack import Files, changes_between
from vpq.stack.workspace import Workspace, open_workspace
from vpq.text import File
from vpq.tree.state import Entry, Outcome


class Refreshed(NamedTuple):
    name: str
    files: tuple[str, ...]
    is_changed: bool


class Draft(NamedTuple):
    """A patch on the stack, with the tree's edits taken in."""

    height: int
    before: Source
    after: dict[str, File | None]
    edited: list[str]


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


def draft_at(
    workspace: Workspace,
    series: Series | None,
    height: int,
    patch: PatchFile,
    others: Files | None = None,
) -> Draft:
    """`others` are the originals of edited files that no patch holds, if they are known."""
    stack = workspace.stack
    if others is None:
        others = _edited_others(workspace, series)
    edited = sorted([*stack.edited_held(), *others])
    if excluded := [path for path in edited if patch.headers.excludes(path)]:
        workspace.listener.warn(f"left out by the Exclude header: {some(excluded)}")
        edited = [path for path in edited if path not in excluded]
    above = {path: entry.name for entry in stack.entries[height + 1 :] for path in entry.changes}
    for path in edited:
        if path in above:
            hint = f"`vpq refresh {above[path]}` puts the edit there"
            raise Refusal(f"{path} was edited, but {above[path]} changes it later", hint)
        stack.hold(path, others.get(path))
    after = stack.files_at(height + 1, stack.entries[height].changes)
    after |= {path: stack.tree.read(path) for path in (*edited, *after) if path not in above}
    _warn_of_shared_files(workspace, edited)
    return Draft(height, stack.at(height), after, edited)


def rewrite(workspace: Workspace, patch: PatchFile, draft: Draft, force: bool) -> bytes:
    """The patch's new bytes. The stack in memory is brought in line with them."""
    stack, before = workspace.stack, draft.before
    entry = stack.entries[draft.height]
    check_no_marks(before, draft.after, "run `vpq refresh` again")
    if entry.outcome.state != APPLIED and not force:
        failed = judge(patch, before, None, Rules(checks=Checks.NEVER))
        check_nothing_vanishes(failed, before, draft.after, "--force drops it")
    earlier = select(patch, before) if patch.parts[1] else None
    files = regenerate(before, draft.after, earlier.patch.files if earlier else ())
    if earlier and not force and (earlier.objections or not files):
        raise Refusal(
            f"this would {'drop files from' if files else 'empty'} {patch.name}",
            f"`vpq delete {patch.name}` removes a patch; --force writes it all the same",
            details=earlier.objections,
        )
    left_out: tuple[FileDiff, ...] = earlier.left_out if earlier else ()
    result = Patch(patch.header, (*files, *left_out))
    check_headers(
        workspace, patch, result._replace(files=files), before, Overlay(before, draft.after)
    )
    data = stored(patch.name, render_patch(result))
    paths = tuple(sorted(path for file in files for path in file.paths))
    skipped = tuple(file.path for file in left_out)
    outcome = Outcome(entry.name, APPLIED, "", patch.headers.optional, paths, skipped)
    changes = changes_between({path: before.read(path) for path in draft.after}, draft.after)
    stack.entries[draft.height] = Entry(outcome, data, "", changes, {})
    return data


def check_headers(
    workspace: Workspace, patch: PatchFile, diff: Patch, before: Source, after: Source
) -> None:
    """Headers must not keep a patch out of the very tree that it was made in."""
    headers = patch.headers
    markers = [marker for marker in headers.markers if diff.files and before.covers(marker.path)]
    if problems := list(marker_problems(markers, diff, (), before, after)):
        hint = "a marker is text that only this patch adds; `vpq header -e` edits it"
        raise Refusal(f"the Marker of {patch.name} does not fit its change", hint, details=problems)
    unmet = [c for c in headers.applies_if if not holds(c, before) and not moved_to(c, before)]
    for condition in (*unmet, *(c for c in headers.fixed_if if holds(c, before))):
        workspace.listener.warn(
            f"the next push will pass {patch.name} over, because of: {condition}"
        )


def _edited_others(workspace: Workspace, series: Series | None) -> dict[str, File | None]:
    stack = workspace.stack
    if stack.is_snapshot_overtaken:
        workspace.listener.warn("HEAD has moved since `new` or `edit`; what is committed stays out")
    if not stack.has_snapshot:
        return Baseline(workspace, [series.root.resolve()] if series else []).edits()
    edited = stack.edited_others()
    if large := [path for path in edited if not stack.snapshot.can_restore(path)]:
        raise Refusal(
            f"a patch can't hold links or very large files: {some(large)}", "undo that change"
        )
    if junk := [p for p in stack.snapshot.changed if p not in edited and p not in stack.originals]:
        workspace.listener.note(f"left out as leftovers or build output: {some(junk)}")
    return {path: stack.snapshot.original(path) for path in edited}


def _warn_of_problems(workspace: Workspace, draft: Draft) -> None:
    from vpq.place.checks import new_problems

    for problem in new_problems(draft.before, draft.after):
        workspace.listener.warn(problem.describe()[0])


def _warn_of_shared_files(workspace: Workspace, edited: list[str]) -> None:
    def is_shared(path: str) -> bool:
        return os.path.islink(path) or (os.path.exists(path) and os.stat(path).st_nlink > 1)

    if shared := [path for path in edited if is_shared(f"{workspace.tree.root}/{path}")]:
        workspace.listener.warn(
            f"{some(shared)} was edited through a link, so uv's cache has the edit too: "
            "run `uv cache clean vllm`, and `vpq edit` before the next edit"
        )
