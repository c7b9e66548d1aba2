"""A patch and an upstream change that each work alone, and fit together without a conflict."""

import pytest

from tests.support.trees import contents, diff_of, write

SUBCLASS = "\n\nclass Mine(Pool):\n    def shrink(self, by):\n        return 0\n"
ABSTRACT = "    @abc.abstractmethod\n    def grow(self): ...\n\n    def shrink("


def stopped(carry):
    before = contents(carry.tree)
    told = carry.push(code=1).err
    assert contents(carry.tree) == before
    return told


@pytest.mark.parametrize(
    ("code", "old", "new", "said"),
    [
        ("self.spare", "spare", "spares", "Engine had in 1.0.0 and lacks in 1.1.0; perhaps now"),
        ("self.spare  # type: ignore", "spare", "rest", "core.py:8 reads self.spare"),
        ('print(f"{first}"\n  f"{self.spare}")', "spare", "rest", "reads self.spare"),
        ("self.spare  # ty: ignore", "spare", "rest", "reads self.spare"),
        ("Phase.PARKED", "PARKED", "WAITING", "now called WAITING"),
        ("layer.width", "width", "breadth", "reads layer.width"),
        ("config.size", "size:", "count:", "reads config.size"),
        ("layer.width = 2", "width", "breadth", "sets layer.width"),
        ("envs.PORT", "PORT", "HOST", "reads envs.PORT"),
        ("lib.pair()", "def pair", "def both", "reads lib.pair"),
        ("lib.scale(1, factor=3)", "factor", "ratio", "now takes (value, ratio=...)"),
        ("lib.scale(1, 3)", "factor=2", "*, factor=2", "too many positional"),
        ("Config(1)", "size: int", "size: int\n    name: str", "calls Config"),
        ("a, b = lib.pair()", "[int, int]", "[int, int, int]", "unpacks"),
        ("try:\n  from vllm.lib import pair\nexcept KeyError:\n  pass", "pair", "both", "pair"),
    ],
)
def test_the_patch_uses_what_upstream_changed(carry, code, old, new, said):
    carry.set_series(a=carry.adding(code))
    carry.upstream(old, new)
    assert said in stopped(carry)


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        ("config.size", "READY", "SET"),
        ("if hasattr(self, 'spare'):\n  self.spare", "spare", "rest"),
        ("try:\n  from vllm.lib import pair\nexcept ImportError:\n  pass", "pair", "both"),
        ("local: lib.Phase = 1", "class Phase", "Phase: object\ndel Phase\nclass Stage"),
        ("def hook(call: 'Unknown'): pass", "READY", "SET"),
        ("layer.mine = 1\nprint(layer.mine, layer.training)", "READY", "SET"),
        ("lib.scale(1, factor=3)", "factor=2", "factor=2, more=1"),
    ],
)
def test_code_that_still_runs_passes_in_silence(carry, code, old, new):
    carry.set_series(a=carry.adding(code))
    carry.upstream(old, new)
    assert "warning" not in carry.push().err


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("shrink(self, by)", "shrink(self, by, why)", "Mine.shrink(by), but its base"),
        ("    def shrink(", ABSTRACT, "Mine, which lacks the abstract grow"),
    ],
)
def test_a_subclass_no_longer_fits(carry, old, new, said):
    carry.set_series(a=diff_of("vllm/mine.py", None, "from vllm.lib import Pool\n" + SUBCLASS))
    carry.upstream(old, new)
    assert said in stopped(carry)


@pytest.mark.parametrize(("caller", "code"), [("p.shrink(1, why=2)", 1), ("p.shrink(1)", 0)])
def test_an_override_needs_only_the_parameters_that_callers_give(carry, caller, code):
    carry.set_series(a=diff_of("vllm/mine.py", None, "from vllm.lib import Pool\n" + SUBCLASS))
    more = {"vllm/user.py": f"def use(p):\n    {caller}\n"}
    carry.upstream("shrink(self, by)", "shrink(self, by, why=0)", more)
    carry.push(code=code)


@pytest.mark.parametrize(
    ("old", "new", "user"),
    [
        ("def pair()", "def both()", "from vllm.lib import pair\n"),
        ("def pair()", "def pair(mine)", "from vllm import lib\nlib.pair()\n"),
    ],
)
def test_upstream_newly_uses_what_the_patch_changed(carry, old, new, user):
    carry.set_series(a=carry.edit(old, new), b=carry.adding("first += 1"))
    carry.upstream("READY", "SET", {"vllm/user.py": user})
    told = stopped(carry)
    assert "a.patch fits vLLM 1.1.0, but would not work" in told and "vllm/user.py:" in told


