"""`refresh`: write the tree's edits into a patch."""

from typing import NamedTuple

from vpq.author.begin import height_to_edit
from vpq.author.draft import draft_at
from vpq.check.changes import check_changes
from vpq.errors import Refusal, some
from vpq.report.outcome import APPLIED
from vpq.series.patchfile import PatchFile
from vpq.settings import Settings
from vpq.stack.stack import Entry
from vpq.store.store import open_store


class Refreshed(NamedTuple):
    name: str
    files: tuple[str, ...]
    is_changed: bool


def refresh(settings: Settings, name: str | None, force: bool) -> Refreshed:
    """With `force` the tree's version is written, whatever that overwrites or drops."""
    listener = settings.listener
    with open_store(settings, write=True) as store:
        if store.is_replaced:
            store.check_not_lost()
        elif not force:
            store.check_not_lost("if you undid the patches by hand on purpose, give --force")
        height = height_to_edit(store, name)
        entry, series = store.stack.entries[height], store.series_to_edit()
        series.check_own(entry.name)
        patch = series.patch(entry.name)
        _check_still_as_pushed(patch, entry, force)
        others = store.originals.edits(store.stack, series.root, listener)
        draft = draft_at(store.tree, store.stack, height, patch, others, listener)
        if not store.stack.is_open and (new := sorted(draft.after.keys() - entry.changes.keys())):
            listener.note(f"taking in {', '.join(new)}")
        stack = draft.rewritten_stack(listener, may_drop=force)
        for note in entry.outcome.notes if entry.outcome.state == APPLIED else ():
            listener.note(f"making permanent: {note}")
        for problem in check_changes(draft.before, draft.after) if draft.edited else ():
            listener.warn(str(problem))
        entry = stack.entries[height]
        writes = series.patch_write(entry.name, entry.data)
        if patch.listing.options:
            writes |= series.order_write(series.order.without_options(entry.name))
        if entry.data != patch.data:
            series.check_writable(force, entry.name)
        store.save(stack, writes, edited=draft.edited)
        return Refreshed(entry.name, entry.outcome.files, entry.data != patch.data)


def _check_still_as_pushed(patch: PatchFile, entry: Entry, may_overwrite: bool) -> None:
    if patch.parts[1] != PatchFile(patch.listing, entry.data).parts[1] and not may_overwrite:
        raise Refusal(
            f"the diff in {entry.name} was edited since the push, and this would overwrite it",
            "`vpq push -a` takes the file's version; --force takes the tree's",
        )
    if excluded := [path for path in entry.outcome.files if patch.headers.excludes(path)]:
        raise Refusal(
            f"{entry.name} now excludes {some(excluded)}, which it has changed in the tree",
            "take that Exclude out, refresh, put it back, and then `vpq push -a`",
        )
