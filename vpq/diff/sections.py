"""Reading one file's section of a diff: its names, git's extended header, and its hunks."""

import re
from collections.abc import Sequence

from vpq.diff.hunks import read_hunk, starts_file
from vpq.diff.model import FileDiff, Hunk
from vpq.diff.quoting import QUOTED, unquote
from vpq.errors import InputError

_EXTENDED = re.compile(
    r"((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)"
    r"|index|(?:dis)?similarity index) (.*?)\s*$"
)
_TIMESTAMP = re.compile(r"\t.*| +(?:\d{4}-\d\d-\d\d|\w{3} \w{3} +\d+) \d\d:\d\d.*")
_EPOCH = re.compile(r"\s(?:1970-01-01|1969-12-31) ")
_BACKUP = re.compile(r"(?:[._-](?:orig|original|bak|old|new|patched|modified|fixed)|~)$")
_BINARY_DATA = re.compile(r"(?:(?:literal|delta) \d+|[A-Za-z]\S{5,})?\n")
_NOT_FILES = {"120000": "a symbolic link", "160000": "a submodule"}


def read_section(lines: Sequence[str], at: int, warnings: list[str]) -> tuple[FileDiff, int]:
    """Read from a `diff --git` or `---` line. Paths keep their prefixes, such as `a/`."""
    first = at
    fields: dict[str, str] = {}
    old = new = None
    if lines[at].startswith("diff --git "):
        at += 1
        while at < len(lines) and (field := _EXTENDED.match(lines[at])):
            fields[field[1]] = field[2]
            at += 1
        old, new = _git_names(lines[first], fields)
    hunks: list[Hunk] = []
    has_names = starts_file(lines, at)
    name_lines = lines[at : at + 2]
    if has_names:
        old, new = _name(lines[at]), _name(lines[at + 1])
        at += 2
    while (has_names or old) and (start := _next_hunk(lines, at)) is not None:
        hunk, at = read_hunk(lines, start, warnings)
        hunks.append(hunk)
    if has_names:
        # `diff -N` dates a missing file 1970, but so do reproducible images a real one.
        old = None if _EPOCH.search(name_lines[0]) and not any(h.old for h in hunks) else old
        new = None if _EPOCH.search(name_lines[1]) and not any(h.new for h in hunks) else new

    file = _with_fields(FileDiff(old, new, tuple(hunks)), fields, first + 1)
    if at < len(lines) and lines[at].startswith(("GIT binary patch", "Binary files ")):
        file, at = file._replace(unsupported="a git binary patch"), at + 1
        while at < len(lines) and _BINARY_DATA.fullmatch(lines[at]):
            at += 1
    elif not hunks and (has_names or not _says_enough(file, fields)):
        cause = f"line {first + 1}: the diff of {file.path or 'a file'} has no hunks"
        raise InputError(cause, "it may be cut off: get the patch again")
    if not file.path:
        hint = "correct its --- and +++ lines"
        raise InputError(f"line {first + 1}: the diff names no file", hint)
    return file._replace(verbatim="".join(lines[first:at])) if file.unsupported else file, at


def _says_enough(file: FileDiff, fields: dict[str, str]) -> bool:
    """Is a section without hunks complete: a pure rename, a mode change or an empty file?"""
    if file.blob_ids:
        return all(re.fullmatch("0+|e69de29.*", blob) for blob in file.blob_ids)
    return fields.get("similarity index", "100%") == "100%" and bool(fields)


def _next_hunk(lines: Sequence[str], at: int) -> int | None:
    while at < len(lines) and not lines[at].strip():
        at += 1
    return at if at < len(lines) and lines[at].startswith("@@") else None


def _name(line: str) -> str | None:
    text = line[4:].strip()
    quoted = re.match(QUOTED, text)
    name = unquote(quoted[0]) if quoted else _TIMESTAMP.sub("", text).replace("\\", "/").strip()
    return None if name in ("/dev/null", "a/dev/null", "b/dev/null") else name


def _git_names(line: str, fields: dict[str, str]) -> tuple[str | None, str | None]:
    """Split `diff --git OLD NEW`, where unquoted names may hold spaces."""
    text = line.removeprefix("diff --git ").strip()
    target = unquote(fields.get("rename to") or fields.get("copy to") or "")
    for space in re.finditer(" ", text[:8192]):
        old, new = unquote(text[: space.start()]), unquote(text[space.end() :])
        if target in (new, new.partition("/")[2]) if target else _same_file(old, new):
            return old, new
    return None, None


def _same_file(old: str, new: str) -> bool:
    return old == new or old.partition("/")[2] == new.partition("/")[2] != ""


def _with_fields(file: FileDiff, fields: dict[str, str], line: int) -> FileDiff:
    old, new = file.old_path, file.new_path
    if old and new and not fields.keys() & {"rename to", "copy to"}:
        file = file._replace(other_name=old if old != new else None)
        old = new = _one_name(old, new)
    only = file.hunks[0] if len(file.hunks) == 1 else None
    from_nothing = only and not fields and only.old_start == 0 and not only.old
    index = re.match(r"([0-9a-f]+)\.\.([0-9a-f]+) ?(\d*)", fields.get("index", ""))
    modes = [fields.get(f"{key} mode", "") for key in ("old", "deleted file", "new", "new file")]
    if not all(re.fullmatch("[0-7]{6}|", mode) for mode in modes):
        cause = f"line {line}: the diff has an unreadable file mode"
        raise InputError(cause, "get the patch again")
    old_mode, new_mode = modes[0] or modes[1], modes[2] or modes[3]
    kinds = (old_mode, new_mode, index[3] if index else "")
    return file._replace(
        old_path=None if "new file mode" in fields or (from_nothing and not new) else old,
        new_path=None if "deleted file mode" in fields else new,
        old_mode=int(old_mode, 8) & 0o777 if old_mode else None,
        new_mode=int(new_mode, 8) & 0o777 if new_mode else None,
        is_copy="copy to" in fields,
        blob_ids=(index[1], index[2]) if index else None,
        unsupported=next((_NOT_FILES[mode] for mode in kinds if mode in _NOT_FILES), ""),
    )


def _one_name(old: str, new: str) -> str:
    """Plain diff names two copies of one file, such as `x.py.orig` and `x.py`."""
    if old.rpartition("/")[2] == new.rpartition("/")[2]:
        return new
    return _BACKUP.sub("", new)
