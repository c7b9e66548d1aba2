"""vLLM's torch.compile cache, whose key misses most changes to its source."""

import os
from pathlib import Path

from vpq.settings import Listener


def vllm_cache_root() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "vllm")
    return Path(os.path.expanduser(os.environ.get("VLLM_CACHE_ROOT") or default))


def warn_of_compile_cache(listener: Listener) -> None:
    cache = vllm_cache_root() / "torch_compile_cache"
    if os.access(cache, os.R_OK) and cache.is_dir() and os.listdir(cache):
        listener.warn(
            f"vLLM's torch.compile cache in {cache} misses most source changes, and may "
            "keep running the old code; delete it, or start vLLM with `vpq run`"
        )
