"""The Python API. It prints nothing, and raises a VpqError where a command would exit non-zero."""

import os
from collections.abc import Iterable

from vpq.commands import apply as applying
from vpq.commands import pop as popping
from vpq.commands import push as pushing
from vpq.commands import status as surveying
from vpq.commands import verify as verifying
from vpq.report.report import Report
from vpq.series.patchfile import read_patch_bytes
from vpq.settings import FitOptions, ReadOptions, Settings


def status(settings: Settings) -> Report:
    """The state of every patch."""
    return surveying.status(settings.with_defaults())


def verify(settings: Settings, *, expect: str | None = None) -> Report:
    """Raise a Failure unless the tree is fully patched, and has the fingerprint `expect`."""
    return verifying.verify(settings.with_defaults(), expect)


def push(
    settings: Settings, *, dry_run: bool = False, strict: bool = False, base: str | None = None
) -> Report:
    """As `vpq push -a`. A conflict raises a Failure."""
    return pushing.push(settings.with_defaults(), None, FitOptions(strict, base=base), dry_run)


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
    fit = FitOptions(strict, base=base)
    return applying.apply(settings.with_defaults(), given, ReadOptions(reverse), fit, dry_run)
