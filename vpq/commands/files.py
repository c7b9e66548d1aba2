"""`files`: the files that a patch changes."""

from vpq.diff.paths import map_paths
from vpq.settings import Settings
from vpq.source import Source
from vpq.store.series import open_series


def files(settings: Settings, name: str | None) -> list[str]:
    with open_series(settings) as opened:
        patch = opened.series.patch(opened.name_or_top(name))
        if pushed := opened.find_pushed(patch.name):
            store, height = pushed
            changes = store.stack.entries[height].changes
            if changes or not patch.has_diff:
                is_top = height == len(store.stack.entries) - 1
                return sorted({*changes, *(store.edited if is_top else ())})
        if not patch.has_diff:
            return []
        source = opened.store.tree if opened.store else Source(settings.package)
        mapped = map_paths(patch.patch, source, patch.listing.strip)
        return sorted({path for file in mapped.files for path in file.paths})
