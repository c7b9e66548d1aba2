"""Settling what a patch's paths mean in a tree: one mapping for the whole patch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vpq.diff.model import FileDiff, Patch
from vpq.errors import Refusal, some
from vpq.package.model import Package
from vpq.paths import is_off_limits
from vpq.source import Source


class _Mapping(NamedTuple):
    """Drop leading folders, then put `prefix` in front."""

    strip: int
    prefix: str = ""

    def __call__(self, path: str) -> str:
        return self.prefix + "/".join(_parts(path)[self.strip :])


def map_paths(patch: Patch, source: Source, strip: int | None = None) -> Patch:
    """Rewrite the paths relative to the folder that holds the package."""
    package = source.package
    patch = patch._replace(files=tuple(_with_one_name(file, package) for file in patch.files))
    written = [path for file in patch.files for path in file.paths]
    for path in written:
        if ".." in path.split("/") or "\0" in path:
            raise _outside(path, package)
    mapping = _choose(patch.files, written, source, strip)

    def mapped(path: str | None) -> str | None:
        if path is None:
            return None
        result = mapping(path)
        if result == mapping.prefix:
            hint = "write all its paths from the folder that holds vllm/, as in a/vllm/envs.py"
            raise Refusal(f"{path} has fewer leading folders than the patch's other paths", hint)
        if is_off_limits(result) or (path.startswith("/") and package.name not in _parts(path)):
            raise _outside(path, package)
        return result

    files = (
        f._replace(old_path=mapped(f.old_path), new_path=mapped(f.new_path)) for f in patch.files
    )
    return patch._replace(files=tuple(files))


def _with_one_name(file: FileDiff, package: Package) -> FileDiff:
    """Of plain diff's two names, one may be that of a copy outside the package."""
    other = file.other_name
    if other and package.folder in other and package.folder not in file.path:
        return file._replace(old_path=file.old_path and other, new_path=file.new_path and other)
    return file


def _outside(path: str, package: Package) -> Refusal:
    hint = "write its paths from the folder that holds vllm/, as in a/vllm/envs.py"
    return Refusal(f"the patch names {path}, which is outside {package.title}'s source", hint)


def _parts(path: str) -> list[str]:
    """A leading `.` or `/` counts as one folder, as it does for `patch -p`."""
    first, *rest = path.split("/")
    return [first, *(part for part in rest if part not in ("", "."))]


def _choose(
    files: Sequence[FileDiff], written: list[str], source: Source, strip: int | None
) -> _Mapping:
    folder, top_level = source.package.folder, source.package.top_level
    depth = min(len(_parts(path)) for path in written)
    if strip is not None and strip >= depth:
        raise Refusal(f"-p{strip} leaves nothing of {some(written)}", "lower it, or leave it out")
    usual = _Mapping(1 if strip is None else strip)
    if any(usual(path).startswith(folder) for path in written) and not any(
        usual(path).startswith(folder * 2) for path in written
    ):
        return usual

    candidates = list(_candidates(written, depth, source, strip))
    fits = {mapping: _fit(mapping, files, source) for mapping in candidates}
    best = max(fits.values())
    if best == (0, 0):
        named = (m for m in candidates if not m.prefix and _top(m(written[0])) in top_level)
        return next(named, candidates[0])
    winners = {mapping(written[0]): mapping for mapping in candidates if fits[mapping] == best}
    if written[0].startswith(("a/", "b/")) and _top(usual(written[0])) in top_level:
        winners = {"": usual} if usual in winners.values() else winners
    if len(winners) > 1:
        hint = "write the patch's paths from the folder that holds vllm/, or give -pN"
        raise Refusal(f"{written[0]} could mean {' or '.join(winners)}", hint)
    return winners.popitem()[1]


def _top(path: str) -> str:
    return path.partition("/")[0]


def _candidates(
    written: list[str], depth: int, source: Source, strip: int | None
) -> Iterator[_Mapping]:
    """Never strip a real folder: `v1/utils.py` must not come to mean `utils.py`."""
    parts = _parts(written[0])
    name, folder, top_level = source.package.name, source.package.folder, source.package.top_level
    if strip is not None:
        levels = [strip]
    elif depth == 1 or parts[0] in top_level or source.has_folder(folder + parts[0]):
        levels = [0]
    else:
        levels = [1] if parts[0] in ("a", "b", ".", "") else [1, 0]
    for level in levels:
        yield _Mapping(level)
        # Paths under tests/ or csrc/ are what they say, even where the tree has no such folder.
        if all(_parts(path)[level] not in top_level - {"benchmarks"} for path in written):
            yield _Mapping(level, folder)
    if strip is None:
        for level, part in enumerate(parts[: depth - 1]):
            if part == name or (level and part in top_level and name not in parts[level:]):
                yield _Mapping(level)


def _fit(mapping: _Mapping, files: Sequence[FileDiff], source: Source) -> tuple[int, int]:
    """How many of the files to change exist, and how many new ones have their folder."""
    existing = folders = 0
    for file in files:
        paths = [mapping(path) for path in file.paths if source.covers(mapping(path))]
        if file.old_path:
            existing += any(source.exists(path) for path in paths)
        elif paths and "/" in (written := paths[0].removeprefix(mapping.prefix)):
            # The package has a benchmarks/ too, but a new file there is most likely the outer one.
            is_outer = mapping.prefix and _top(written) in source.package.top_level
            folders += not is_outer and source.has_folder(paths[0].rpartition("/")[0])
    return existing, folders
