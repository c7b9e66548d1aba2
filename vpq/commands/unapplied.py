"""`unapplied`: the enabled patches that are still to be pushed."""

from vpq.settings import Settings
from vpq.store.series import open_series


def unapplied(settings: Settings) -> list[str]:
    with open_series(settings) as (series, store):
        guards = store.guards if store else settings.guards()
        pushed = {entry.name for entry in store.pushed()} if store else set()
        enabled = (each.name for each in series.listings if each.is_enabled(guards))
        return [name for name in enabled if name not in pushed]
