"""`applied`: the patches that vpq put in, and not those that it passed over."""

from vpq.report.outcome import is_in_tree
from vpq.settings import Settings
from vpq.store.store import open_store


def applied(settings: Settings) -> list[str]:
    with open_store(settings) as store:
        return [entry.name for entry in store.pushed() if is_in_tree(entry.outcome)]
