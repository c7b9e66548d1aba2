from textwrap import dedent

import pytest

from tests.support.dists import make_wheel
from tests.support.trees import Project, diff_of, files_of, write

LIB = """\
import abc
import enum

from pydantic.dataclasses import dataclass
from torch import nn

LIMIT = 4
TABLE = {
    "first": 1,
    "second": 2,
    "third": 3,
    "fourth": 4,
    "fifth": 5,
}


class Phase(enum.Enum):
    READY = 1
    PARKED = 2
    DONE = 3
    FAILED = 4
    LOST = 5


@dataclass(config=None)
class Config:
    size: int


class Pool(abc.ABC):
    def __init__(self):
        self.spare = 0

    def shrink(self, by):
        return by


class Layer(nn.Module):
    def __init__(self):
        self.width = 1


def scale(value, factor=2):
    return value * factor


def pair() -> tuple[int, int]:
    return 1, 2


def budget(pool: Pool):
    pool.shrink(1)
    return LIMIT


def options(parser):
    parser.add_argument("--one")
    parser.add_argument("--two")
    parser.add_argument("--three")
    parser.add_argument("--four")
    parser.add_argument("--five")
"""
CORE = """\
from vllm import envs, lib
from vllm.lib import Config, Layer, Phase, Pool


class Engine(Pool):
    def step(self, layer: Layer, config: Config | None):
        first = 1
        return first
"""
ENVS = """\
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    PORT: int = 1


def __getattr__(name):
    return 1


def enable_cache():
    global __getattr__
    __getattr__ = unknown_wrapper(__getattr__)
"""
FILES = {"vllm/lib.py": LIB, "vllm/core.py": CORE, "vllm/envs.py": ENVS}


class Carry(Project):
    """A series for 1.0.0, and a tree of 1.1.0. Both releases are on a local index."""

    def __init__(self, root):
        super().__init__(root, write(root / "tree", files_of("1.1.0") | FILES))
        self.own = Project(root, write(root / "own", files_of() | FILES))
        make_wheel(root / "index/vllm", "1.0.0", files_of() | FILES)

    def upstream(self, old, new, more=()):
        assert old in "".join(FILES.values())
        files = {path: text.replace(old, new) for path, text in FILES.items()} | dict(more)
        write(self.tree, files)
        make_wheel(self.root / "index/vllm", "1.1.0", files_of("1.1.0") | files)

    @staticmethod
    def edit(old, new):
        [(path, text)] = [(path, text) for path, text in FILES.items() if text.count(old) == 1]
        return diff_of(path, text, text.replace(old, new))

    def adding(self, code):
        lines = "".join(f"        {line}\n" for line in dedent(code).splitlines())
        return self.edit("        return first\n", f"{lines}        return first\n")

    def push(self, *options, **how):
        return self("push", "-a", "--from", "1.0.0", *options, **how)


@pytest.fixture
def carry(tmp_path, monkeypatch):
    monkeypatch.setenv("VPQ_INDEX_URL", (tmp_path / "index").as_uri())
    return Carry(tmp_path)
