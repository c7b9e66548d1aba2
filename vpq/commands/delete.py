"""`delete`: take a patch out of the series, and off the stack if it is on top."""

from vpq.commands.pop import plan_pop
from vpq.errors import Refusal
from vpq.series.folder import find_name
from vpq.settings import Settings
from vpq.store.series import open_series


def delete(
    settings: Settings,
    name: str | None,
    removes_file: bool,
    any_folder: bool,
    sets_edits_aside: bool,
) -> tuple[str, bool]:
    """Give its name, and whether its file went too."""
    with open_series(settings, write=True) as opened:
        series, stack = opened.series, None
        name = find_name(opened.name_or_top(name), series.names, "the series")
        series.check_writable(any_folder)
        if pushed := opened.find_pushed(name):
            store, height = pushed
            if height < len(store.stack.entries) - 1:
                hint = f"`vpq pop {name}` makes it the top one first"
                raise Refusal(f"{name} is pushed, and has other patches on top of it", hint)
            stack = plan_pop(store, height, sets_edits_aside)
        path = series.folder.resolve() / name
        is_empty = path.is_file() and not path.stat().st_size
        is_removed = (removes_file or is_empty) and not series.sharers(name)
        writes = series.order_write(series.order.without(name))
        opened.save(writes | ({path: None} if is_removed else {}), stack)
        return name, is_removed
