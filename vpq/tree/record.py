"""An install's RECORD: the list by which pip and uv uninstall it."""

import os
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from vpq.errors import Refusal
from vpq.package.model import Package
from vpq.text import File, decode, digest, encode, split_lines


class Record:
    def __init__(self, data: bytes) -> None:
        self.data = data

    @cached_property
    def digests(self) -> dict[str, str | None]:
        """Each listed path with its SHA-256 in hex, where the row has one."""
        return {path: _from_field(field) for path, field in map(_split, self._rows) if path}

    def updated(self, changes: Mapping[str, File | None]) -> "Record":
        """Every other row keeps its bytes and its place."""
        end = "\r\n" if b"\r\n" in self.data else "\n"
        pending = dict(changes)
        rows = []
        for row in self._rows:
            path = _split(row)[0]
            if path not in changes:
                rows.append(row)
            elif file := pending.pop(path, None):
                rows.append(_row(path, file.data) + end)
        added = [_row(path, file.data) + end for path, file in sorted(pending.items()) if file]
        if added and rows and not rows[-1].endswith("\n"):
            rows[-1] += end
        return Record(encode("".join(rows + added)))

    @cached_property
    def _rows(self) -> list[str]:
        return split_lines(decode(self.data))


def find_dist_info(root: Path, package: Package) -> Path | None:
    """The metadata that installed the package beside it. An editable install has none there."""
    stem = package.distribution.replace("-", "[-_.]")
    pattern = rf"(?i){stem}(_\w+)?-[^-]+\.dist-info"
    names = [name for name in os.listdir(root) if re.fullmatch(pattern, name)]
    official = [name for name in names if re.match(rf"(?i){stem}-", name)]
    if len(official) != 1:
        # Forks install the same package under another name, and plug-ins another package.
        official = [name for name in official or names if _lists(root / name / "RECORD", package)]
    if len(official) > 1:
        cause = f"{root} has the metadata of several installs: {', '.join(sorted(official))}"
        raise Refusal(cause, f"uninstall {package.title} until none is left, then install it again")
    return root / official[0] if official else None


def _lists(record: Path, package: Package) -> bool:
    row = encode(f"\n{package.folder}__init__.py,")
    return record.is_file() and row in b"\n" + record.read_bytes()


def _split(row: str) -> tuple[str, str]:
    """A row's path and hash. Only the path can hold a comma, and is then quoted."""
    path, field, *_ = *row.rsplit(",", 2), ""
    return path[1:-1].replace('""', '"') if path.startswith('"') else path, field


def _row(path: str, data: bytes) -> str:
    field = urlsafe_b64encode(bytes.fromhex(digest(data))).rstrip(b"=").decode()
    name = '"{}"'.format(path.replace('"', '""')) if re.search('[",]', path) else path
    return f"{name},sha256={field},{len(data)}"


def _from_field(field: str) -> str | None:
    if not re.fullmatch(r"sha256=[A-Za-z0-9_-]{43}=?", field):
        return None
    return urlsafe_b64decode(field[7:50] + "=").hex()
