"""Names of patches: `series`, `applied`, `unapplied` and `top`."""

from vpq.report.outcome import APPLIED, is_settled
from vpq.settings import Settings
from vpq.stack.series_only import open_series
from vpq.stack.workspace import Workspace, active_guards, open_workspace
from vpq.tree.state import Entry


def listed(settings: Settings) -> list[str]:
    with open_series(settings) as (series, _):
        return series.names


def applied(settings: Settings) -> list[str]:
    """Those that vpq put in, and not those that it passed over."""
    with open_workspace(settings) as workspace:
        outcomes = (entry.outcome for entry in _entries(workspace))
        return [each.name for each in outcomes if each.state == APPLIED or not is_settled(each)]


def unapplied(settings: Settings) -> list[str]:
    with open_series(settings) as (series, workspace):
        guards = workspace.guards if workspace else active_guards(settings)
        pushed = {entry.name for entry in _entries(workspace)} if workspace else set()
        enabled = (each.name for each in series.order.listings if each.is_enabled(guards))
        return [name for name in enabled if name not in pushed]


def top(settings: Settings) -> str | None:
    with open_workspace(settings) as workspace:
        entries = _entries(workspace)
        return entries[-1].name if entries else None


def _entries(workspace: Workspace) -> list[Entry]:
    if workspace.is_lost:
        workspace.listener.warn("the pushed patches are lost: vLLM was reinstalled or reset")
        return []
    return workspace.stack.entries
