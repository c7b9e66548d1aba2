"""Reading one file's section of a diff: its names, git's extended header, and its hunks."""

import re
from collections.abc import Iterator, Sequence

from vpq.diff.hunks import read_hunk, starts_file
from vpq.diff.model import FileDiff, Hunk
from vpq.diff.names import git_names, is_same_file, name_in
from vpq.diff.quoting import unquote
from vpq.errors import InputError

_EXTENDED = re.compile(
    r"((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)"
    r"|index|(?:dis)?similarity index)(?: (.*?))?\s*$"
)
_DATE = re.compile(r"\s(?:\d{4}-\d\d-\d\d|\w{3} \w{3} +\d+) \d\d:\d\d")
_EPOCH = re.compile(r"\s(?:1970-01-01|1969-12-31|(?:Thu Jan +1|Wed Dec 31) \S+ 19(?:70|69))\s")
_BINARY_DATA = re.compile(r"(?:(?:literal|delta) \d+|[A-Za-z]\S{5,})?\n")
_NOT_FILES = {"120000": "a symbolic link", "160000": "a submodule"}
_KINDS = ("new file mode", "deleted file mode", "rename to", "copy to")
_PAIRS = (("rename from", "rename to"), ("copy from", "copy to"))


def read_section(lines: Sequence[str], at: int, warnings: list[str]) -> tuple[FileDiff, int]:
    """Read from a `diff --git` or `---` line. Paths keep their prefixes, such as `a/`."""
    first = at

    def error(cause: str, hint: str = "get the patch again") -> InputError:
        return InputError(f"line {first + 1}: {cause}", hint)

    fields: dict[str, str] = {}
    stated = None
    if lines[at].startswith("diff --git "):
        at += 1
        while at < len(lines) and (field := _EXTENDED.match(lines[at])):
            if fields.setdefault(field[1], value := unquote(field[2] or "")) != value:
                raise error(f"the diff has two different `{field[1]}` lines")
            at += 1
        stated = git_names(lines[first], fields.get("rename to") or fields.get("copy to") or "")
    if any(key.endswith("mode") and not re.fullmatch("[0-7]{6}", v) for key, v in fields.items()):
        raise error("the diff has an unreadable file mode")
    name_lines = lines[at : at + 2] if starts_file(lines, at) else []
    try:
        old, new = map(name_in, name_lines) if name_lines else stated or (None, None)
    except ValueError as name:
        raise error(
            f"can't tell where the name ends in {name}", "quote a name with a tab as git does"
        ) from None
    at += len(name_lines)
    hunks: list[Hunk] = []
    while (name_lines or old) and (start := _next_hunk(lines, at)) is not None:
        hunk, at = read_hunk(lines, start, warnings)
        hunks.append(hunk)
    file = _with_fields(_with_dates(FileDiff(old, new, tuple(hunks)), name_lines), fields)
    if contradiction := next(_contradictions(file, (old, new), stated, fields), None):
        raise error(
            f"the diff's headers disagree: {contradiction}", "correct the one that is wrong"
        )
    if at < len(lines) and lines[at].startswith(("GIT binary patch", "Binary files ")):
        file, at = file._replace(unsupported="a git binary patch"), at + 1
        while at < len(lines) and _BINARY_DATA.fullmatch(lines[at]):
            at += 1
    elif not hunks and (name_lines or not _says_enough(file, fields)):
        cause = f"the diff of {file.path or 'a file'} has no hunks"
        raise error(cause, "it may be cut off: get the patch again")
    if not file.path:
        raise error("the diff names no file", "correct its --- and +++ lines")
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


def _with_dates(file: FileDiff, name_lines: Sequence[str]) -> FileDiff:
    """`diff -N` dates a missing file 1970, but so do reproducible images a real one."""
    old, new = name_lines or ("", "")
    is_new = _EPOCH.search(old) and not any(hunk.old for hunk in file.hunks)
    is_gone = _EPOCH.search(new) and not any(hunk.new for hunk in file.hunks)
    return file._replace(
        old_path=None if is_new and len(file.hunks) == 1 else file.old_path,
        new_path=None if is_gone and len(file.hunks) == 1 else file.new_path,
        has_old_file=len(file.hunks) > 1 or bool(_DATE.search(old) and not is_new),
    )


def _with_fields(file: FileDiff, fields: dict[str, str]) -> FileDiff:
    old, new = file.old_path, file.new_path
    if old and new and old != new and not fields.keys() & {"rename to", "copy to"}:
        file, old = file._replace(other_name=old), new
    index = re.match(r"([0-9a-f]+)\.\.([0-9a-f]+) ?(\d*)", fields.get("index", ""))
    old_mode = fields.get("old mode") or fields.get("deleted file mode", "")
    new_mode = fields.get("new mode") or fields.get("new file mode", "")
    kinds = (old_mode, new_mode, index[3] if index else "")
    return file._replace(
        old_path=None if "new file mode" in fields else old,
        new_path=None if "deleted file mode" in fields else new,
        old_mode=int(old_mode, 8) & 0o777 if old_mode else None,
        new_mode=int(new_mode, 8) & 0o777 if new_mode else None,
        is_copy="copy to" in fields,
        blob_ids=(index[1], index[2]) if index else None,
        unsupported=next((_NOT_FILES[mode] for mode in kinds if mode in _NOT_FILES), ""),
    )


def _contradictions(
    file: FileDiff,
    names: tuple[str | None, str | None],
    stated: tuple[str, str] | None,
    fields: dict[str, str],
) -> Iterator[str]:
    if len(kinds := [kind for kind in _KINDS if kind in fields]) > 1:
        yield f"it has both `{kinds[0]}` and `{kinds[1]}`"
    for pair in (*_PAIRS, ("old mode", "new mode")):
        if pair[0] in fields and pair[1] not in fields:
            yield f"it has `{pair[0]}` without `{pair[1]}`"
    for side, name in enumerate(names):
        moved = [f"a/{fields[pair[side]]}" for pair in _PAIRS if pair[side] in fields]
        for other in (*moved, *([stated[side]] if stated else ())):
            if name is None and moved:
                yield f"it moves {other[2:]}, but also names /dev/null"
            elif name and not is_same_file(name, other):
                yield f"it names both {other} and {name}"
    if not file.old_path and any(hunk.old for hunk in file.hunks):
        yield f"it creates {file.path}, but expects lines in it"
    if not file.new_path and any(hunk.new for hunk in file.hunks):
        yield f"it deletes {file.path}, but leaves lines in it"