@pytest.mark.parametrize(
    ("early", "mine", "late", "theirs", "said"),
    [
        ("    READY = 1\n", "    MINE = 9\n", "    LOST = 5\n", "    NEW = 9\n", "the value 9"),
        ('    "first": 1,\n', '    "k": 8,\n', '    "fifth": 5,\n', '    "k": 9,\n', "the key 'k'"),
        (
            '"--one")\n',
            '    parser.add_argument("--x", type=int)\n',
            '"--five")\n',
            '    parser.add_argument("--x")\n',
            "the option --x",
        ),
        (
            '"--one")\n',
            "    parser.count += 1\n",
            '"--five")\n',
            "    parser.count += 1\n",
            "repeats",
        ),
    ],
)
def test_both_sides_add_the_same_thing(carry, early, mine, late, theirs, said):
    carry.set_series(a=carry.edit(early, early + mine))
    carry.upstream(late, late + theirs)
    assert said in stopped(carry)


def test_a_module_that_a_new_package_hides(carry):
    carry.set_series(a=diff_of("vllm/probe.py", None, "X = 1\n"))
    carry.upstream("READY", "SET", {"vllm/probe/__init__.py": "Y = 1\n"})
    assert "can't be imported" in stopped(carry)


@pytest.mark.parametrize(
    ("code", "new"),
    [
        ("try:\n  config.size\nexcept AttributeError:\n  pass", "count: int"),
        ("version = 1\nif version < 2:\n  config.size", "count: int"),
        ("if hasattr(Config, 'size'):\n  config.size", "count: int"),
        ("config.size", "count: int\n\n\nclass Sized(Config):\n    size: int"),
    ],
    ids=["caught", "under a version test", "under hasattr", "moved to a subclass"],
)
def test_what_may_still_run_is_a_warning(carry, code, new):
    carry.set_series(a=carry.adding(code))
    carry.upstream("size: int", new)
    assert "warning: a.patch: vllm/core.py" in carry.push().err


@pytest.mark.parametrize(
    ("new", "said"),
    [("return 4", "no longer uses"), ("if pool:\n        return LIMIT", "read only if pool")],
)
def test_a_constant_that_has_lost_its_effect(carry, new, said):
    carry.set_series(a=carry.edit("LIMIT = 4", "LIMIT = 8"))
    carry.upstream("return LIMIT", new)
    assert said in carry.push().err


def test_a_function_that_is_no_longer_called(carry):
    carry.set_series(a=carry.edit("return by", "return by + 1"))
    carry.upstream("pool.shrink(1)", "pass")
    assert "changes shrink, which 1.1.0 no longer uses" in carry.push().err


def test_a_handled_use_does_not_hide_a_bare_one(carry):
    carry.set_series(a=carry.adding("try:\n  self.spare\nexcept Exception:\n  pass\nself.spare"))
    carry.upstream("spare", "rest")
    assert "core.py:12 reads self.spare" in stopped(carry)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("    def shrink(", ABSTRACT, "Theirs"),
        ("ABC):\n    def __init__(self", "ABC):\n    def __init__(self, n", "calls Theirs"),
    ],
)
def test_upstreams_new_subclass_of_what_the_patch_changed(carry, old, new, said):
    carry.set_series(a=carry.edit(old, new))
    more = {
        "vllm/theirs.py": "from vllm.lib import Pool\nclass Theirs(Pool): pass\n",
        "vllm/user.py": "from vllm.theirs import Theirs\nTheirs()\n",
    }
    carry.upstream("READY", "SET", more)
    assert said in stopped(carry)


def test_a_latin_1_file_is_read_too(carry):
    carry.set_series(a=carry.adding("self.spare"))
    carry.upstream("spare", "rest")
    lib = carry.tree / "vllm/lib.py"
    lib.write_bytes(b"# coding: latin-1\n# caf\xe9\n" + lib.read_bytes())
    assert "self.spare" in stopped(carry)


def test_a_module_that_became_a_bare_folder(carry):
    carry.set_series(a=carry.adding("envs.PORT"))
    carry.upstream("READY", "SET", {"vllm/envs/inner.py": "X = 1\n"})
    (carry.tree / "vllm/envs.py").unlink()
    assert "envs.PORT" in stopped(carry)


def test_a_protocols_empty_method_is_not_abstract(carry):
    protocol = "from typing import Protocol\nclass Like(Protocol):\n    pass\n"
    user = "from vllm.like import Like\nclass Theirs(Like): pass\n"
    write(carry.own.tree, {"vllm/like.py": protocol})
    carry.upstream("READY", "SET", {"vllm/like.py": protocol, "vllm/user.py": user})
    mine = protocol.replace("pass", "size: int\n    def read(self) -> int: ...")
    carry.set_series(a=diff_of("vllm/like.py", protocol, mine))
    assert "warning" not in carry.push("--base", carry.own.tree).err
