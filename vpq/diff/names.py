"""The file names in a diff's headers, and how people name the copies that they compare."""

import re

from vpq.diff.quoting import QUOTED, unquote

_TIMESTAMP = re.compile(r" +(?:\d{4}-\d\d-\d\d|\w{3} \w{3} +\d+) \d\d:\d\d.*")
# What tools put after a name's tab: a date, a revision in brackets, or nothing.
_AFTER_TAB = re.compile(r"\s*(?:$|\(|\d+[-/:. ]\d|\d+$|\w{3},? +\w+ +\w+)")
_BACKUP = re.compile(r"(?:[._-](?:orig|original|bak|old|new|patched|modified|fixed)|~)$")


def name_in(line: str) -> str | None:
    """The name on a `---` or `+++` line. Raises ValueError if it can't be told where that ends."""
    text = line[4:].strip()
    if quoted := re.match(QUOTED, text):
        name = unquote(quoted[0])
    else:
        name, _, rest = text.partition("\t")
        name = _TIMESTAMP.sub("", name).replace("\\", "/").strip()
        is_note = "." in name.rpartition("/")[2] and not re.search(r"[./]", rest)
        if not (_AFTER_TAB.match(rest) or is_note or name == "/dev/null"):
            raise ValueError(text)
    return None if name in ("/dev/null", "a/dev/null", "b/dev/null") else name


def git_names(line: str, target: str) -> tuple[str, str] | None:
    """Split `diff --git OLD NEW`, where names may hold spaces. `target` is a rename's new name."""
    text = line.removeprefix("diff --git ").strip()
    spaces = re.finditer(" ", text[:8192])
    pairs = [(unquote(text[: space.start()]), unquote(text[space.end() :])) for space in spaces]
    for old, new in pairs:
        if target in (new, _unlabelled(new)) if target else _unlabelled(old) == _unlabelled(new):
            return old, new
    return pairs[0] if len(pairs) == 1 else None


def is_same_file(one: str, other: str) -> bool:
    """Leading folders aside: people edit those in some of a diff's headers and not in others."""
    shorter, longer = sorted((f"/{_unlabelled(one)}", f"/{_unlabelled(other)}"), key=len)
    return longer.endswith(shorter)


def without_backup_suffix(name: str) -> str:
    return _BACKUP.sub("", name)


def is_copy_of(name: str, *originals: str) -> bool:
    """Is the name one of the others with a word added, as `envs_new.py` and `envs.py.mod` are?"""
    words, *others = (re.split(r"[-_. ~]", each.rpartition("/")[2]) for each in (name, *originals))
    return any(words[:n] + words[n + 1 :] in others for n in range(len(words)))


def _unlabelled(name: str) -> str:
    return name.partition("/")[2] or name
