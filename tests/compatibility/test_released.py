"""All that a released commit offered still holds. Its recordings are never to be changed."""

import json
import re
from pathlib import Path

import pytest

from tests.compatibility.interface import interface

RELEASES = sorted(Path(__file__).with_name("released").glob("*.json"))
# Wrong results of a release. A patch to files that a wheel lacks counted as a conflict, and one
# that does not fit its own base as blocked by another.
CORRECTED = r"/session/\d+: matrix [^/]*/json/patches/(?:7/|8/cells/[\d.]+/state: 'blocked')"


def broken(then, now, where=""):
    """Keys may be added, and an option may come to be repeatable. Nothing else may differ."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from broken(value, now.get(key, "(gone)"), f"{where}/{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from broken(*pair, f"{where}/{index}")
    elif then != now and not (where.endswith("/multiple") and now is True):
        yield f"{where}: {then!r} is now {now!r}"


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_commands_options_json_fingerprints_and_python_api(release, tmp_path):
    found = broken(json.loads(release.read_text()), interface(tmp_path))
    assert [each for each in found if not re.match(CORRECTED, each)] == []
