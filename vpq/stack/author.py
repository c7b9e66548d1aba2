"""`new`, `edit` and `add`: getting a tree ready to be edited."""

from collections.abc import Sequence
from pathlib import Path

from vpq.errors import Refusal, counted, some
from vpq.report.outcome import APPLIED, NOT_NEEDED, PRESENT, Outcome
from vpq.series.choose import NoSeries, series_root
from vpq.series.folder import Series, stored
from vpq.series.order import Listing
from vpq.series.patchfile import PatchFile
from vpq.settings import Settings
from vpq.stack.baseline import Baseline
from vpq.stack.push import check_resolved, take
from vpq.stack.refresh import height_to_edit
from vpq.stack.replaced import start_afresh
from vpq.stack.stack import changes_between
from vpq.stack.survey import sound_height
from vpq.stack.trial import Trial, rules_for
from vpq.stack.workspace import Workspace, open_workspace
from vpq.text import File, encode
from vpq.tree.snapshot import linked_files, take_snapshot
from vpq.tree.state import Entry
from vpq.tree.transaction import Transaction


def new(settings: Settings, name: str, subject: str | None = None, force: bool = False) -> str:
    with open_workspace(settings, write=True) as workspace:
        series, name = make_room(workspace, name, force)
        warn_of_earlier_edits(workspace, series.root)
        patch = blank_patch(name, f"Subject: {subject}\n\n" if subject else "")
        writes = put_on_top(workspace, series, patch)
        if above := len(series.enabled(workspace.guards)) + 1 - len(workspace.stack.entries):
            workspace.listener.note(f"{name} goes below {counted(above, 'unpushed patch')}")
        open_for_editing(workspace, series.root)
        workspace.commit(series.patch_write(name, patch.data) | writes)
    return name


def edit(settings: Settings, files: Sequence[str] = ()) -> tuple[str, list[Path]]:
    """Reopen the top patch. Give its name, and where the files are."""
    with open_workspace(settings, write=True) as workspace:
        workspace.check_not_lost()
        name = workspace.stack.entries[height_to_edit(workspace, None)].name
        paths = [workspace.tree.root / workspace.tree.relative(file) for file in files]
        if not workspace.stack.has_snapshot:
            root = _series_root(settings)
            warn_of_earlier_edits(workspace, root)
            open_for_editing(workspace, root)
            workspace.commit()
    return name, paths


def add(settings: Settings, files: Sequence[str]) -> tuple[str, list[str]]:
    """Have the top patch hold files, even those that pass for junk."""
    with open_workspace(settings, write=True) as workspace:
        workspace.check_not_lost()
        stack, tree = workspace.stack, workspace.tree
        height = height_to_edit(workspace, None)
        top = stack.entries[height]
        paths = [
            path for path in dict.fromkeys(map(tree.relative, files)) if path not in top.changes
        ]
        for path in paths:
            if tree.has_folder(path):
                raise Refusal(f"{path} is a folder", "name its files")
        unheld = [path for path in paths if path not in stack.originals]
        for path, original in _originals(workspace, unheld).items():
            stack.hold(path, original)
        unchanged = stack.files_at(height, paths)
        stack.entries[height] = top._replace(
            changes=top.changes | changes_between(unchanged, unchanged)
        )
        _unlink(workspace, [path for path in paths if tree.read(path)])
        workspace.commit()
    return top.name, paths


def make_room(
    workspace: Workspace, name: str, force: bool, edits_are_wanted: bool = False
) -> tuple[Series, str]:
    """Check that a new patch can go on top of the stack, and settle its series and name."""
    stack = workspace.stack
    series = workspace.series_to_edit(create=True)
    series.check_writable(force)
    name = series.new_name(name)
    patches = series.enabled(workspace.guards)
    if workspace.is_lost and stack.expected():
        workspace.check_not_lost()
    elif workspace.is_lost:
        start_afresh(stack, workspace.listener)
    check_resolved(workspace)
    if not edits_are_wanted:
        workspace.check_not_edited()
        if sound_height(workspace, patches) < len(stack.entries):
            hint = "`vpq push -a` brings the tree in line with the series"
            raise Refusal("the pushed patches are no longer those of the series", hint)
    if not stack.entries:
        # A push that finds nothing to do records nothing, and the new patch belongs above those.
        trial = Trial(patches, stack.files, rules_for(series))
        for index, patch in enumerate(patches):
            verdict = trial.judge(index) if patch.parts[1] else None
            if verdict is None or verdict.outcome.state not in (PRESENT, NOT_NEEDED):
                break
            take(workspace, patch, verdict)
    workspace.record_identity()
    return series, name


def blank_patch(name: str, header: str = "") -> PatchFile:
    return PatchFile(Listing(name), stored(name, encode(header)))


def put_on_top(workspace: Workspace, series: Series, patch: PatchFile) -> dict[Path, File | None]:
    """Add an empty entry, and give the order file's new content."""
    stack = workspace.stack
    below = stack.entries[-1].name if stack.entries else None
    if below and below not in series.names:
        raise Refusal(f"the series no longer lists {below}", "run `vpq push -a`")
    is_last = len(stack.entries) == len(series.enabled(workspace.guards))
    stack.entries.append(Entry(Outcome(patch.name, APPLIED), patch.data, "", {}, {}))
    stack.state = stack.state._replace(is_complete=is_last)
    return series.order_write(series.order.inserted_after(below, patch.name))


def open_for_editing(workspace: Workspace, series_folder: Path | None) -> None:
    skipped = [series_folder.resolve()] if series_folder else []
    _unlink(workspace, list(linked_files(workspace.tree, skipped)))
    workspace.stack.unsaved_snapshot = take_snapshot(workspace.tree, skipped)
    workspace.stack.has_snapshot = True


def warn_of_earlier_edits(workspace: Workspace, series_folder: Path | None) -> None:
    baseline = Baseline(workspace, series_folder)
    if earlier := baseline.edited_by_local_evidence():
        workspace.listener.warn(
            f"earlier edits stay out of this patch: {some(earlier)}; "
            "`vpq import --from-tree NAME` makes a patch of them"
        )


def _series_root(settings: Settings) -> Path | None:
    try:
        return series_root(settings)
    except NoSeries:
        return None


def _unlink(workspace: Workspace, paths: list[str]) -> None:
    """Give files an inode of their own, since editors and scripts write in place."""
    transaction = Transaction(workspace.tree.root)
    for path in paths:
        transaction.put(path, workspace.tree.read(path))
    transaction.commit()


def _originals(workspace: Workspace, paths: list[str]) -> dict[str, File | None]:
    stack, baseline = workspace.stack, Baseline(workspace)
    kept = (path for path in paths if stack.has_snapshot and stack.snapshot.can_restore(path))
    found = {path: stack.snapshot.original(path) for path in kept}
    if rest := [path for path in paths if path not in found]:
        edited = sorted(set(rest).intersection(baseline.edited_by_local_evidence()))
        found |= {path: workspace.tree.read(path) for path in rest}
        found |= baseline.originals(edited) if edited else {}
    return found
