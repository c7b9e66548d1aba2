"""Taking the edits in a tree into a patch on its stack."""

import os
from typing import NamedTuple

from vpq.diff.model import FileDiff, Patch
from vpq.diff.render import render_patch
from vpq.errors import Refusal, some
from vpq.report.outcome import APPLIED, Outcome
from vpq.series.folder import Series, stored
from vpq.series.patchfile import PatchFile
from vpq.source import Overlay, Source
from vpq.stack.baseline import Baseline
from vpq.stack.conditions import holds, marker_problems, moved_to
from vpq.stack.judge import Checks, Rules, judge
from vpq.stack.regenerate import check_no_marks, check_nothing_vanishes, regenerate
from vpq.stack.select import select
from vpq.stack.stack import Files, changes_between
from vpq.stack.workspace import Workspace
from vpq.text import File
from vpq.tree.state import Entry


class Draft(NamedTuple):
    """A patch on the stack, with the tree's edits taken in."""

    height: int
    before: Source
    after: dict[str, File | None]
    edited: list[str]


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
            details=map(str, earlier.objections),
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
        raise Refusal(
            f"the Marker of {patch.name} does not fit its change", hint, details=map(str, problems)
        )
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
        return Baseline(workspace, series.root if series else None).edits()
    edited = stack.edited_others()
    if large := [path for path in edited if not stack.snapshot.can_restore(path)]:
        raise Refusal(
            f"a patch can't hold links or very large files: {some(large)}", "undo that change"
        )
    if junk := [p for p in stack.snapshot.changed if p not in edited and p not in stack.originals]:
        workspace.listener.note(f"left out as leftovers or build output: {some(junk)}")
    return {path: stack.snapshot.original(path) for path in edited}


def _warn_of_shared_files(workspace: Workspace, edited: list[str]) -> None:
    def is_shared(path: str) -> bool:
        return os.path.islink(path) or (os.path.exists(path) and os.stat(path).st_nlink > 1)

    if shared := [path for path in edited if is_shared(f"{workspace.tree.root}/{path}")]:
        workspace.listener.warn(
            f"{some(shared)} was edited through a link, so uv's cache has the edit too: "
            "run `uv cache clean vllm`, and `vpq edit` before the next edit"
        )
