"""`diff`: a patch as `refresh` would write it, or only what `refresh` would add."""

from vpq.author.begin import height_to_edit
from vpq.author.draft import draft_at
from vpq.diff.render import diff_of
from vpq.series.choose import series_root_if_any
from vpq.series.order import Listing
from vpq.series.patchfile import PatchFile
from vpq.settings import Settings
from vpq.store.store import open_store


def diff(settings: Settings, name: str | None, unrefreshed: bool) -> bytes:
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
