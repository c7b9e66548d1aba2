import os
from pathlib import Path

REPO = Path(__file__).parents[2]
CACHE = Path(os.environ.get("VPQ_TEST_CACHE") or REPO / ".cache")
