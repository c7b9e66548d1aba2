"""Recognising imports that a file has already, wherever and however it spells them."""

import re
from itertools import takewhile

from vpq.place.sought import Sought
from vpq.place.target import Target, key_of, uncommented
from vpq.syntax.outline import is_python

_IMPORT = re.compile(r"^(?:from +([\w.]+) +)?import +(\([^)]*\)|[\w., *]+?) *\r?$", re.MULTILINE)
_FIRST_DEFINITION = re.compile(r"class |def |async def |@")


def already_imported(target: Target, sought: Sought) -> bool:
    """Does the edit change only top-level imports, and are the file's as it wants them?"""
    removed, added = uncommented(sought.old.lines), uncommented(sought.new.lines)
    if not is_python(target.path) or _IMPORT.sub("", removed + added).strip():
        return False
    wanted, unwanted = _bindings(added), _bindings(removed) - _bindings(added)
    if wanted == _bindings(removed):
        return False  # It is about their order or their comments.
    lines = ["\n" if n in target.quoted else line for n, line in enumerate(target.lines)]
    # A name that now comes from another module, or inside a block, is still imported.
    others = {name for _, name in _bindings(uncommented(map(str.lstrip, lines))) - wanted}
    if any(name in others for _, name in unwanted):
        return False
    # An import below the code comes too late, and one that the patch moves will be removed.
    head = takewhile(lambda line: not _FIRST_DEFINITION.match(line), lines)
    leaving = sought.hints.changes.removed
    return wanted <= _bindings(uncommented(line for line in head if key_of(line) not in leaving))


def _bindings(code: str) -> set[tuple[str, str]]:
    return {
        (module, " ".join(name.split()))
        for module, listed in _IMPORT.findall(code)
        for name in listed.strip("()").split(",")
        if name.strip()
    }
