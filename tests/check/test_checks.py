import pytest

from tests.support.memory import MemorySource
from vpq.check.changes import check_changes
from vpq.text import File

TREE = {
    "vllm/__init__.py": "",
    "vllm/utils/__init__.py": "def cdiv(a, b):\n    return -(a // -b)\n",
    "vllm/utils/math.py": "",
    "vllm/plain/ops.py": "",
    "vllm/envs.py": "NAMES = {'VLLM_PORT': 1}\n\ndef __getattr__(name):\n    return NAMES[name]\n",
}


def problems(path, before, after):
    found = check_changes(MemorySource({**TREE, path: before}), {path: File(after.encode())})
    return [each.message.removeprefix("the result ") for each in found]


@pytest.mark.parametrize(
    ("added", "problem"),
    [
        ("x = (\n", "does not parse: '(' was never closed"),
        ("return 1\n", "does not parse: 'return' outside function"),
        ("print(time.time())\n", "uses the undefined name time"),
        ("def f():\n    pass\n", "defines f twice"),
        ("from vllm.utils import gone\n", "imports vllm.utils.gone, which does not exist"),
        ("from .gone import cdiv\n", "imports vllm.gone.cdiv, which does not exist"),
        ("import vllm.gone\n", "imports vllm.gone, which does not exist"),
    ],
)
def test_python_problem(added, problem):
    before = "def f():\n    pass\n"
    assert problems("vllm/a.py", before, before + added) == [problem]


@pytest.mark.parametrize(
    "added",
    [
        "from vllm.utils import cdiv, math\n",
        "from vllm.envs import VLLM_PORT\n",
        "from vllm import plain\nfrom vllm.plain import ops\n",
        "import vllm._C\n",
        "try:\n    import vllm.gone\nexcept ImportError:\n    pass\n",
        "class A:\n    @property\n    def x(self): ...\n    @x.setter\n    def x(self, x): ...\n",
    ],
)
def test_sound_python(added):
    assert problems("vllm/a.py", "", added) == []


def test_only_what_the_patch_brings_counts():
    before = "import vllm.gone\nprint(unknown)\n"
    assert problems("vllm/a.py", before, f"x = 1\n{before}") == []


@pytest.mark.parametrize(
    ("path", "before", "after", "problem"),
    [
        ("vllm/a.json", '{"a": 1}', '{"a": 1,}', "is not valid JSON"),
        ("vllm/a.json", '{"a": 1}', '{"a": 1, "a": 2}', "has the key a twice"),
        ("csrc/a.cu", "void f() {}\n", 'void f() { g("}"); // }\n', "has an unbalanced {}"),
        ("csrc/a.cu", "", "#ifdef USE_ROCM\n", "has an unbalanced #if"),
        ("CMakeLists.txt", "", "if(A)\nelseif(B)\n", "has an unbalanced if()"),
        ("requirements/a.txt", "ray_x>=2\n", "ray_x>=2\nRay-X==3\n", "requires ray-x twice"),
    ],
)
def test_other_files(path, before, after, problem):
    assert problems(path, before, after) == [problem]
