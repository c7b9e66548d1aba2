"""`.vpq/state.json`: what was pushed onto a tree, with all that it takes to undo it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from vpq.errors import Refusal
from vpq.report.outcome import outcome_from
from vpq.stack.delta import Change, Content, Replacement
from vpq.stack.stack import Entry
from vpq.text import decode, digest, encode
from vpq.tree.files import read_file
from vpq.tree.identity import Stamp
from vpq.tree.transaction import is_interrupted

FORMAT = 1
STATE_FOLDER = ".vpq"
STATE_FILE = f"{STATE_FOLDER}/state.json"
IGNORE_FILE = f"{STATE_FOLDER}/.gitignore"
ORIGINALS = f"{STATE_FOLDER}/originals"
ORIGINAL_RECORD = f"{ORIGINALS}/RECORD"
# The fields that a State and a Stack have in common.
STACK_FIELDS = ("entries", "originals", "version", "guards", "is_complete")


class State(NamedTuple):
    version: str | None = None
    stamp: Stamp = Stamp()
    entries: tuple[Entry, ...] = ()
    originals: Mapping[str, Content] = {}
    guards: tuple[str, ...] = ()
    # The digest of RECORD as it was before the first push.
    record: str | None = None
    # Folders that were empty before a patch put a file there, and so must outlive that file.
    empty_folders: tuple[str, ...] = ()
    # Nothing was left to push. This lets `verify` work where the series is not at hand.
    is_complete: bool = False
    # `capture` has started a script, and has not yet recorded or undone what it did.
    is_capturing: bool = False

    @property
    def is_needed(self) -> bool:
        return bool(self.entries) or self.is_capturing


def original_name(path: str) -> str:
    """Where a file's original is kept. The suffix hides it from linters and test runners."""
    return f"{ORIGINALS}/{digest(encode(path))[:12]}-{path.rpartition('/')[2][:60]}.orig"


def dump_state(state: State) -> bytes:
    body = {
        **state._asdict(),
        "stamp": state.stamp._asdict(),
        "entries": list(map(_entry_json, state.entries)),
    }
    text = json.dumps(body, separators=(",", ":")).encode()
    return b'{"format":%d,"sha256":"%b","state":%b}\n' % (FORMAT, digest(text).encode(), text)


def load_state(root: Path) -> State | None:
    if (file := read_file(root / STATE_FILE)) is None:
        if (root / ORIGINALS).exists() and not is_interrupted(root):
            raise damaged(root, STATE_FILE)
        return None
    try:
        fields = json.loads(file.data)
        if fields["format"] > FORMAT:
            cause = f"{root / STATE_FILE} has format {fields['format']}, which needs a newer vpq"
            raise Refusal(cause, "upgrade vpq")
        text = file.data.partition(b'"state":')[2].rstrip().removesuffix(b"}")
        if digest(text) != fields["sha256"]:
            raise damaged(root, STATE_FILE)
        return _state(fields["state"])
    except (ValueError, KeyError, TypeError):
        raise damaged(root, STATE_FILE) from None


def damaged(root: Path, path: str) -> Refusal:
    return Refusal(
        f"vpq's state is damaged: {root / path} is missing or not as vpq wrote it",
        f"delete {root / STATE_FOLDER}: the patches then count as `present`, and stay in until "
        "`vpq apply -R` or a reinstall takes them out",
    )


def _state(fields: dict[str, Any]) -> State:
    return State(**{key: fields[key] for key in State._fields})._replace(
        stamp=Stamp(**fields["stamp"]),
        entries=tuple(map(_entry, fields["entries"])),
        originals={path: Content(*content) for path, content in fields["originals"].items()},
        guards=tuple(fields["guards"]),
        empty_folders=tuple(fields["empty_folders"]),
    )


def _entry_json(entry: Entry) -> dict[str, object]:
    patch = {
        "outcome": entry.outcome._asdict(),
        "data": decode(entry.data),
        "options": entry.options,
    }
    return patch | {"changes": entry.changes, "seen": entry.seen}


def _entry(fields: dict[str, Any]) -> Entry:
    changes = {
        path: Change(Content(*after), tuple(Replacement(*each) for each in delta))
        for path, (after, delta) in fields["changes"].items()
    }
    outcome = outcome_from(fields["outcome"])
    return Entry(outcome, encode(fields["data"]), fields["options"], changes, fields["seen"])
