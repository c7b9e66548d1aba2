"""Following files to where the user says that they have moved."""

from collections.abc import Sequence

from vpq.diff.model import FileDiff, Patch
from vpq.merge.reasons import Why
from vpq.merge.result import PatchResult
from vpq.merge.transplant import transplant
from vpq.source import Overlay, Source

# The old and the new path of each file or folder.
Moves = Sequence[tuple[str, str]]


def moved_path(path: str, moves: Moves) -> str:
    """The longest old path that holds this one counts. Of two alike, it is the later."""
    holding = [(old, new) for old, new in moves if f"{path}/".startswith(f"{old}/")]
    old, new = max(reversed(holding), key=lambda move: len(move[0]), default=("", ""))
    return new + path.removeprefix(old)


def transplant_moved(
    change: Patch, base: Source | None, onto: Source, strict: bool, moves: Moves
) -> PatchResult:
    paths = (path for diff in change.files for path in diff.paths) if moves else ()
    old_paths = {new: path for path in paths if (new := moved_path(path, moves)) != path}
    if not old_paths:
        return transplant(change, base, onto, strict)

    def relocated(diff: FileDiff) -> FileDiff:
        old, new = (path and moved_path(path, moves) for path in (diff.old_path, diff.new_path))
        return diff._replace(old_path=old, new_path=new)

    base = base and Overlay(base, {new: base.read(old) for new, old in old_paths.items()})
    result = transplant(
        change._replace(files=tuple(map(relocated, change.files))), base, onto, strict
    )
    hunks = (
        hunk._replace(reasons=(Why.MOVED_FROM_FILE(old_paths[hunk.path]), *hunk.reasons))
        if hunk.path in old_paths
        else hunk
        for hunk in result.hunks
    )
    return result._replace(hunks=tuple(hunks))
