"""Turning a stack in memory into one transaction: files, RECORD and state together."""

import os
from collections.abc import Iterable, Iterator

from vpq.stack.stack import Files, Stack
from vpq.text import File, digest
from vpq.tree.files import Tree, read_file
from vpq.tree.identity import stamp_of
from vpq.tree.record import Record
from vpq.tree.snapshot import SNAPSHOT_FILE
from vpq.tree.state import (
    ORIGINAL_RECORD,
    ORIGINALS,
    STATE_FILE,
    STATE_FOLDER,
    State,
    damaged,
    dump_state,
    original_name,
)
from vpq.tree.transaction import Transaction

_IGNORE_FILE = f"{STATE_FOLDER}/.gitignore"


def transaction_for(stack: Stack, unheld: Files | None = None) -> Transaction:
    """`unheld` are changes that no patch on the stack accounts for, and `pop` won't undo."""
    tree, recorded = stack.tree, stack.recorded
    transaction = Transaction(tree.root)
    changes = {**stack.files.differences(), **(unheld or {})}
    state = stack.state._replace(entries=tuple(stack.entries), originals=stack.originals)
    is_kept = bool(stack.entries) or state.is_capturing
    had_snapshot = bool(recorded) and (tree.root / SNAPSHOT_FILE).exists()
    is_same = state == recorded if is_kept else recorded is None
    if (
        is_same
        and not changes
        and not stack.unsaved_snapshot
        and had_snapshot == stack.has_snapshot
    ):
        return transaction

    empty_folders = sorted({*state.empty_folders, *_empty_folders(tree, changes)})
    state = state._replace(stamp=stamp_of(tree), empty_folders=tuple(empty_folders))
    for path, file in changes.items():
        transaction.put(path, file, owner_from=f"{tree.root}/{original_name(path)}")
        if file is None:
            transaction.prune(set(_folders_of(path)).difference(empty_folders))
    state = _put_record(transaction, stack, state, unheld or {}, is_kept)
    _put_originals(transaction, stack)
    if stack.unsaved_snapshot or (had_snapshot and not (stack.has_snapshot and is_kept)):
        transaction.put(
            SNAPSHOT_FILE, File(stack.unsaved_snapshot) if stack.unsaved_snapshot else None
        )
    if is_kept != bool(recorded):
        transaction.put(_IGNORE_FILE, File(b"*\n") if is_kept else None)
    if is_kept or recorded:
        transaction.put(STATE_FILE, File(dump_state(state)) if is_kept else None)
        transaction.prune([ORIGINALS, STATE_FOLDER])
    return transaction


def _put_record(
    transaction: Transaction, stack: Stack, state: State, unheld: Files, is_kept: bool
) -> State:
    """RECORD is always its first form plus the held files, so the last pop restores its bytes."""
    tree = stack.tree
    saved = read_file(tree.root / ORIGINAL_RECORD)
    if tree.record is None or tree.dist_info is None:
        if saved:
            transaction.put(ORIGINAL_RECORD, None)
        return state._replace(record=None)
    first = tree.record
    if state.record and stack.recorded and stack.recorded.stamp.record != digest(first.data):
        # Another tool has edited it, and its rows have to stay.
        first = first.updated(Stack(tree).files_at(0, stack.recorded.originals))
    elif state.record:
        if saved is None or digest(saved.data) != state.record:
            raise damaged(tree.root, ORIGINAL_RECORD)
        first = Record(saved.data)
    # While a patch is open for editing, the next refresh or pop takes such changes over.
    first = first if stack.has_snapshot else first.updated(unheld)
    held = {path: stack.files.read(path) for path in stack.altered()}
    live = first.updated({**held, **unheld})
    path = tree.dist_info / "RECORD"
    if live.data != tree.record.data:
        transaction.put(path, File(live.data, path.stat().st_mode & 0o777))
    if (saved and saved.data) != (first.data if is_kept else None):
        transaction.put(ORIGINAL_RECORD, File(first.data) if is_kept else None)
    stamp = state.stamp._replace(record=digest(live.data))
    return state._replace(stamp=stamp, record=digest(first.data))


def _put_originals(transaction: Transaction, stack: Stack) -> None:
    before = stack.recorded.originals if stack.recorded else {}
    for path in sorted(before.keys() | stack.originals.keys()):
        if before.get(path) != stack.originals.get(path):
            file = stack.unsaved_originals[path] if path in stack.originals else None
            if file or (path in before and before[path].digest):
                transaction.put(original_name(path), file, owner_from=f"{stack.tree.root}/{path}")


def _folders_of(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _empty_folders(tree: Tree, paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if tree.read(path) is None:
            nearest = next((each for each in _folders_of(path) if tree.has_folder(each)), None)
            if nearest and not os.listdir(tree.root / nearest):
                yield nearest
