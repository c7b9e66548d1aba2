import pytest

from tests.support.memory import MemorySource
from vpq.diff.compare import compare
from vpq.diff.model import FileDiff, Patch
from vpq.merge.transplant import transplant
from vpq.source import Overlay
from vpq.text import File

OLD, NEW = "vllm/old.py", "vllm/new.py"
TEXT = File(b"a = 1\n")
CREATE, DELETE = compare(NEW, None, TEXT), compare(OLD, TEXT, None)
RENAME = FileDiff(OLD, NEW)


@pytest.mark.parametrize(
    ("diff", "changes"),
    [
        (CREATE, {NEW: TEXT}),
        (CREATE._replace(old_path=NEW), {NEW: TEXT}),
        (DELETE, {OLD: None}),
        (RENAME, {OLD: None, NEW: TEXT}),
        (RENAME._replace(is_copy=True), {NEW: TEXT}),
        (FileDiff(OLD, OLD, (), 0o644, 0o755), {OLD: File(TEXT.data, 0o755)}),
    ],
    ids=["create", "diff -N", "delete", "rename", "copy", "mode"],
)
def test_applies_once(diff, changes):
    patch, source = Patch("", (diff,)), MemorySource({OLD: TEXT.data})
    assert transplant(patch, None, source).changes == changes
    again = transplant(patch, None, Overlay(source, changes))
    assert (again.is_present, again.changes) == (True, {})


@pytest.mark.parametrize(
    ("diff", "reason"),
    [
        (CREATE, "the file exists, with other content"),
        (CREATE._replace(old_path=NEW), "the file exists, with other content"),
        (DELETE, "the file to delete has other content"),
        (RENAME, f"it exists already, beside {OLD}"),
    ],
    ids=["create", "diff -N", "delete", "rename"],
)
def test_other_content_is_a_conflict(diff, reason):
    source = MemorySource({OLD: "b = 2\n", NEW: "c = 3\n"})
    [failed] = transplant(Patch("", (diff,)), None, source).conflicts
    assert tuple(map(str, failed.reasons)) == (reason,)
