"""Looking at a series and rearranging it: `files`, `header`, `rename` and `delete`."""

from collections.abc import Callable

from vpq.diff.compare import compare
from vpq.diff.model import Patch
from vpq.diff.paths import map_paths
from vpq.errors import InputError, Refusal
from vpq.report.outcome import APPLIED
from vpq.series.folder import Series, find_name, stored
from vpq.series.patchfile import PatchFile
from vpq.settings import Settings
from vpq.source import Source
from vpq.stack.draft import check_headers
from vpq.stack.pop import plan_pop
from vpq.stack.series_only import commit_series, open_series
from vpq.stack.workspace import Workspace, Writes
from vpq.text import encode


def files_of(settings: Settings, name: str | None) -> list[str]:
    with open_series(settings) as (series, workspace):
        patch = series.patch(name or _top(workspace))
        height = _height(workspace, patch.name)
        if workspace and height is not None and workspace.stack.entries[height].changes:
            stack = workspace.stack
            edited = stack.edited() if height == len(stack.entries) - 1 else []
            return sorted({*stack.entries[height].changes, *edited})
        if not patch.parts[1]:
            return workspace.stack.edited() if workspace and height is not None else []
        mapped = map_paths(
            patch.patch,
            workspace.tree if workspace else Source(settings.package),
            patch.listing.strip,
        )
        return sorted({path for file in mapped.files for path in file.paths})


def header_of(settings: Settings, name: str | None) -> str:
    with open_series(settings) as (series, workspace):
        return series.patch(name or _top(workspace)).parts[0]


def change_header(
    settings: Settings, name: str | None, change: Callable[[str], str], force: bool
) -> str:
    with open_series(settings, write=True) as (series, workspace):
        old = series.patch(name or _top(workspace))
        series.check_writable(force, old.name)
        header, rest = change(old.parts[0]), old.parts[1]
        header = header.rstrip("\n") + "\n\n" if header.strip() else ""
        new = PatchFile(old.listing, stored(old.name, encode(header + rest)))
        if new.parts[1] != rest:
            raise InputError("the header holds a diff", "indent those lines")
        is_same_diff = new.headers.exclude == _excludes(old)
        height = _height(workspace, old.name)
        if workspace and height is not None and is_same_diff:
            _keep_pushed(workspace, height, old, new)
        _commit(series, workspace, height, series.patch_write(old.name, new.data))
        return old.name


def rename(settings: Settings, name: str | None, new_name: str, force: bool) -> tuple[str, str]:
    with open_series(settings, write=True) as (series, workspace):
        patch = series.patch(name or _top(workspace))
        series.check_writable(force, patch.name)
        new_name = series.new_name(new_name)
        height = _height(workspace, patch.name)
        if workspace and height is not None:
            entry = workspace.stack.entries[height]
            workspace.stack.entries[height] = entry._replace(
                outcome=entry.outcome._replace(name=new_name)
            )
        writes = series.patch_write(new_name, patch.data)
        writes |= series.order_write(series.order.renamed(patch.name, new_name))
        if not series.sharers(patch.name):
            writes[series.folder.resolve() / patch.name] = None
        _commit(series, workspace, height, writes)
        return patch.name, new_name


def delete(
    settings: Settings, name: str | None, remove_file: bool, force: bool
) -> tuple[str, bool]:
    """Take a patch out of the series. Also say whether its file went."""
    with open_series(settings, write=True) as (series, workspace):
        name = find_name(name or _top(workspace), series.names, "the series")
        series.check_writable(force)
        height = _height(workspace, name)
        if workspace and height is not None:
            if height < len(workspace.stack.entries) - 1:
                hint = f"`vpq pop {name}` makes it the top one first"
                raise Refusal(f"{name} is pushed, and has other patches on top of it", hint)
            plan_pop(workspace, height, force)
        path = series.folder.resolve() / name
        is_empty = path.is_file() and not path.stat().st_size
        is_removed = (remove_file or is_empty) and not series.sharers(name)
        writes = series.order_write(series.order.without(name))
        _commit(series, workspace, height, writes | ({path: None} if is_removed else {}))
        return name, is_removed


def _top(workspace: Workspace | None) -> str:
    if workspace is None or not workspace.stack.entries:
        raise InputError("no patch is pushed", "name the patch")
    return workspace.stack.entries[-1].name


def _height(workspace: Workspace | None, name: str) -> int | None:
    entries = workspace.stack.entries if workspace and not workspace.is_replaced else []
    return next((height for height, entry in enumerate(entries) if entry.name == name), None)


def _excludes(patch: PatchFile) -> tuple[str, ...] | None:
    try:
        return patch.headers.exclude
    except InputError:
        return None  # The new header may be what mends it.


def _keep_pushed(workspace: Workspace, height: int, old: PatchFile, new: PatchFile) -> None:
    """A new header doesn't make an applied patch outdated, as long as it agrees with the change."""
    stack = workspace.stack
    entry = stack.entries[height]
    if entry.outcome.state == APPLIED and entry.data == old.data:
        before, after = stack.at(height), stack.at(height + 1)
        if not stack.edited():
            files = tuple(compare(p, before.read(p), after.read(p)) for p in entry.outcome.files)
            check_headers(workspace, new, Patch("", files), before, after)
        outcome = entry.outcome._replace(optional=new.headers.optional)
        stack.entries[height] = entry._replace(data=new.data, outcome=outcome)


def _commit(
    series: Series, workspace: Workspace | None, height: int | None, writes: Writes
) -> None:
    if workspace and height is not None:
        workspace.commit(writes)
    else:
        commit_series(series, writes)
