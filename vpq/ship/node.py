"""What runs on a Ray node. It is sent by value and imports nothing of vpq, which the node lacks."""

import io
import os
import subprocess
import sys
import tempfile
import zipfile

_START = "import sys; sys.path[0] = sys.argv.pop(1); from vpq.cli.main import main; main()"
_TREE_OPTIONS = {"--tree", "--venv", "--python"}


def run_vpq(bundle: bytes, package: str, arguments: list[str]) -> tuple[int, str, str]:
    with tempfile.TemporaryDirectory(prefix="vpq-node-") as folder:
        zipfile.ZipFile(io.BytesIO(bundle)).extractall(folder)
        command = [sys.executable, "-Bc", _START, f"{folder}/code", *arguments]
        command += _tree(package, arguments)
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    return done.returncode, done.stdout.decode(), done.stderr.decode(errors="replace")


def _tree(package: str, arguments: list[str]) -> list[str]:
    """The tree that this node's workers import, unless the caller or the node names one."""
    variables = (f"VPQ_{option[2:].upper()}" for option in _TREE_OPTIONS)
    if _TREE_OPTIONS.intersection(arguments) or any(map(os.environ.get, variables)):
        return []
    for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep):
        if os.path.isabs(folder) and os.path.isfile(f"{folder}/{package}/__init__.py"):
            return ["--tree", folder]
    return ["--python", sys.executable]
