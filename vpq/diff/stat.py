"""The table of changed lines that quilt and git put above a diff."""

import re
from collections import Counter
from collections.abc import Sequence

from vpq.diff.model import ADDED, REMOVED, FileDiff
from vpq.errors import counted

_WIDEST_BAR = 40
_TABLE = re.compile(r"(?m)^(?:---\n)?(?: \S.* \| .*\n)+ \d+ files? changed.*\n(?: \w+ mode .*\n)*")


def with_diffstat(header: str, files: Sequence[FileDiff]) -> str:
    if _TABLE.search(header) or not files:
        return with_true_diffstat(header, files)
    return f"{header}---\n{_table(files)}\n"


def with_true_diffstat(header: str, files: Sequence[FileDiff]) -> str:
    """A header with no table stays as it is."""
    return _TABLE.sub(lambda _: f"---\n{_table(files)}", header, count=1)


def _table(files: Sequence[FileDiff]) -> str:
    rows = [(f.path, Counter(tag for hunk in f.hunks for tag, _ in hunk.lines)) for f in files]
    width = max((len(path) for path, _ in rows), default=0)
    most = max([_WIDEST_BAR, *(tags[ADDED] + tags[REMOVED] for _, tags in rows)])
    text = ""
    for path, tags in rows:
        bar = "".join(tag * -(-tags[tag] * _WIDEST_BAR // most) for tag in (ADDED, REMOVED))
        text += f" {path:<{width}} | {tags[ADDED] + tags[REMOVED]:>4} {bar}".rstrip() + "\n"
    total = sum((tags for _, tags in rows), Counter[str]())
    words = ((ADDED, "insertion"), (REMOVED, "deletion"))
    sums = "".join(f", {counted(total[tag], word)}({tag})" for tag, word in words if total[tag])
    return f"{text} {counted(len(rows), 'file')} changed{sums}\n"
