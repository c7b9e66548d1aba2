"""Running the type checker ty on a program, apart from the user's settings and packages."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from vpq.check.program import Program

_PYTHON = "3.12"
_SILENCER = re.compile(rb"ty(?=: *ignore)|(?<=[@.])no_type_check\b")
_HEAD = re.compile(r"^(?:error|warning)\[([\w-]+)\]: (.*)", re.MULTILINE)
_PLACE = re.compile(r"^ *(?:-->|:::) (.+):(\d+):(\d+)$", re.MULTILINE)


class CheckerFailed(Exception):
    pass


class Complaint(NamedTuple):
    rule: str
    message: str
    path: str
    line: int
    column: int
    # The other places that it shows, such as a callee's definition.
    related: list[tuple[str, int]]
    is_of_one_variant: bool


def complaints(
    program: Program, texts: Mapping[str, bytes], rules: Iterable[str]
) -> list[Complaint]:
    """Check these files, which stand in for the program's own."""
    try:
        with TemporaryDirectory(prefix="vpq-check-") as scratch:
            done = _run(Path(scratch), program, texts, rules)
    except (ImportError, OSError) as error:
        raise CheckerFailed(str(error).partition("\n")[0]) from None
    _, *parts = _HEAD.split(done.stdout)
    blocks = list(zip(parts[::3], parts[1::3], parts[2::3], strict=True))
    # Output in an unknown form must never pass for a clean result.
    total = re.search(r"^Found (\d+) diagnostic", done.stdout, re.MULTILINE)
    is_understood = len(blocks) == (int(total[1]) if total else 0)
    is_understood &= all(_PLACE.search(body) and rule != "unknown-rule" for rule, _, body in blocks)
    if done.returncode not in (0, 1) or not is_understood or (done.returncode and not blocks):
        said = (done.stderr.strip() or done.stdout.strip()).partition("\n")[0]
        raise CheckerFailed(f"ty exited with code {done.returncode}: {said}")
    return [_complaint(*block) for block in blocks]


def _run(
    scratch: Path, program: Program, texts: Mapping[str, bytes], rules: Iterable[str]
) -> subprocess.CompletedProcess[str]:
    # vpq travels to a Ray node without it, since it is a binary.
    from ty import find_ty_bin

    root, environment = scratch / "program", scratch / "environment"
    folder, files = program.folder, _files_to_write(program, texts)
    _mirror(root, None, files)
    for top in program.package.tops if folder else ():
        _link_the_rest(root / top, Path(folder or "", top), files, root)
    packages = f"lib/python{_PYTHON}/site-packages"
    stubs = {f"{packages}/{path}": text.encode() for path, text in program.package.stubs}
    _mirror(environment, packages, stubs | {"pyvenv.cfg": f"home = {environment}\n".encode()})
    (scratch / "ty.toml").write_text("[analysis]\nrespect-type-ignore-comments = false\n")
    command = [find_ty_bin(), "check", "--config-file", f"{scratch}/ty.toml", "--project", "."]
    command += ["--python", str(environment), "--python-version", _PYTHON]
    command += ["--python-platform", "linux", "--no-respect-ignore-files", "--color", "never"]
    command += ["--output-format", "full", "--ignore", "all", *(f"--error={r}" for r in rules)]
    return subprocess.run(
        [*command, "--", *texts],
        cwd=root,
        env={"HOME": str(scratch)},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def _files_to_write(program: Program, texts: Mapping[str, bytes]) -> dict[str, bytes | None]:
    """The changed files, and those that ty has to see otherwise than they are."""
    changes = program.loose_files
    files = {path: file and file.data for path, file in changes.items() if path.endswith(".py")}
    files |= {p: text for p, text in program.texts.items() if text != _as_utf8(text)}
    # What silences a type checker prevents no crash. Each edit keeps the columns as they are.
    files |= {p: _SILENCER.sub(lambda m: b"_" * len(m[0]), text) for p, text in texts.items()}
    # A module that serves any name through `__getattr__` would hide the names that are gone.
    for path in program.package.closed_modules:
        if text := files.get(path) or program.text(path):
            files[path] = text.replace(b"__getattr__", b"_vpq_lookup")
    return {path: text and _as_utf8(text) for path, text in files.items()}


def _as_utf8(text: bytes) -> bytes:
    try:
        return text if text.isascii() else text.decode().encode()
    except UnicodeDecodeError:
        return text.decode("latin-1").encode()


def _mirror(root: Path, folder: str | None, files: Mapping[str, bytes | None]) -> None:
    (root / (folder or "")).mkdir(parents=True)
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        if text is not None:
            (root / path).write_bytes(text)


def _link_the_rest(copy: Path, original: Path, files: Mapping[str, object], root: Path) -> None:
    """Fill a folder of written files with links to the files and folders that they don't touch."""
    if not copy.exists():
        copy.symlink_to(original.absolute())
        return
    prefix = copy.relative_to(root).as_posix()
    for entry in os.scandir(original) if original.is_dir() else ():
        if entry.is_dir():
            _link_the_rest(copy / entry.name, Path(entry.path), files, root)
        elif entry.name.endswith((".py", ".pyi")) and f"{prefix}/{entry.name}" not in files:
            os.symlink(os.path.abspath(entry.path), f"{copy}/{entry.name}")


def _complaint(rule: str, message: str, body: str) -> Complaint:
    (path, line, column), *others = _PLACE.findall(body)
    related = [(other, int(number)) for other, number, _ in others]
    is_of_one_variant = re.search(r"(?m)^info: (?:Union variant|Intersection element)", body)
    return Complaint(rule, message, path, int(line), int(column), related, bool(is_of_one_variant))
