"""`prebuild`: the whole series or nothing, and a version for the build that says so."""

import os
from typing import NamedTuple

from vpq.errors import Refusal, some
from vpq.package.model import Package
from vpq.report.report import Report, changed_files
from vpq.settings import Settings
from vpq.ship.whole import plan_whole_series
from vpq.stack.push import PushOptions, commit_push
from vpq.stack.workspace import Workspace, open_workspace
from vpq.versions import known_version, patched_version

_SCM_VARIABLE = "SETUPTOOLS_SCM_PRETEND_VERSION"


class Prebuilt(NamedTuple):
    report: Report
    # What pins the version of a build.
    environment: dict[str, str]


def prebuild(
    settings: Settings, options: PushOptions, local: str | None, will_build: bool
) -> Prebuilt:
    with open_workspace(settings, write=True) as workspace:
        report = plan_whole_series(workspace, workspace.series(), options)
        if native := [
            path for path in changed_files(report.patches) if settings.package.is_native(path)
        ]:
            _check_compiles(settings.package, native)
            settings.listener.note(f"the series changes native code: {some(native)}")
        environment = _pin(workspace, report, local) if will_build else {}
        commit_push(workspace, None)
    return Prebuilt(report, environment)


def _check_compiles(package: Package, native: list[str]) -> None:
    for name, skipped in package.precompiled_variables:
        is_set = os.environ.get(name, "").strip().lower() not in ("", "0", "false")
        if is_set and any(path.startswith(skipped) for path in native):
            raise Refusal(
                f"the series changes native code ({some(native)}), which {name} would leave out",
                f"unset {name}, so that the build compiles it",
            )


def _pin(workspace: Workspace, report: Report, local: str | None) -> dict[str, str]:
    variable = workspace.tree.package.version_variable
    version = known_version(os.environ.get(variable) or report.version)
    pinned = patched_version(version, str(report.fingerprint), local)
    workspace.listener.note(f"building as {pinned}")
    setup = workspace.tree.read("setup.py")
    # The older variable would also pin any dependency that is built, so it is set only if needed.
    is_older = setup is not None and variable.encode() not in setup.data
    return dict.fromkeys([variable, *[_SCM_VARIABLE] * is_older], pinned)
