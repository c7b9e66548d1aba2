"""Reading and running the example merges. tests/merge/examples/README.md has the format."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vpq.diff.compare import compare
from vpq.diff.model import FileDiff, Patch
from vpq.diff.parse import parse_patch
from vpq.errors import VpqError
from vpq.merge.marks import has_marks
from vpq.merge.result import HunkResult, Status
from vpq.merge.transplant import transplant
from vpq.package.vllm import VLLM
from vpq.source import Overlay, Source
from vpq.syntax.outline import Outline
from vpq.text import File, blob_id, encode

FOLDER = Path(__file__).parents[2] / "tests" / "merge" / "examples"
MODES = ("git", "vpq", "base")

# The versions that have a line with these marks: base, patched, upstream and result.
_VERSIONS = {
    "  ": "bpur",
    "+ ": "pr",
    "- ": "bu",
    " +": "ur",
    " -": "bp",
    "++": "pur",
    "--": "b",
    "+-": "p",
    "-+": "u",
    "==": "r",
}
_ESCAPES = {"<CR>": "\r", "<TAB>": "\t", "<E9>": "\udce9", "<NO-EOL>\n": ""}
_STEP = " " * 4


class Tree(Source):
    def __init__(self, files: dict[str, File]) -> None:
        super().__init__(VLLM)
        self.files = files

    def read(self, path: str) -> File | None:
        return self.files.get(path)

    def paths(self) -> list[str]:
        return list(self.files)

    def covers(self, path: str) -> bool:
        return True


class Example(NamedTuple):
    name: str
    patch: Patch
    base: Tree | None
    upstream: Tree
    strict: bool
    # A second run finds the change present.
    is_repeatable: bool
    verdict: str
    # Unless the verdict is a refusal, this is the tree afterwards.
    result: Tree

    @property
    def is_refusal(self) -> bool:
        return re.search(r"(?:^|\| )(?:conflict|error)", self.verdict) is not None

    def run(self) -> tuple[str, dict[str, File] | None]:
        """What vpq says of each hunk, and the files that it leaves if it does not refuse."""
        try:
            merge = transplant(self.patch, self.base, self.upstream, self.strict)
        except VpqError as error:
            return f"error: {error}", None
        verdict = " | ".join(map(self._verdict_on, merge.hunks))
        marked = [path for path, file in merge.changes.items() if has_marks(file)]
        if set(marked) != {hunk.path for hunk in merge.conflicts}:
            verdict += f" | marks in {', '.join(marked) or 'no file'}"
        if merge.status is Status.CONFLICT:
            return verdict, None
        after = Overlay(self.upstream, dict(merge.changes))
        return verdict, {path: file for path in after.paths() if (file := after.read(path))}

    def passes(self) -> bool:
        return self.run() == (self.verdict, None if self.is_refusal else self.result.files)

    def _verdict_on(self, hunk: HunkResult) -> str:
        words = [hunk.status.value]
        if hunk.path != self.patch.files[0].path:
            words.append(f"in {hunk.path}")
        if hunk.offset and not hunk.is_conflict:
            words.append(f"at {hunk.offset:+d}")
        if hunk.reasons:
            words.append(f"({'; '.join(map(str, hunk.reasons))})")
        return " ".join(words)


def read_examples() -> list[Example]:
    return [
        example
        for file in sorted(FOLDER.glob("*/*.txt"))
        for example in parse_examples(f"{file.parent.name}/{file.stem}", file.read_text("utf-8"))
    ]


def parse_examples(name: str, text: str) -> Iterator[Example]:
    """One example for each mode that the text gives a verdict for."""
    head, *rest = re.split(r"^=== (.+)\n", text, flags=re.MULTILINE)
    sections = list(zip(rest[::2], rest[1::2], strict=True))
    literal = dict(sections).get("patch")
    base, patched, upstream, result = _trees([each for each in sections if each[0] != "patch"])
    fields = {
        key: value
        for line in head.partition("\n\n")[2].strip().splitlines()
        for keys, value in [line.split(": ", 1)]
        for key in keys.split(", ")
    }
    if unknown := fields.keys() - {*MODES, "context", "index", "repeatable", "strict"}:
        raise ValueError(f"{name} has unknown fields: {unknown}")
    for mode in filter(fields.__contains__, MODES):
        if literal:
            patch = parse_patch(encode(_unescaped(literal)), name)
        else:
            patch = Patch("", tuple(_diffs(base, patched, mode, fields)))
        known = base if mode == "base" else None
        options = (fields.get("strict") == "yes", fields.get("repeatable") != "no")
        yield Example(f"{name}:{mode}", patch, known, upstream, *options, fields[mode], result)


def _trees(sections: list[tuple[str, str]]) -> list[Tree]:
    texts: dict[str, dict[str, str]] = {version: {} for version in "bpur"}
    for title, listing in sections:
        path, _, moved_to = title.partition(" -> ")
        for version, line in _lines(listing):
            for each in moved_to.split(", ") if moved_to and version in "ur" else [path]:
                texts[version][each] = texts[version].get(each, "") + line
    return [
        Tree({path: File(encode(_unescaped(text))) for path, text in files.items()})
        for files in texts.values()
    ]


def _lines(listing: str) -> Iterator[tuple[str, str]]:
    """Each line of a listing, once for each version that has it."""
    for row in listing.splitlines():
        marks, text = row[:2].ljust(2), row[3:] + "\n"
        if repeat := re.fullmatch(r"(.*) <x(\d+)>\n", text):
            text = "".join(f"{repeat[1]}\n".replace("<N>", str(n)) for n in range(int(repeat[2])))
        shifted = {">": _STEP + text, "<": text.removeprefix(_STEP)}.get(marks[1], text)
        for version in _VERSIONS[re.sub("[<>]", " ", marks)]:
            yield version, shifted if version in "ur" else text


def _unescaped(text: str) -> str:
    for escape, meaning in _ESCAPES.items():
        text = text.replace(escape, meaning)
    return text


def _diffs(base: Tree, patched: Tree, mode: str, fields: dict[str, str]) -> Iterator[FileDiff]:
    for path in base.files | patched.files:
        old, new = base.read(path), patched.read(path)
        if old == new:
            continue
        diff = compare(path, old, new, int(fields.get("context", 3)))
        if old and mode != "vpq":
            heading = Outline(path, old.lines).git_heading
            hunks = (hunk._replace(heading=heading(hunk.old_start or 0)) for hunk in diff.hunks)
            diff = diff._replace(hunks=tuple(hunks))
        if old and new and "index" in fields:
            diff = diff._replace(blob_ids=(blob_id(old.data)[:9], blob_id(new.data)[:9]))
        yield diff
