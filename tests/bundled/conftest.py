import os
import shutil

import pytest

from tests.bundled.patch_files import SERIES, patches_of, paths_in

# What vpq reads besides the patched files: for the version, conditions and added imports.
ALSO_READ = {
    "PKG-INFO",
    "vllm/__init__.py",
    "vllm/_version.py",
    "vllm/platforms/__init__.py",
    "vllm/v1/metrics/stats.py",
}


@pytest.fixture(autouse=True)
def probes_off(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("STEPTIME", "VPQ_KV_SNAPSHOT", "VPQ_IN_STARTUP_PROFILE")):
            monkeypatch.delenv(name)


@pytest.fixture
def excerpt(release, tmp_path_factory):
    """Copy from a release just the files that a series reads: far faster than a checkout."""

    def copy(version, series=None):
        wanted = {path for patch in patches_of(series or version) for path in paths_in(patch)}
        source, tree = release(version), tmp_path_factory.mktemp("excerpt")
        for path in wanted | ALSO_READ:
            if (source / path).exists():
                (tree / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / path, tree / path)
        return tree

    return copy


@pytest.fixture
def bundled(vpq):
    """Run a vpq command on a tree with the bundled series."""
    return lambda tree, *args, code=0: vpq(*args, "--tree", tree, "--series", SERIES, code=code)


@pytest.fixture
def states(bundled):
    """Each patch's state in a tree, by its bare name."""

    def read(tree, *args):
        patches = bundled(tree, "status", "--json", *args).json["patches"]
        return {os.path.basename(p["name"]).removesuffix(".patch"): p["state"] for p in patches}

    return read


@pytest.fixture
def patched(excerpt, bundled):
    def push(version):
        tree = excerpt(version)
        bundled(tree, "push", "-a", "--strict")
        return tree

    return push
