"""Real files, as they changed between releases."""

import pytest

from tests.merge.helpers import MODES, Merge
from vpq.syntax.outline import Outline
from vpq.text import split_lines

QUEUE = "vllm/distributed/device_communicators/shm_broadcast.py"
READ, WRITE = (("MessageQueue", f"acquire_{what}") for what in ("read", "write"))


def body(text, scope):
    return Outline(QUEUE, split_lines(text)).body(scope)


@pytest.mark.parametrize("mode", ["git", "base"])
def test_a_patch_for_acquire_read_never_lands_in_acquire_write(release, mode):
    old, tree = ((release(version) / QUEUE).read_text() for version in ("0.18.1", "0.22.0"))
    lines = split_lines(old)
    first = lines.index("    def acquire_read(\n")
    placed = 0
    for number in range(first + 10, first + len(body(old, READ)) - 2):
        line = lines[number]
        if line.strip():
            changed = [*lines[:number], line.replace("\n", "  # patched\n"), *lines[number + 1 :]]
            merge = Merge(old, "".join(changed), tree, mode, QUEUE)
            if not merge.fit.conflicts:
                assert "# patched" in "".join(body(merge.text(), READ))
                assert body(merge.text(), WRITE) == body(tree, WRITE)
                placed += 1
    assert placed > 20


@pytest.mark.parametrize("mode", MODES)
def test_a_whole_files_diff_with_every_line_shifted(release, mode):
    path = "vllm/v1/core/sched/scheduler.py"
    old, new = ((release(version) / path).read_text() for version in ("0.19.0", "0.22.0"))
    merge = Merge(old, new, "import abc\n" + old, mode, path)
    assert len(merge.fit.hunks) > 20
    assert merge.text() == "import abc\n" + new
