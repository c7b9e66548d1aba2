"""Checking a trimmed file must find whatever checking the whole one does."""

import random

from tests.support.memory import FolderSource
from vpq.check import changes as checks
from vpq.text import File, encode

FILES = ("vllm/v1/core/block_pool.py", "vllm/logger.py", "vllm/v1/metrics/prometheus.py")
ADDED = (
    "x = nowhere",
    "y = 1",
    "return",
    "from vllm.config import Nothing",
    "def get(): pass",
    "(",
    '"""',
    "del logger",
)


def test_trimming_hides_no_problem(release, monkeypatch):
    source, rng = FolderSource(release("0.18.1")), random.Random(0)
    cases = []
    for path in FILES * 30:
        lines = source.read(path).lines
        at = rng.randrange(len(lines))
        indent = " " * rng.choice((0, 4, len(lines[at]) - len(lines[at].lstrip(" "))))
        lines[at : at + rng.randrange(2)] = [f"{indent}{rng.choice(ADDED)}\n"] * rng.randrange(2)
        cases.append({path: File(encode("".join(lines)))})
    quick = [checks.check_changes(source, changes) for changes in cases]
    monkeypatch.setattr(checks, "trimmed", lambda *files: None)
    assert quick == [checks.check_changes(source, changes) for changes in cases]
    assert 10 < sum(map(bool, quick)) < 80
