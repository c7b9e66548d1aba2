"""The list of patches that a patched wheel carries in its metadata."""

import json
from typing import NamedTuple

from vpq.errors import Refusal
from vpq.report.outcome import Outcome, outcome_from
from vpq.tree.files import Tree, read_file

MANIFEST_FILE = "vpq.json"
_FORMAT = 1


class Manifest(NamedTuple):
    version: str
    fingerprint: str
    guards: tuple[str, ...]
    patches: tuple[Outcome, ...]
    # The digest of each file that the patches change. A deleted one has none.
    files: dict[str, str | None]


def dump_manifest(manifest: Manifest) -> bytes:
    patches = [patch._asdict() for patch in manifest.patches]
    fields = {"format": _FORMAT, **manifest._asdict(), "patches": patches}
    return json.dumps(fields, indent=1, sort_keys=True).encode() + b"\n"


def load_manifest(tree: Tree) -> Manifest | None:
    file = tree.dist_info and read_file(tree.dist_info / MANIFEST_FILE)
    if not file:
        return None
    try:
        fields = json.loads(file.data)
        if fields["format"] == _FORMAT:
            patches = tuple(map(outcome_from, fields["patches"]))
            guards, files = tuple(fields["guards"]), dict(fields["files"])
            return Manifest(fields["version"], fields["fingerprint"], guards, patches, files)
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise Refusal(
        f"{tree.dist_info}/{MANIFEST_FILE} is damaged, or needs a newer vpq",
        "upgrade vpq, or install the wheel again",
    )
