"""The list of patches that a patched wheel carries in its metadata."""

import json
from collections.abc import Iterable
from os.path import basename
from typing import NamedTuple

from vpq.errors import Refusal, some
from vpq.report import outcome as states
from vpq.report.outcome import Outcome, outcome_from
from vpq.source import Source
from vpq.text import digest_of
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

    def survey(self, tree: Source) -> list[Outcome]:
        """How each of the wheel's patches stands in its install."""
        edited = {path for path, known in self.files.items() if digest_of(tree.read(path)) != known}
        outcomes = []
        for patch in self.patches:
            if patch.state != states.CONFLICT and (own := sorted(edited.intersection(patch.files))):
                patch = patch._replace(state=states.MODIFIED, reason=f"edited since: {some(own)}")
            elif patch.state == states.APPLIED:
                patch = patch._replace(state=states.PRESENT, reason="it is built into the wheel")
            outcomes.append(patch)
        return outcomes

    def beyond(self, series: Iterable[Outcome]) -> tuple[Outcome, ...]:
        """The wheel's patches that a series lacks."""
        listed = {basename(patch.name) for patch in series if patch.state != states.DISABLED}
        others = (
            p for p in self.patches if p.state == states.APPLIED and basename(p.name) not in listed
        )
        reason = "it is built into the wheel, but is not in this series"
        return tuple(patch._replace(state=states.OUTDATED, reason=reason) for patch in others)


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
    cause = f"{tree.dist_info}/{MANIFEST_FILE} is damaged, or needs a newer vpq"
    raise Refusal(cause, "upgrade vpq, or install the wheel again")
