"""A tree with the bug that speculator-graph-pool fixes. No release has it."""

import ast
import re
import textwrap
from pathlib import Path

from tests.bundled.lifting import definition

CUDAGRAPH_UTILS = "vllm/v1/worker/gpu/cudagraph_utils.py"


def take_fix_out(file: Path) -> None:
    """Turn 0.29.0's file into one in which only the main manager gets the throwaway pool."""
    text = file.read_text()
    # The fix is a swap of the global pool, undone by a try that wraps the rest of the function.
    outer_try = definition(file, "profile_cudagraph_memory").body[-1]
    assert isinstance(outer_try, ast.Try)
    lines = text.splitlines(keepends=True)
    swap = max(n for n in range(outer_try.lineno - 2) if not lines[n].strip())
    body = "".join(lines[outer_try.lineno : outer_try.body[-1].end_lineno])
    body = textwrap.indent(textwrap.dedent(body), "    ")

    for pattern, replacement in [
        (r"manager\.pool = throwaway_pool", "manager.pool = current_platform.graph_pool_handle()"),
        (r"throwaway_pool", "manager.pool"),
        (r" +speculator = .*\n +spec_manager_names.*\n", ""),
        (r" +if speculator is not None:\n(?:.*\n)+? +\]\n", ""),
        (r"(?: +#.*\n)+ +for name in spec_manager_names:\n.*\n", ""),
    ]:
        body, count = re.subn(pattern, replacement, body)
        assert count == 1, pattern
    file.write_text("".join([*lines[: swap + 1], body, *lines[outer_try.end_lineno :]]))
