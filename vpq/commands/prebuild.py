"""`prebuild`: the whole series or nothing, and a version for the build that says so."""

import os
from typing import NamedTuple

from vpq.commands.push import plan_push, save_push
from vpq.errors import Refusal, some
from vpq.package.model import Package
from vpq.report.report import Report, changed_files
from vpq.settings import FitOptions, Settings
from vpq.ship.gate import check_fit_to_ship
from vpq.source import Source
from vpq.store.store import open_store
from vpq.versions import known_version, patched_version

_SCM_VARIABLE = "SETUPTOOLS_SCM_PRETEND_VERSION"


class Prebuilt(NamedTuple):
    report: Report
    # What pins the version of a build.
    environment: dict[str, str]


def prebuild(settings: Settings, fit: FitOptions, local: str | None, will_build: bool) -> Prebuilt:
    with open_store(settings, write=True) as store:
        stack, report = plan_push(store, store.series(), fit)
        check_fit_to_ship(stack, report, fit.checks)
        if native := [
            path for path in changed_files(report.patches) if settings.package.is_native(path)
        ]:
            _check_compiles(settings.package, native)
            settings.listener.note(f"the series changes native code: {some(native)}")
        environment = _pin(settings, store.tree, report, local) if will_build else {}
        save_push(store, stack)
    return Prebuilt(report, environment)


def _check_compiles(package: Package, native: list[str]) -> None:
    for name, skipped in package.precompiled_variables:
        is_set = os.environ.get(name, "").strip().lower() not in ("", "0", "false")
        if is_set and any(path.startswith(skipped) for path in native):
            cause = f"the series changes native code ({some(native)}), which {name} would leave out"
            raise Refusal(cause, f"unset {name}, so that the build compiles it")


def _pin(settings: Settings, tree: Source, report: Report, local: str | None) -> dict[str, str]:
    variable = tree.package.version_variable
    version = known_version(os.environ.get(variable) or report.version)
    pinned = patched_version(version, str(report.fingerprint), local)
    settings.listener.note(f"building as {pinned}")
    setup = tree.read("setup.py")
    # The older variable would also pin any dependency that is built, so it is set only if needed.
    is_older = setup is not None and variable.encode() not in setup.data
    return dict.fromkeys([variable, *[_SCM_VARIABLE] * is_older], pinned)
