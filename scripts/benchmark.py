#!/usr/bin/env python3
"""Time whole vpq commands beside their peers, and print a Markdown table.

Run it with the Python of .venv. It needs quilt, git and curl, and downloads about 4 GB.
The probes race also needs what scripts/live-env needs.
"""

import argparse
import compileall
import tempfile
from pathlib import Path

from speed.races import RACES, REPO, Track


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("races", nargs="*", help=f"any of {', '.join(RACES)}; by default all")
    names = parser.parse_args().races or list(RACES)
    if unknown := set(names) - set(RACES):
        parser.error(f"there is no race {unknown.pop()}")
    # An installed vpq has its bytecode, which a checkout may lack.
    compileall.compile_dir(REPO / "vpq", quiet=1)
    print("| work | vpq | peer | its time | result |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        track = Track(Path(scratch), REPO / ".cache/vpq")
        for name in names:
            for row in RACES[name](track):
                print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    main()
