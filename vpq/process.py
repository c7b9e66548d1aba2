"""Running the user's own commands."""

import os
import signal
from collections.abc import Mapping, Sequence
from typing import NoReturn

from vpq.errors import CommandFailed


def with_path_entry(environment: Mapping[str, str], name: str, entry: str | None) -> dict[str, str]:
    joined = os.pathsep.join(filter(None, (entry, environment.get(name))))
    return {**environment, name: joined} if entry else dict(environment)


def run_command(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """The exit code as a shell would give it."""
    import subprocess

    try:
        process = subprocess.Popen(command, env=environment)
    except OSError as error:
        raise _not_started(command, error) from None
    # A terminal sends Ctrl-C to the command too, but a signal to stop may reach vpq alone.
    stops = (signal.SIGTERM, signal.SIGHUP)
    earlier = [signal.signal(each, lambda number, _: process.send_signal(number)) for each in stops]
    try:
        code = process.wait()
    finally:
        process.kill()
        for each, handler in zip(stops, earlier, strict=True):
            signal.signal(each, handler)
    return code if code >= 0 else 128 - code


def become(command: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    """Replace this process, so that signals and the exit code need no passing on."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), environment)
    except OSError as error:
        raise _not_started(command, error) from None


def _not_started(command: Sequence[str], error: OSError) -> CommandFailed:
    code = 127 if isinstance(error, FileNotFoundError) else 126
    return CommandFailed(code, f"can't run {command[0]}: {error.strerror}", "check the command")
