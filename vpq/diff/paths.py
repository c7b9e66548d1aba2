"""Settling what a patch's paths mean in a tree. One reading has to serve the whole patch."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from vpq.diff.model import FileDiff, Patch
from vpq.diff.names import is_copy_of, without_backup_suffix
from vpq.errors import Refusal, some
from vpq.paths import is_off_limits, is_site_folder
from vpq.source import Source

_MOST_FOLDERS = 100
# What git and diff put before a path, as in `a/vllm/envs.py`.
_LABELS = ("a", "b", "c", "i", "o", "w", "1", "2", ".", "")
_COMMONPLACE = re.compile(r"#|import |from |logger = |\W*$")


class _Reading(NamedTuple):
    """Drop leading folders, then put `prefix` in front."""

    strip: int
    prefix: str = ""

    def __call__(self, path: str) -> str:
        return self.prefix + "/".join(_parts(path)[self.strip :])


def map_paths(patch: Patch, source: Source, strip: int | None = None) -> Patch:
    """Rewrite the paths relative to the folder that holds the package."""
    for path in (name for file in patch.files for name in file.paths):
        if len(_parts(path)) > _MOST_FOLDERS:
            raise Refusal(f"{path[:40]}... is more than {_MOST_FOLDERS} folders deep", "shorten it")
    files = [_with_one_name(_as_installed(file, source), source, strip) for file in patch.files]
    reading = _reading_of(files, source, strip) if files else _Reading(0)

    def mapped(path: str | None) -> str | None:
        if path is None:
            return None
        if reading(path) == reading.prefix:
            cause = f"{path} has fewer leading folders than the patch's other paths"
            raise Refusal(cause, _how_to_write(source))
        is_elsewhere = path.startswith("/") and source.package.name not in _parts(path)
        if is_elsewhere or ".." in _parts(path) or is_off_limits(reading(path)):
            raise _outside(path, source)
        if (strip is None or reading.prefix) and (other := _beside(path, reading, strip, source)):
            cause = f"{path} could mean {reading(path)}, or {other} outside {source.package.folder}"
            raise Refusal(cause, _how_to_write(source))
        return reading(path)

    moved = (f._replace(old_path=mapped(f.old_path), new_path=mapped(f.new_path)) for f in files)
    return patch._replace(files=tuple(moved))


def _as_installed(file: FileDiff, source: Source) -> FileDiff:
    """Drop the `src/` of `a/src/transformers/`, if what follows is one of the package's roots."""
    package = source.package

    def installed(path: str | None) -> str | None:
        parts = _parts(path or "")
        for level in (0, 1):
            is_layout = parts[level:] and parts[level] in package.source_folders
            if is_layout and package.contains("/".join(parts[level + 1 :])):
                return "/".join(parts[:level] + parts[level + 1 :])
        return path

    if not package.source_folders:
        return file
    old, new, other = map(installed, (file.old_path, file.new_path, file.other_name))
    return file._replace(old_path=old, new_path=new, other_name=other)


def _with_one_name(file: FileDiff, source: Source, strip: int | None) -> FileDiff:
    """Plain diff names two copies of one file, and either may be the one to patch."""
    old, new = file.other_name, file.path
    if old is None or _parts(old)[1:] == _parts(new)[1:] != []:
        return file

    def named(name: str) -> FileDiff:
        return file._replace(old_path=file.old_path and name, new_path=file.new_path and name)

    names = [new, old]
    if _parts(old)[-1] != _parts(new)[-1]:
        names = [without_backup_suffix(name) for name in names]
    # With equal evidence, prefer a name in the package, and then the original to its copy.
    names = sorted(names, key=lambda n: (source.package.folder not in n, is_copy_of(n, *names)))
    existing: dict[str, str] = {}
    for name in names:
        with suppress(Refusal):
            [alone] = map_paths(Patch("", (FileDiff(name, name),)), source, strip).files
            if source.exists(alone.path):
                existing.setdefault(alone.path, name)
    if len(existing) > 1 and not is_copy_of(names[1], names[0]):
        cause = f"the diff names both {' and '.join(existing)}, and both exist"
        raise Refusal(cause, "give its --- and +++ lines the name of the one to patch")
    return named(next(iter(existing.values()), names[0]))


def _reading_of(files: Sequence[FileDiff], source: Source, strip: int | None) -> _Reading:
    written, folder = [path for file in files for path in file.paths], source.package.folder
    if strip is not None and strip >= min(len(_parts(path)) for path in written):
        raise Refusal(f"-p{strip} leaves nothing of {some(written)}", "lower it, or leave it out")
    usual, first = _Reading(1 if strip is None else strip), written[0]
    inside = [usual(path) for path in written if source.package.contains(usual(path))]
    is_labelled = strip is not None or _parts(first)[0] in _LABELS
    if is_labelled and inside and not any(path.startswith(folder * 2) for path in inside):
        return usual

    readings = list(dict.fromkeys(_possible_readings(files, source, strip)))
    evidence = {reading: _evidence(reading, files, source) for reading in readings}
    best = max(evidence.values())
    winners = [reading for reading in readings if evidence[reading] == best]
    if best == (0, 0):
        top_level = source.package.top_level
        winners = [r for r in readings if not r.prefix and _parts(r(first))[0] in top_level]
        # With no tree to ask, as for `lint`, the likeliest reading has to do.
        most = None if source.has_folder(source.package.name) else 1
        winners = winners[:most] or readings[:1]
    elif usual in winners and is_labelled and _parts(usual(first))[0] in source.package.top_level:
        return usual
    if len(meanings := dict.fromkeys(reading(first) for reading in winners)) > 1:
        raise Refusal(f"{first} could mean {' or '.join(meanings)}", _how_to_write(source))
    return winners[0]


