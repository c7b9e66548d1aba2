"""Timing a command, and counting the bytes that it downloads."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

Command = Sequence[str | Path]

VPQ = Path(sys.executable).with_name("vpq")
_COUNTING = """
import os, socket
log, readinto = os.open("fetched", os.O_WRONLY | os.O_CREAT | os.O_APPEND), socket.SocketIO.readinto
def counted(self, buffer):
    os.write(log, b"%d " % (size := readinto(self, buffer)))
    return size
socket.SocketIO.readinto = counted
from vpq.cli.main import main
main()
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.3g} s ({self.cpu:.3g} CPU)"


def once(command: Command, folder: Path) -> Cost:
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=subprocess.PIPE) as process:
        errors = process.stderr.read() if process.stderr else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.decode()}")
    wall = time.perf_counter() - started
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def typical(rounds: int, *contenders: Callable[[], Cost]) -> list[Cost]:
    """The median cost of each. They take turns, so that a busy moment falls on all alike."""
    table = [[contender() for contender in contenders] for _ in range(rounds)]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*table, strict=True)]


def bytes_fetched(arguments: Command, folder: Path) -> int:
    """Counted through a file, so that forked workers count too."""
    once([sys.executable, "-c", _COUNTING, *arguments], folder)
    return sum(map(int, (folder / "fetched").read_text().split()))
