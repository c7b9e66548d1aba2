"""Reading one hunk: find where its body really ends, and mend it.

unidiff, git and GNU patch all trust the counts in the `@@` line, and so drop the last lines of
a hunk whose count is too small. Here the body decides, and the counts are evidence.
"""

import re
from collections.abc import Sequence

from vpq.diff.model import ADDED, CONTEXT, REMOVED, Hunk, Line, Shortfall
from vpq.errors import InputError

_NUMBERED = re.compile(r"@@ +-(\d{1,9})(?:,(\d{1,9}))? +\+(\d{1,9})(?:,(\d{1,9}))? *@@ ?(.*)")
_BARE = re.compile(r"@@(?:[^@]*@@)? ?(.*)")
_BROKEN_NUMBERS = re.compile(r"@@ +-[\d, +]*\s*")
_BLANK = ("\n", "\r\n")
_GET_IT_AGAIN = "get the patch again; if it is whole, correct the counts in its @@ line"


def cut_off(patch_line: int) -> InputError:
    cause = f"line {patch_line}: the hunk is shorter than its @@ line says, so it may be cut off"
    return InputError(cause, _GET_IT_AGAIN)


def starts_file(lines: Sequence[str], at: int) -> bool:
    pair = lines[at : at + 2]
    return len(pair) == 2 and pair[0].startswith("--- ") and pair[1].startswith("+++ ")


def read_hunk(lines: Sequence[str], at: int, warnings: list[str]) -> tuple[Hunk, int]:
    """Read the hunk whose `@@` line is `lines[at]`. Also return where it ends."""
    numbered = _NUMBERED.match(lines[at])
    if not numbered:
        if _BROKEN_NUMBERS.fullmatch(lines[at]):
            raise InputError(f"line {at + 1}: the @@ line is broken off", _GET_IT_AGAIN)
        end = _without_blank_tail(lines, at + 1, _body_end(lines, at + 1))
        warnings.append(f"line {at + 1}: the hunk has no line numbers; its context places it")
        heading = _BARE.match(lines[at])
        return Hunk(_parse_body(lines, at, end), heading=heading[1].strip() if heading else ""), end

    declared = (int(numbered[2] or 1), int(numbered[4] or 1))
    declared_end = _declared_end(lines, at + 1, declared)
    if declared_end is None:
        end = _without_blank_tail(lines, at + 1, _body_end(lines, at + 1))
    else:
        end = _with_overflow(lines, declared_end)
    hunk = Hunk(_parse_body(lines, at, end), heading=numbered[5].strip())
    found = _counts(lines[at + 1 : end])
    hunk = hunk._replace(
        old_start=max(int(numbered[1]) - bool(found[0]), 0),
        new_start=max(int(numbered[3]) - bool(found[1]), 0),
    )
    if found != declared:
        missing = (declared[0] - found[0], declared[1] - found[1])
        is_last = not any(line.strip() for line in lines[end : end + 10])
        hunk = hunk._replace(shortfall=_shortfall(hunk, at + 1, missing, is_last))
        warnings.append(
            f"line {at + 1}: the hunk has {found[0]} old and {found[1]} new lines, "
            f"not {declared[0]} and {declared[1]}; recounted"
        )
    return hunk, end


def _shortfall(hunk: Hunk, line: int, missing: tuple[int, int], is_last: bool) -> Shortfall | None:
    if max(missing) <= 0 or 0 < hunk.trailing >= hunk.leading:
        return None
    lost_context = missing[0] if missing[0] == missing[1] else 0
    if is_last and not hunk.trailing and not lost_context:
        raise cut_off(line)  # It stops amid its changes, and no target can vouch for those.
    return Shortfall(line, lost_context) if hunk.leading else None


def _counts(body: Sequence[str]) -> tuple[int, int]:
    tags = [line[0] for line in body]
    both = len(tags) - tags.count("\\")
    return both - tags.count(ADDED), both - tags.count(REMOVED)


def _is_body(line: str) -> bool:
    return line[0] in " +-\\\t" or line in _BLANK


def _declared_end(lines: Sequence[str], at: int, declared: tuple[int, int]) -> int | None:
    """Where the body ends if the counts are right, or None if they can't be."""
    old, new = declared
    while old > 0 or new > 0:
        if at == len(lines) or not _is_body(lines[at]):
            return None
        tag = lines[at][0]
        if tag == REMOVED and _is_next_section(lines, at, old, new):
            return None
        old -= tag not in "+\\"
        new -= tag not in "-\\"
        at += 1
    if old or new:
        return None
    return at + (at < len(lines) and lines[at].startswith("\\"))


def _is_next_section(lines: Sequence[str], at: int, old: int, new: int) -> bool:
    """Tell a file header or a mail's signature from removed lines that look like one."""
    following = lines[at + 1] if at + 1 < len(lines) else ""
    if lines[at].rstrip() == "--":
        return following[:1].isdigit()
    if not starts_file(lines, at) or not "".join(lines[at + 2 : at + 3]).startswith("@@"):
        return False
    return (old, new) != (1, 1) or "/" in following


def _body_end(lines: Sequence[str], at: int) -> int:
    while at < len(lines) and _is_body(lines[at]) and not starts_file(lines, at):
        is_rule = lines[at].rstrip() in ("--", "---")
        if is_rule and not (at + 1 < len(lines) and lines[at + 1][0] in " +-@"):
            break
        at += 1
    return at


def _without_blank_tail(lines: Sequence[str], start: int, end: int) -> int:
    while end > start and lines[end - 1] in _BLANK:
        end -= 1
    return end


def _with_overflow(lines: Sequence[str], end: int) -> int:
    """Extend a body that met its counts over the diff lines that still follow it."""
    further = _without_blank_tail(lines, end, _body_end(lines, end))
    tags = {line[0] for line in lines[end:further] if line.strip()}
    if not tags or lines[end] not in _BLANK:
        return further if tags else end
    if not tags & {ADDED, REMOVED}:
        return end
    if CONTEXT not in tags:
        raise InputError(
            f"line {end + 2}: this could be more of the hunk above, or a note after it",
            "correct the counts in the hunk's @@ line, or move the note above the diff",
        )
    return further


def _parse_body(lines: Sequence[str], at: int, end: int) -> tuple[Line, ...]:
    result: list[Line] = []
    for line in lines[at + 1 : end]:
        if line[0] != "\\":  # Editors strip the space from a blank line of context.
            result.append((line[0], line[1:]) if line[0] in " +-" else (CONTEXT, line))
        elif result:
            result[-1] = (result[-1][0], result[-1][1].removesuffix("\n"))
    if all(tag == CONTEXT for tag, _ in result):
        raise InputError(f"line {at + 1}: the hunk changes nothing", _GET_IT_AGAIN)
    hunk = Hunk(tuple(result))
    inner = hunk.old[:-1] + hunk.new[:-1]
    if not all(text.endswith("\n") for text in inner) or not all(text for _, text in result):
        raise InputError(f"line {at + 1}: a 'No newline' mark is out of place", _GET_IT_AGAIN)
    return hunk.lines
