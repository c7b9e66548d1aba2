#!/usr/bin/env python3
"""Run vpq-plot-kv from a clone, with no need to install vpq."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from vpq.plot import main

if __name__ == "__main__":
    main()
