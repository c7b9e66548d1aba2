"""`prebuild`: the whole series or nothing, then a build whose version says so and is checked."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vpq.commands.push import plan_push, save_push
from vpq.errors import CommandFailed, InputError, Refusal, some
from vpq.package.model import Package
from vpq.process import run_command
from vpq.report.report import Report, changed_files
from vpq.settings import FitOptions, Listener, Settings
from vpq.ship import built, foresee
from vpq.ship.gate import check_fit_to_ship
from vpq.source import Files, Source
from vpq.store.store import open_store
from vpq.text import File, digest_of
from vpq.tree.files import read_file
from vpq.tree.identity import written_version
from vpq.tree.locate import locate
from vpq.versions import known_version, patched_version

_EDITABLE = re.compile(r"\binstall\b[^;&|]* (?:-[a-z]*e|--editable)\b|\bsetup\.py develop\b")
_SCM_VARIABLE = "SETUPTOOLS_SCM_PRETEND_VERSION"


class Prebuilt(NamedTuple):
    report: Report
    patched: Files
    # The variables for the build.
    environment: dict[str, str]


def prebuild(
    settings: Settings, fit: FitOptions, local: str | None, command: Sequence[str]
) -> Prebuilt:
    with open_store(settings, write=True) as store:
        stack, report = plan_push(store, store.series(), fit, is_shipped=True)
        check_fit_to_ship(stack, report, fit.checks)
        patched = {path: stack.top.read(path) for path in changed_files(report.patches)}
        environment: dict[str, str] = {}
        for native, sources in settings.package.native_builds_of(patched):
            foresee.check_compiles(native, sources, report.version, command)
            foresee.check_no_old_binary(native, sources, store.tree, stack)
            settings.listener.note(f"the series changes native code: {some(sources)}")
            environment |= dict.fromkeys(native.required_by, "1")
        if fit.checks and (dropped := foresee.unshipped_data(store.tree, stack)):
            cause = f"a wheel would lack {some(dropped)}, since package_data does not list it"
            hint = "have the patch add it to package_data in setup.py; --no-checks accepts it"
            # An editable install, or a tree that is used as it is, has every file.
            if command and not _EDITABLE.search(" ".join(command)):
                raise Refusal(cause, hint)
            settings.listener.warn(f"{cause}; {hint}")
        environment |= _pin(settings, store.tree, report, local) if command else {}
        save_push(store, stack, report)
    return Prebuilt(report, patched, environment)


def build(settings: Settings, prebuilt: Prebuilt, command: Sequence[str], checks: bool) -> None:
    package, tree = settings.package, Path(prebuilt.report.tree or ".")
    before = built.wheels_near(package, tree, command)
    if code := run_command(command, os.environ | prebuilt.environment):
        raise CommandFailed(code, f"{command[0]} failed with exit code {code}")
    if not checks:
        return
    if undone := [p for p, file in prebuilt.patched.items() if _is_undone(package, tree, p, file)]:
        settings.listener.warn(f"the command changed {some(undone)}, so the build may lack a patch")
    after = built.wheels_near(package, tree, command)
    wheels = [wheel for wheel, time in after.items() if before.get(wheel) != time]
    hint = "see what the build leaves out or reuses, such as an old build/ folder"
    for wheel in wheels:
        if missing := built.missing_from_wheel(wheel, package, prebuilt.patched):
            # Its name says that it has the series, so no later step may pick it up.
            rejected = wheel.rename(f"{wheel}.rejected")
            raise Refusal(
                f"the wheel lacks a part of the series; it is now {rejected}", hint, details=missing
            )
        settings.listener.note(f"checked {wheel}")
    if not wheels:
        _check_install(settings, prebuilt, hint)


def _is_undone(package: Package, tree: Path, path: str, patched: File | None) -> bool:
    """A wheel shows what became of Python, but not which sources were compiled."""
    return package.needs_build(path) and digest_of(read_file(tree / path)) != digest_of(patched)


def _check_install(settings: Settings, prebuilt: Prebuilt, hint: str) -> None:
    """A command such as `pip install .` leaves no wheel, but an install with the pinned version."""
    with suppress(InputError):
        tree = locate(Settings(python="python3", listener=Listener()))
        is_built = str(prebuilt.report.fingerprint) in (written_version(tree) or "")
        if tree.record and is_built and str(tree.root) != prebuilt.report.tree:
            if missing := list(
                built.missing_from(tree, list(tree.record.digests), prebuilt.patched)
            ):
                raise Refusal(
                    f"the install in {tree.root} lacks a part of the series", hint, details=missing
                )
            settings.listener.note(f"checked the install in {tree.root}")
            return
    settings.listener.warn("found no new wheel to check; run `vpq verify` on what was built")


def _pin(settings: Settings, tree: Source, report: Report, local: str | None) -> dict[str, str]:
    variable = tree.package.version_variable
    version = known_version(os.environ.get(variable) or report.version)
    pinned = patched_version(version, str(report.fingerprint), local)
    settings.listener.note(f"building as {pinned}")
    setup = tree.read("setup.py")
    # The older variable would also pin any dependency that is built, so it is set only if needed.
    is_older = setup is not None and variable.encode() not in setup.data
    return dict.fromkeys([variable, *[_SCM_VARIABLE] * is_older], pinned)
