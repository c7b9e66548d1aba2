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

    started: list[subprocess.Popen[bytes]] = []
    pending: list[int] = []

    def pass_on(*numbers: int) -> None:
        pending.extend(numbers)
        while started and pending:
            started[0].send_signal(pending.pop())

    # A terminal sends Ctrl-C to the command too, but a signal to stop may reach vpq alone, and
    # even before Popen has returned.
    stops = (signal.SIGTERM, signal.SIGHUP)
    caught = [each for each in stops if signal.getsignal(each) is not signal.SIG_IGN]
    earlier = [signal.signal(each, lambda number, _: pass_on(number)) for each in caught]
    try:
        started.append(subprocess.Popen(command, env=environment))
        pass_on()
        code = started[0].wait()
    except OSError as error:
        raise _not_started(command, error) from None
    finally:
        for process in started:
            process.kill()
        for each, handler in zip(caught, earlier, strict=True):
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
