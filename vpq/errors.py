"""What can go wrong: a cause, details and hints. Only the command line renders them."""

from collections.abc import Iterable, Sequence


class VpqError(Exception):
    """A failure that vpq can explain."""

    exit_code = 1

    def __init__(self, cause: str, *hints: str, details: Iterable[str] = ()) -> None:
        super().__init__(cause)
        self.cause = cause
        self.hints = hints
        self.details = tuple(details)


class Refusal(VpqError):
    """A conflict, a failed verification, or a step that would not be safe."""


class InputError(VpqError):
    """Wrong usage, unreadable input, or nothing to work on."""

    exit_code = 2


def some(names: Sequence[str], most: int = 5) -> str:
    """A list short enough for one line of a message."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("ch") else "s"
    return f"{number} {noun}{'' if number == 1 else plural}"
