"""`wheel`: an official wheel with the series applied, and nothing compiled again."""

import os
import re
import zipfile
from pathlib import Path
from typing import NamedTuple

from vpq.errors import InputError, Refusal
from vpq.report.report import Report, changed_files, fingerprint
from vpq.series.choose import choose_series
from vpq.settings import Settings
from vpq.ship.repack import repack
from vpq.ship.whole import check_whole_series
from vpq.source import Overlay
from vpq.stack.push import PushOptions
from vpq.stack.survey import in_series_order
from vpq.stack.trial import Trial, base_for, rules_for
from vpq.stack.workspace import active_guards
from vpq.text import File, decode, digest_of, encode
from vpq.tree.manifest import MANIFEST_FILE, Manifest, dump_manifest
from vpq.tree.record import Record
from vpq.upstream.index import Index
from vpq.upstream.members import readable
from vpq.upstream.wheel import ZipSource
from vpq.versions import is_version, normalized, patched_version, public


class Built(NamedTuple):
    report: Report
    path: Path


def build_wheel(
    settings: Settings, given: str, folder: str, options: PushOptions, local: str | None
) -> Built:
    original = _original(settings, given)
    with readable(original), zipfile.ZipFile(original) as archive:
        project, version, tags = _name_parts(original, archive, settings.package.folder)
        result = Overlay(ZipSource(archive, settings.package))
        report = _patch(settings, normalized(settings.vllm_version or version), result, options)
        new_version = patched_version(version, str(report.fingerprint), local)
        old_stem, new_stem = f"{project}-{version}", f"{project}-{new_version}"
        changes = dict(result.changes)
        if file := result.read(settings.package.version_file):
            changes[settings.package.version_file] = file._replace(
                data=_with_version(file.data, new_version)
            )
        digests = {
            path: digest_of(Overlay(result, changes).read(path))
            for path in changed_files(report.patches)
        }
        manifest = Manifest(
            public(version),
            str(report.fingerprint),
            active_guards(settings),
            report.patches,
            digests,
        )
        changes |= _metadata(archive, old_stem, new_stem, manifest, changes)
        path = Path(os.path.abspath(folder), f"{new_stem}-{tags}")
        repack(archive, path, (f"{old_stem}.", f"{new_stem}."), changes, settings.listener)
    return Built(report, path)


def _original(settings: Settings, given: str) -> Path:
    if given == "latest" or is_version(given):
        index = Index(settings)
        if wheel := index.release(given).wheel:
            return index.download(wheel)
        raise InputError(f"vLLM {given} has no wheel", "build one with `vpq prebuild`")
    if not os.path.isfile(given):
        raise InputError(f"{given} is neither a version nor a wheel file", "write it like 0.18.1")
    return Path(given)


def _name_parts(path: Path, archive: zipfile.ZipFile, folder: str) -> tuple[str, str, str]:
    """The project and version as the metadata spells them, and the rest of the file's name."""
    names = set(archive.namelist())
    found = filter(None, (re.fullmatch(r"([^/-]+)-([^/-]+)\.dist-info/RECORD", n) for n in names))
    stem = next(found, None)
    parts = path.name.split("-", 2)
    has_package = stem and {f"{folder}__init__.py", stem[0].replace("RECORD", "METADATA")} <= names
    if not stem or not has_package or len(parts) < 3 or not path.name.endswith(".whl"):
        raise InputError(f"{path} is not a wheel of vLLM, under its own name", "check the file")
    if stem[0].replace("RECORD", MANIFEST_FILE) in names:
        raise Refusal(f"{path} is patched already", "start from the wheel that it was made from")
    return stem[1], stem[2], parts[2]


def _patch(settings: Settings, version: str, result: Overlay, options: PushOptions) -> Report:
    series, guards = choose_series(settings, version), active_guards(settings)
    rules = rules_for(series, options.strict, options.checks)
    base = base_for(settings, options.base)
    trial = Trial(series.enabled(guards), result, rules, base, settings.listener)
    outcomes = tuple(verdict.outcome for verdict in trial.run())
    rows = tuple(in_series_order(series, guards, outcomes))
    mark = fingerprint(version, rows, result)
    report = Report(None, version, str(series.folder), mark, rows, pushed=outcomes)
    check_whole_series(report, result.below, result.changes, options)
    return report


def _with_version(module: bytes, version: str) -> bytes:
    """The package's `__version__` should agree with the metadata."""
    line = rb"""(?m)^(__version__(?: *= *version)? *= *)["'].*["']"""
    return re.sub(line, lambda found: found[1] + f"'{version}'".encode(), module)


def _metadata(
    archive: zipfile.ZipFile,
    old_stem: str,
    new_stem: str,
    manifest: Manifest,
    changes: dict[str, File | None],
) -> dict[str, File | None]:
    old, new = f"{old_stem}.dist-info", f"{new_stem}.dist-info"
    version = f"Version: {new_stem.partition('-')[2]}"
    metadata = re.sub(
        r"(?m)^Version: *\S+", version, decode(archive.read(f"{old}/METADATA")), count=1
    )
    files: dict[str, File | None] = {
        f"{new}/METADATA": File(encode(metadata)),
        f"{new}/{MANIFEST_FILE}": File(dump_manifest(manifest)),
        # A signature of the old RECORD would be false.
        **dict.fromkeys((f"{new}/RECORD.jws", f"{new}/RECORD.p7s")),
    }
    rows = re.sub(
        rf'(?m)^("?){re.escape(old_stem)}\.',
        rf"\g<1>{new_stem}.",
        decode(archive.read(f"{old}/RECORD")),
    )
    return files | {f"{new}/RECORD": File(Record(encode(rows)).updated(changes | files).data)}
