#!/usr/bin/env python3
"""Kill vpq at random moments, interrupt it, and run eight at once. Nothing may be lost."""

import argparse
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

VPQ = [sys.executable, "-m", "vpq"]
COMMANDS = (("push", "-a"), ("pop", "-a"))
FILES = 40
# A signal misses when the command has ended already.
TRIES_PER_STRIKE = 20

Contents = dict[Path, bytes | None]


class Arena:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.tree = root / "tree"
        (self.tree / "vllm").mkdir(parents=True)
        (root / "series").mkdir()
        for n in range(FILES):
            (self.tree / f"vllm/m{n}.py").write_text("first = 1\nlast = 2\n" + "# filler\n" * 2000)
            (root / f"series/{n}.patch").write_text(
                f"--- a/vllm/m{n}.py\n+++ b/vllm/m{n}.py\n"
                "@@ -1,2 +1,3 @@\n first = 1\n+added = 3\n last = 2\n"
                f"--- /dev/null\n+++ b/vllm/new{n % 3}/m{n}.py\n@@ -0,0 +1 @@\n+new = 4\n"
            )
        (root / "series/series").write_text("".join(f"{n}.patch\n" for n in range(FILES)))
        self.original = self.contents()
        self.run("push", "-a")
        self.patched = self.contents()

    def start(self, *words: str) -> "subprocess.Popen[str]":
        command = [*VPQ, *words, "--tree", "tree"]
        output = subprocess.PIPE
        return subprocess.Popen(command, cwd=self.root, stdout=output, stderr=output, text=True)

    def run(self, *words: str) -> str:
        process = self.start(*words)
        errors = process.communicate(timeout=60)[1]
        require(process.returncode == 0, f"vpq {words[0]} failed: {errors}")
        return errors

    def contents(self) -> Contents:
        return {p: p.read_bytes() if p.is_file() else None for p in self.tree.rglob("*")}

    def check_whole(self) -> None:
        now = self.contents()
        for path in (each for each in self.patched if each.suffix == ".py"):
            is_whole = now.get(path) in (self.original.get(path), self.patched[path])
            require(is_whole, f"{path} is neither as it was nor as it should be")

    def record_resolution(self, command: tuple[str, str]) -> str:
        errors = self.run(*command)
        expected = self.patched if command[0] == "push" else self.original
        require(self.contents() == expected, f"the tree is wrong after vpq {command[0]}")
        return errors


def require(holds: bool, failure: str) -> None:
    if not holds:
        sys.exit(failure)


def strike(arena: Arena, how: signal.Signals, times: int, rng: random.Random) -> Counter[str]:
    tally: Counter[str] = Counter()
    is_patched = arena.contents() == arena.patched
    while tally["struck"] < times:
        require(tally["tried"] < TRIES_PER_STRIKE * times, f"{how.name} hardly ever stops vpq")
        tally["tried"] += 1
        process = arena.start(*COMMANDS[is_patched])
        assert process.stderr
        process.stderr.readline()  # It names the tree once it holds the lock.
        time.sleep(rng.uniform(0, 0.03) if is_patched else rng.uniform(0, 0.15))
        process.send_signal(how)
        errors = process.communicate(timeout=60)[1]
        require("Traceback" not in errors or how == signal.SIGKILL, errors)
        tally["struck"] += process.returncode != 0
        arena.check_whole()
        is_patched = rng.random() < 0.5
        tally["recovered"] += "recovered" in arena.record_resolution(COMMANDS[not is_patched])
    return tally


def crowd(arena: Arena, rng: random.Random) -> None:
    choices = [*COMMANDS, ("push", "7"), ("pop", "5"), ("status",)]
    for process in [arena.start(*rng.choice(choices)) for _ in range(8)]:
        errors = process.communicate(timeout=60)[1]
        require(process.returncode == 0, errors)
    arena.check_whole()
    for command in COMMANDS:
        arena.record_resolution(command)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("kills", 1000), ("interrupts", 100), ("crowds", 50), ("seed", 0)):
        parser.add_argument(f"--{option}", type=int, default=default)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    # A background job starts with SIGINT ignored, which vpq would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        arena = Arena(Path(scratch))
        for name, how in (("kills", signal.SIGKILL), ("interrupts", signal.SIGINT)):
            tally = strike(arena, how, getattr(args, name), rng)
            print(f"{tally['struck']} {name}, of which {tally['recovered']} needed a recovery")
        for _ in range(args.crowds):
            crowd(arena, rng)
    print(f"{args.crowds} rounds of eight commands at once; nothing was lost or doubled")


if __name__ == "__main__":
    main()
