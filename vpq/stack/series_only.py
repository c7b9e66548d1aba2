"""Opening and changing a series where there may be no vLLM, or only a read-only one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from vpq.series.choose import choose_series, series_root
from vpq.series.folder import Series, version_folders
from vpq.settings import Settings
from vpq.stack.workspace import Workspace, Writes, claim, open_workspace
from vpq.tree.locate import NoTree
from vpq.tree.transaction import Transaction
from vpq.versions import normalized


@contextmanager
def open_series(
    settings: Settings, write: bool = False, create: bool = False
) -> Iterator[tuple[Series, Workspace | None]]:
    with ExitStack() as stack:
        try:
            workspace = stack.enter_context(open_workspace(settings, write))
        except NoTree:
            series = choose_series(settings, _version_without_tree(settings), create)
            if write and series.root.exists():
                claim(series.root, stack, settings.listener)
            yield series, None
        else:
            yield workspace.series_to_edit(create) if write else workspace.series(), workspace


def _version_without_tree(settings: Settings) -> str | None:
    if settings.vllm_version:
        return normalized(settings.vllm_version)
    versions = list(version_folders(series_root(settings, create=True)))
    return versions[0] if len(versions) == 1 else None


def commit_series(series: Series, writes: Writes) -> None:
    """For changes that leave the tree alone, which may then be read-only."""
    series.root.mkdir(parents=True, exist_ok=True)
    transaction = Transaction(series.root.resolve())
    transaction.put_all(writes)
    transaction.commit()
