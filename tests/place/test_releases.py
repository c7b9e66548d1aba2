"""Real files, as they changed between releases."""

import pytest

from tests.place.helpers import MODES, Trial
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
            trial = Trial(old, "".join(changed), tree, mode, QUEUE)
            if not trial.fit.conflicts:
                assert "# patched" in "".join(body(trial.text(), READ))
                assert body(trial.text(), WRITE) == body(tree, WRITE)
                placed += 1
    assert placed > 20


@pytest.mark.parametrize("mode", MODES)
def test_a_whole_files_diff_with_every_line_shifted(release, mode):
    path = "vllm/v1/core/sched/scheduler.py"
    old, new = ((release(version) / path).read_text() for version in ("0.19.0", "0.22.0"))
    trial = Trial(old, new, "import abc\n" + old, mode, path)
    assert len(trial.fit.placements) > 20
    assert trial.text() == "import abc\n" + new
