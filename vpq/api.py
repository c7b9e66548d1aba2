"""The Python API. It prints nothing, and raises a VpqError where a command would exit non-zero."""

import os
from collections.abc import Iterable

from vpq.report.report import Report
from vpq.series.patchfile import read_patch_bytes
from vpq.settings import Settings
from vpq.stack import apply as applying
from vpq.stack import pop as popping
from vpq.stack import push as pushing
from vpq.stack import status as surveying


def status(settings: Settings) -> Report:
    """The state of every patch."""
    return surveying.status(settings.with_defaults())


def verify(settings: Settings, *, expect: str | None = None) -> Report:
    """Raise a Failure unless the tree is fully patched, and has the fingerprint `expect`."""
    return surveying.verify(settings.with_defaults(), expect)


def push(
    settings: Settings, *, dry_run: bool = False, strict: bool = False, base: str | None = None
) -> Report:
    """As `vpq push -a`. A conflict raises a Failure."""
    return pushing.push(
        settings.with_defaults(), None, pushing.PushOptions(dry_run, strict, base=base)
    )


def pop(settings: Settings) -> Report:
    """As `vpq pop -a`."""
    return popping.pop(settings.with_defaults(), None)


def apply(
    settings: Settings,
    patches: Iterable[str | os.PathLike[str]],
    *,
    dry_run: bool = False,
    strict: bool = False,
    base: str | None = None,
    reverse: bool = False,
) -> Report:
    """As `vpq apply`. A conflict raises a Failure."""
    given = [(os.fspath(path), read_patch_bytes(os.fspath(path))) for path in patches]
    options = applying.ApplyOptions(dry_run, strict, base=base, reverse=reverse)
    return applying.apply(settings.with_defaults(), given, options)
