"""`series`: the names of all patches."""

from vpq.settings import Settings
from vpq.store.series import open_series


def series(settings: Settings) -> list[str]:
    with open_series(settings) as opened:
        return opened.series.names
