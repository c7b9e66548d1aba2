"""Build just enough of vLLM 0.18.1's CPU kernels to run a GPT-2 model.

Usage: build_cpu_kernels.py SDIST OUTPUT, with the Python that has torch.

vLLM's own CPU build clones oneDNN and compiles three variants of every kernel. The live tests
need one variant, for one attention head size, which g++ alone builds in a few minutes.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GPT2_HEAD_SIZE = 64
FLAGS = [
    *("-std=c++20", "-O1", "-fPIC", "-fopenmp", "-mavx2", "-mf16c", "-w"),
    *("-DVLLM_CPU_EXTENSION", "-DVLLM_NUMA_DISABLED"),
    *("-DTORCH_EXTENSION_NAME=_C", "-DPy_LIMITED_API=3"),
]


def torch_folder() -> Path:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        sys.exit(f"{sys.executable} has no torch")
    return Path(spec.origin).parent


def avx2_sources(sdist: Path) -> list[str]:
    cmake = (sdist / "cmake/cpu_extension.cmake").read_text()
    listing = cmake.split("set(VLLM_EXT_SRC_AVX2")[1].split(")")[0]
    return re.findall(r'"(csrc/[^"]+)"', listing)


def substitute(path: Path, pattern: str, replacement: str) -> None:
    text, count = re.subn(pattern, replacement, path.read_text())
    if count != 1:
        sys.exit(f"expected {pattern} once in {path.name}, found it {count} times")
    path.write_text(text)


def adapt_sources(cpu: Path) -> None:
    generator = cpu / "generate_cpu_attn_dispatch.py"
    substitute(generator, r"HEAD_DIMS_32 = \[.*\]", f"HEAD_DIMS_32 = [{GPT2_HEAD_SIZE}]")
    substitute(generator, r"HEAD_DIMS_16 = \[.*\]", "HEAD_DIMS_16 = []")
    subprocess.run([sys.executable, generator], check=True)
    # torch 2.13 no longer has this function.
    substitute(cpu / "utils.hpp", r"at::cpu::L2_cache_size\(\)", "sysconf(_SC_LEVEL2_CACHE_SIZE)")


def compile_source(work: Path, source: str) -> Path:
    headers = torch_folder() / "include"
    includes = [
        work / "csrc",
        headers,
        headers / "torch/csrc/api/include",
        sysconfig.get_path("include"),
    ]
    compiled = (work / source).with_suffix(".o")
    command = ["g++", *FLAGS, *(f"-I{folder}" for folder in includes), "-include", "unistd.h"]
    subprocess.run([*command, "-c", work / source, "-o", compiled], check=True)
    return compiled


def build(sdist: Path, output: Path) -> None:
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        work = Path(scratch)
        shutil.copytree(sdist / "csrc", work / "csrc")
        adapt_sources(work / "csrc/cpu")
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(lambda name: compile_source(work, name), avx2_sources(sdist)))
        libraries = [f"-L{torch_folder() / 'lib'}", "-ltorch", "-ltorch_cpu", "-lc10"]
        linked = work / output.name
        subprocess.run(
            ["g++", "-shared", "-fopenmp", *objects, *libraries, "-o", linked], check=True
        )
        linked.replace(output)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    build(Path(sys.argv[1]), Path(sys.argv[2]))
