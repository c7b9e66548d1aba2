"""Series of small patches, spread over a real tree's files, as `git diff` would write them."""

import random
import re
from pathlib import Path

from vpq.diff.compare import compare
from vpq.diff.model import Patch
from vpq.diff.render import render_patch
from vpq.syntax.outline import Outline
from vpq.text import File, encode

_ASSIGNMENT = re.compile(r"( {8,})[\w.]+ = .*[\w)\]]\n")


def write_series(tree: Path, folder: Path, count: int) -> None:
    """Each patch adds one line to a function, on top of the patches before it."""
    rng = random.Random(0)
    paths = sorted(str(path.relative_to(tree)) for path in tree.glob("vllm/**/*.py"))
    files: dict[str, File] = {}
    names: list[str] = []
    folder.mkdir(parents=True)
    while len(names) < count:
        path = rng.choice(paths)
        before = files.get(path) or File((tree / path).read_bytes())
        lines = before.lines
        places = [
            (n, found[1]) for n, line in enumerate(lines) if (found := _ASSIGNMENT.match(line))
        ]
        if not places:
            continue
        at, indent = rng.choice(places)
        added = f"{indent}local_change_{len(names)} = True\n"
        files[path] = File(encode("".join([*lines[:at], added, *lines[at:]])))
        diff = compare(path, before, files[path])
        heading = Outline(path, lines).git_heading(diff.hunks[0].old_start or 0)
        diff = diff._replace(hunks=(diff.hunks[0]._replace(heading=heading),))
        names.append(f"{len(names):05}.patch")
        (folder / names[-1]).write_bytes(render_patch(Patch("", (diff,))))
    (folder / "series").write_text("".join(f"{name}\n" for name in names))
