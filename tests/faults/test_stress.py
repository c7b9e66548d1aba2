import sys

from tests.support.dists import run
from tests.support.paths import REPO


def test_real_kills_and_commands_at_once():
    told = run(
        sys.executable, REPO / "scripts/stress.py", "--kills", 8, "--interrupts", 4, "--crowds", 1
    )
    assert "8 kills" in told and "nothing was lost" in told
