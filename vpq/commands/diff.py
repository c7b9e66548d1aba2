"""`diff`: a patch as `refresh` would write it, or only what `refresh` would add."""

from contextlib import suppress

from vpq.author.begin import height_to_edit
from vpq.author.draft import draft_at
from vpq.diff.render import diff_of
from vpq.series.choose import series_root_if_any, stopped_rebase
from vpq.series.order import Listing
from vpq.series.patchfile import PatchFile
from vpq.settings import Listener, Settings
from vpq.store.store import open_store
from vpq.tree.locate import NoTree


def diff(settings: Settings, name: str | None, unrefreshed: bool) -> bytes:
    if name is None and stopped_rebase(settings) and not _has_open_patch(settings):
        from vpq.commands import rebase_stop

        settings.listener.note("showing the patch at which the rebase has stopped")
        return rebase_stop.diff(settings, unrefreshed)
    with open_store(settings) as store:
        store.check_not_lost()
        stack, height = store.stack, height_to_edit(store, name)
        entry = stack.entries[height]
        if height < len(stack.entries) - 1 and not unrefreshed:
            before, after = (stack.files_at(n, entry.changes) for n in (height, height + 1))
            return diff_of(before, after)
        others = store.originals.edits(store.stack, series_root_if_any(settings), store.listener)
        patch = PatchFile(Listing(entry.name), entry.data)
        draft = draft_at(store.tree, stack, height, patch, others, store.listener)
        return diff_of(draft.stack.files_at(height + unrefreshed, draft.after), draft.after)


def _has_open_patch(settings: Settings) -> bool:
    with suppress(NoTree), open_store(settings._replace(listener=Listener())) as store:
        return store.stack.is_open
    return False