def _possible_readings(
    files: Sequence[FileDiff], source: Source, strip: int | None
) -> Iterator[_Reading]:
    package, top_level = source.package, source.package.top_level
    written = [_parts(path) for file in files for path in file.paths]
    parts, depth = written[0], min(map(len, written))
    if strip is not None:
        levels = [strip]
    elif depth == 1 or parts[0] in top_level or source.has_folder(package.folder + parts[0]):
        levels = [0]  # Never drop a real folder: `v1/utils.py` must not come to mean `utils.py`.
    else:
        levels = [1] if parts[0] in _LABELS else [1, 0]
    for level in levels:
        yield _Reading(level)
        # Paths under tests/ or csrc/ are what they say, even where the tree has no such folder.
        names = {each[level] for each in written}
        is_relative = all(
            n not in top_level or source.has_folder(package.folder + n) for n in names
        )
        if is_relative and (strip is not None or not level or _is_label(parts[0], files, source)):
            yield _Reading(level, package.folder)
    for level, part in enumerate(parts[: depth - 1] if strip is None else ()):
        is_top = part == package.name or (part in top_level and package.name not in parts[level:])
        if is_top and _may_hold_the_tree(parts[:level], _Reading(level), files, source):
            yield _Reading(level)


def _is_label(folder: str, files: Sequence[FileDiff], source: Source) -> bool:
    """Does this first folder stand for the package, and not for another one with the same files?"""
    if folder in _LABELS or _is_named_for(folder, source):
        return True
    # Labels differ between the two sides. `x.orig/` and `x/` are a real folder and its copy.
    others = {_parts(file.other_name)[0] for file in files if file.other_name} - {folder}
    return any(not (is_copy_of(other, folder) or is_copy_of(folder, other)) for other in others)


def _is_named_for(folder: str, source: Source) -> bool:
    """Is it like `vllm.orig` or `vllm-0.18.1`? A plug-in such as `vllm_ascend` is not."""
    pattern = rf"{source.package.name}(?:[-_.]v?\d.*)?"
    return re.fullmatch(pattern, without_backup_suffix(folder)) is not None


def _may_hold_the_tree(
    above: list[str], reading: _Reading, files: Sequence[FileDiff], source: Source
) -> bool:
    """Could these folders lead to the tree? Other packages have a folder of its name, too."""
    if any(map(is_site_folder, above)):
        return is_site_folder(above[-1])
    if len(above) <= 1 or above[0] == "" or _is_named_for(above[-1], source):
        return True
    if not source.has_folder(source.package.name):
        return True
    return any(_is_recognised(file, reading, source) for file in files if file.old_path)


def _is_recognised(diff: FileDiff, reading: _Reading, source: Source) -> bool:
    """Does the file have code that the diff shows? Any package has its comments and imports."""
    paths = [reading(path) for path in diff.paths]
    files = [source.read(path) for path in paths if source.covers(path) and not is_off_limits(path)]
    file = next((each for each in files if each), None)
    shown = {line.strip() for hunk in diff.hunks for line in (*hunk.old, *hunk.new)}
    code = {line for line in shown if not _COMMONPLACE.match(line)}
    return file is not None and (not diff.hunks or any(x.strip() in code for x in file.lines))


def _evidence(reading: _Reading, files: Sequence[FileDiff], source: Source) -> tuple[int, int]:
    """How many of the files to change exist, and how many new ones have their folder."""
    existing = folders = 0
    for file in files:
        read = (reading(path) for path in file.paths)
        paths = [p for p in read if source.covers(p) and not is_off_limits(p)]
        if file.old_path:
            existing += any(source.exists(path) for path in paths)
        elif paths and "/" in (written := paths[0].removeprefix(reading.prefix)):
            # The package has a benchmarks/ too, but a new file there is most likely the outer one.
            is_outer = reading.prefix and _parts(written)[0] in source.package.top_level
            folders += not is_outer and source.has_folder(paths[0].rpartition("/")[0])
    return existing, folders


def _beside(path: str, reading: _Reading, strip: int | None, source: Source) -> str | None:
    """What the path names beside the package, if fewer of its folders are dropped or none added."""
    parts = _parts(path)
    first = int(parts[0] in _LABELS) if strip is None else strip
    for level in range(first, reading.strip + bool(reading.prefix)):
        other = "/".join(parts[level:])
        # For a new file, its folder is all that there can be.
        wanted = other if source.exists(reading(path)) else other.rpartition("/")[0]
        if wanted and source.has_beside(wanted):
            return other
    return None


def _parts(path: str) -> list[str]:
    """A leading `.` or `/` counts as one folder, as it does for `patch -p`."""
    first, *rest = path.split("/")
    return [first, *(part for part in rest if part not in ("", "."))]


def _outside(path: str, source: Source) -> Refusal:
    cause = f"the patch names {path}, which is outside {source.package.title}'s source"
    return Refusal(cause, _how_to_write(source))


def _how_to_write(source: Source) -> str:
    folder = source.package.folder
    return f"write its paths from the folder that holds {folder}, as in a/{folder}x.py, or give -pN"
