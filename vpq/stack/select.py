"""Which of a patch's files matter in a given tree."""

from typing import NamedTuple

from vpq.diff.model import FileDiff, Patch
from vpq.diff.paths import map_paths
from vpq.series.patchfile import PatchFile
from vpq.source import Source


class Selection(NamedTuple):
    # With paths from the folder that holds `vllm/`.
    patch: Patch
    # Excluded by a header, or tests and docs that the tree doesn't have.
    left_out: tuple[FileDiff, ...]
    # Why the patch can't go into this kind of tree at all.
    objections: tuple[str, ...]

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for file in self.patch.files for path in file.paths))


def select(patch: PatchFile, source: Source) -> Selection:
    mapped = map_paths(patch.patch, source, patch.listing.strip)
    wanted, left_out, objections = [], [], []
    for file, written in zip(mapped.files, patch.patch.files, strict=True):
        absent = [path for path in file.paths if not source.covers(path)]
        if patch.headers.excludes(file.path) or patch.headers.excludes(written.path):
            left_out.append(file)
        elif not absent:
            wanted.append(file)
        elif all(map(source.package.is_inert, file.paths)):
            left_out.append(file)
        else:
            objections.append(_objection(absent[0], source))
    if not wanted and not objections:
        objections.append("nothing is left to apply: all its files are excluded, or tests and docs")
    return Selection(mapped._replace(files=tuple(wanted)), tuple(left_out), tuple(objections))


def _objection(path: str, source: Source) -> str:
    if source.package.needs_build(path):
        return (
            f"{path}: an installed vLLM is compiled already, and half a fix is worse than none; "
            "build from source (`vpq prebuild`), or leave the file out with an Exclude header"
        )
    return f"{path}: there is no such file in vLLM; correct the path, or add an Exclude header"
