"""Running a command in a forked child whose Nth change to the file system fails or kills it."""

import builtins
import io
import os
import pickle
import pkgutil
import traceback
from importlib import import_module

import vpq
from tests.support.cli import Result, run_vpq

DEATH = "death"
_KILLED = 77
_CHANGES = (
    "write",
    "fsync",
    "replace",
    "rename",
    "unlink",
    "mkdir",
    "rmdir",
    "fchmod",
    "chmod",
    "utime",
)


def load_everything():
    """Once, and not in every child."""
    for module in pkgutil.walk_packages(vpq.__path__, "vpq."):
        if module.name != "vpq.__main__":
            import_module(module.name)


def in_child(action):
    """What the action returns, or None if the child died."""
    read, write = os.pipe()
    real_write = os.write
    if (child := os.fork()) == 0:
        try:
            real_write(write, pickle.dumps(action()))
        except BaseException:
            real_write(write, pickle.dumps(AssertionError(traceback.format_exc())))
        finally:
            os._exit(0)
    os.close(write)
    with open(read, "rb") as pipe:
        data = pipe.read()
    os.waitpid(child, 0)
    result = pickle.loads(data) if data else None
    if isinstance(result, AssertionError):
        raise result
    return result


def run_with_fault(arguments, step, fault):
    """Give the result, or None after a death, and whether the command got as far as `step`."""

    def action():
        count = 0

        def strike(name, args, real):
            nonlocal count
            count += 1
            if count == step and fault == DEATH:
                if name == "write":
                    real(args[0], args[1][: len(args[1]) // 2])
                os._exit(_KILLED)
            if count == step:
                path = None if isinstance(args[0], int) else args[0]
                raise OSError(fault, os.strerror(fault), path)

        def wrap(owner, name, is_change=lambda *args, **options: True):
            real = getattr(owner, name)

            def wrapped(*args, **options):
                if is_change(*args, **options):
                    strike(name, args, real)
                return real(*args, **options)

            setattr(owner, name, wrapped)

        # The order of flushes can't be seen by a process, and they are most of the time taken.
        os.fsync = lambda descriptor: None
        for name in _CHANGES:
            wrap(os, name)
        wrap(os, "open", lambda path, flags, *rest, **options: flags & os.O_CREAT)
        for owner in (builtins, io):
            wrap(owner, "open", lambda path, mode="r", *rest, **options: "w" in mode)
        return tuple(run_vpq(*arguments, code=None, process=False)), count >= step

    outcome = in_child(action)
    return (None, True) if outcome is None else (Result(*outcome[0]), outcome[1])
