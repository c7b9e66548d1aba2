"""Writing a patch in the form that quilt, `git apply` and `patch -p1` all take."""

from collections.abc import Iterator

from vpq.diff.compare import compare
from vpq.diff.model import FileDiff, Hunk, Patch
from vpq.diff.quoting import quote
from vpq.diff.readback import reads_back
from vpq.errors import Refusal
from vpq.source import Files
from vpq.text import encode, plain_mode


def render_patch(patch: Patch) -> bytes:
    return encode(patch.header + "".join(line for file in patch.files for line in _file(file)))


def diff_of(before: Files, after: Files, header: str = "") -> bytes:
    diffs = (compare(path, before[path], after[path]) for path in sorted(after))
    changed = tuple(diff for diff in diffs if diff.hunks or diff.old_mode != diff.new_mode)
    return render_patch(Patch(header, changed))


def _file(file: FileDiff) -> Iterator[str]:
    if file.verbatim:
        yield file.verbatim
        return
    old, new = file.old_path, file.new_path
    yield f"diff --git {quote(f'a/{old or new}')} {quote(f'b/{new or old}')}\n"
    if not old:
        yield f"new file mode {_mode(file.new_mode)}\n"
    elif not new:
        yield f"deleted file mode {_mode(file.old_mode)}\n"
    elif file.new_mode and file.old_mode != file.new_mode:
        yield f"old mode {_mode(file.old_mode)}\nnew mode {_mode(file.new_mode)}\n"
    if old and new and old != new:
        verb = "copy" if file.is_copy else "rename"
        yield f"{verb} from {quote(old)}\n{verb} to {quote(new)}\n"
    if not file.hunks:
        # GNU patch needs these ids to tell an empty file from no file.
        if not (old and new):
            yield "index e69de29..0000000\n" if old else "index 0000000..e69de29\n"
        return
    if file.blob_ids:
        yield f"index {'..'.join(file.blob_ids)}\n"
    text = f"--- {quote(f'a/{old}') if old else '/dev/null'}\n"
    text += f"+++ {quote(f'b/{new}') if new else '/dev/null'}\n"
    text += "".join(line for hunk in file.hunks for line in _hunk(hunk))
    if all(hunk.old_start is not None for hunk in file.hunks) and not reads_back(text, file.hunks):
        cause = f"the diff that vpq made of {file.path} does not read back, and was not written"
        raise Refusal(cause, "this is a bug in vpq: please report it")
    yield text


def _mode(mode: int | None) -> str:
    return f"100{plain_mode(mode or 0):o}"


def _hunk(hunk: Hunk) -> Iterator[str]:
    if hunk.old_start is None or hunk.new_start is None:
        ranges = ""
    else:
        ranges = f" -{_range(hunk.old_start, hunk.old)} +{_range(hunk.new_start, hunk.new)}"
    yield f"@@{ranges} @@ {hunk.heading}".rstrip() + "\n"
    for tag, text in hunk.lines:
        yield tag + text
        if not text.endswith("\n"):
            yield "\n\\ No newline at end of file\n"


def _range(start: int, lines: list[str]) -> str:
    return f"{start + 1}" if len(lines) == 1 else f"{start + bool(lines)},{len(lines)}"
