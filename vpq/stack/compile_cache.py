"""Caches whose keys miss a change to the source."""

import os

from vpq.package.model import Package
from vpq.settings import Listener


def warn_of_compile_cache(package: Package, listener: Listener) -> None:
    for cache in (package.cache_root / name for name in package.stale_caches):
        if os.access(cache, os.R_OK) and cache.is_dir() and os.listdir(cache):
            listener.warn(
                f"vLLM's torch.compile cache in {cache} misses most source changes, and may "
                "keep running the old code; delete it, or start vLLM with `vpq run`"
            )
