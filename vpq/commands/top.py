"""`top`: the patch on top of the stack."""

from vpq.settings import Settings
from vpq.store.store import open_store


def top(settings: Settings) -> str | None:
    with open_store(settings) as store:
        return next((entry.name for entry in reversed(store.pushed())), None)
