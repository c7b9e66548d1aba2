"""The tools under test. Each applies a patch to a tree, and exits 0, or 1 to refuse."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from vpq.diff.parse import parse_patch
from vpq.diff.render import render_patch
from vpq.syntax.outline import Outline, first_depth
from vpq.text import File

from .releases import VPQ

Run = subprocess.CompletedProcess[str]


class Job(NamedTuple):
    tree: Path
    patch: Path
    base: Path
    # The release that the tree is a copy of.
    pristine: Path


def shell(script: str) -> Callable[[Job], Run]:
    def run(job: Job) -> Run:
        inherited = {name: text for name, text in os.environ.items() if not name.startswith("GIT_")}
        names = {name.upper(): str(value) for name, value in job._asdict().items()}
        return subprocess.run(
            ["sh", "-c", script],
            cwd=job.tree,
            env=inherited | names | {"VPQ": VPQ, "GIT_CONFIG_GLOBAL": os.devnull},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=120,
            check=False,
        )

    return run


vpq_apply = shell('"$VPQ" apply --tree "$TREE" "$PATCH"')


def vpq_refreshed(job: Job) -> Run:
    """The patch as `vpq refresh` would head its hunks, but still without the base."""
    patch = parse_patch(job.patch.read_bytes(), job.patch.name)
    [diff] = patch.files
    path = diff.path.removeprefix("b/")
    outline = Outline(path, File((job.base / path).read_bytes()).lines)
    hunks = []
    for hunk in diff.hunks:
        edit = next(hunk.edits())
        depth = first_depth([*edit.removed, *edit.added])
        heading = outline.full_heading((hunk.old_start or 0) + edit.old_offset, depth)
        hunks.append(hunk._replace(heading=heading))
    diff = diff._replace(old_path=path, new_path=path, hunks=tuple(hunks))
    job.patch.write_bytes(render_patch(patch._replace(files=(diff,))))
    return vpq_apply(job)


# The patch as a commit on the base, merged with the tree as another, with rename detection.
THREE_WAY = r"""
set -e
export GIT_DIR="$TREE.git" GIT_WORK_TREE="$TREE"
export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.com
export GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@example.com
if [ ! -d "$GIT_DIR" ]; then
    git init -q
    GIT_INDEX_FILE="$GIT_DIR/base" git -C "$BASE" --work-tree=. add -f vllm
    git tag start "$(GIT_INDEX_FILE="$GIT_DIR/base" git write-tree | xargs git commit-tree -m base)"
fi
git add -Af vllm
ours=$(git commit-tree -p start -m tree "$(git write-tree)")
cp "$GIT_DIR/base" "$GIT_DIR/patched"
export GIT_INDEX_FILE="$GIT_DIR/patched"
git apply --cached "$PATCH"
theirs=$(git commit-tree -p start -m patch "$(git write-tree)")
merged=$(git -c merge.renameLimit=0 merge-tree --write-tree "$ours" "$theirs") || exit 1
git diff --no-renames "$ours" "$merged" | git apply --allow-empty
"""

TOOLS: dict[str, Callable[[Job], Run]] = {
    "vpq-base": shell('"$VPQ" apply --tree "$TREE" --base "$BASE" "$PATCH"'),
    "vpq": vpq_apply,
    "vpq-refreshed": vpq_refreshed,
    "git-apply": shell('git apply -R --check "$PATCH" || git apply "$PATCH"'),
    "patch": shell('patch -p1 -N --batch -i "$PATCH"'),
    "wiggle": shell('wiggle --replace -p1 "$PATCH" || exit 1'),
    "git-merge": shell(THREE_WAY),
}
