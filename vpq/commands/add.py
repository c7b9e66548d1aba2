"""`add`: have the top patch hold files, even those that pass for junk."""

from collections.abc import Sequence

from vpq.author.begin import break_links, height_to_edit
from vpq.errors import Refusal
from vpq.settings import Settings
from vpq.stack.delta import changes_between
from vpq.store.store import open_store


def add(settings: Settings, files: Sequence[str]) -> tuple[str, list[str]]:
    with open_store(settings, write=True) as store:
        store.check_not_lost()
        tree, height = store.tree, height_to_edit(store, None)
        top = store.stack.entries[height]
        paths = [p for p in dict.fromkeys(map(tree.relative, files)) if p not in top.changes]
        if folders := [path for path in paths if tree.has_folder(path)]:
            raise Refusal(f"{folders[0]} is a folder", "name its files")
        stack = store.stack.with_originals(store.originals.read_or_download(store.stack, paths))
        unchanged = stack.files_at(height, paths)
        top = top._replace(changes=top.changes | changes_between(unchanged, unchanged))
        break_links(tree, [path for path in paths if tree.read(path)])
        store.save(stack.with_entry(height, top))
    return top.name, paths
