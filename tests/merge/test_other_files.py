import json

import pytest

from tests.merge.helpers import Merge, code, swap

pytestmark = pytest.mark.parametrize("mode", ["git", "base"])

KERNEL = """__global__ void {}(float* out, const float* input, int hidden_size) {{
  const int token_idx = blockIdx.x;
  float variance = 0.0f;
  for (int idx = threadIdx.x; idx < hidden_size; idx += blockDim.x) {{
    const float x = input[token_idx * hidden_size + idx];
    variance += x * x;
  }}
  out[token_idx] = rsqrtf(variance / hidden_size);
}}

"""
PLAIN, FUSED = KERNEL.format("rms_norm"), KERNEL.format("fused_rms_norm")
FIX = ("variance += x * x;", "variance = fmaf(x, x, variance);")


def test_cuda_stays_in_its_kernel(mode):
    drifted = swap(FUSED, "0.0f;", "0.0f;  // of this row")
    merge = Merge(PLAIN + FUSED, PLAIN + swap(FUSED, *FIX), drifted + PLAIN, mode, "csrc/norm.cu")
    assert merge.text() == swap(drifted, *FIX) + PLAIN


def test_cuda_refuses_the_twin_of_a_kernel_that_is_gone(mode):
    merge = Merge(PLAIN + FUSED, PLAIN + swap(FUSED, *FIX), PLAIN, mode, "csrc/norm.cu")
    assert "fused_rms_norm is not in this file" in merge.refusal


def test_cuda_is_followed_to_another_folder(mode):
    merge = Merge(FUSED, swap(FUSED, *FIX), {"csrc/stable/norm.cu": FUSED}, mode, "csrc/norm.cu")
    assert merge.text("csrc/stable/norm.cu") == swap(FUSED, *FIX)


def test_a_c_signature(mode):
    old, change = PLAIN + FUSED, ("fused_rms_norm(float*", "fused_rms_norm(half*")
    tree = "#include <cuda.h>\n" + PLAIN + swap(FUSED, "0.0f", "1e-6f")
    assert Merge(old, swap(old, *change), tree, mode, "csrc/norm.cu").text() == swap(tree, *change)


def test_cmake_list(mode):
    old = code("""
        set(VLLM_EXT_SRC
          "csrc/cache_kernels.cu"
          "csrc/pos_encoding_kernels.cu"
          "csrc/activation_kernels.cu"
          "csrc/layernorm_kernels.cu"
          "csrc/torch_bindings.cpp")
        """)
    new = swap(old, '  "csrc/layernorm', '  "csrc/snapshot_kernels.cu"\n  "csrc/layernorm')
    drift = ("pos_encoding", "rotary")
    assert Merge(old, new, swap(old, *drift), mode, "CMakeLists.txt").text() == swap(new, *drift)


def test_requirements(mode):
    old = "numba == 0.61.2\ntorch == 2.10.0\ntorchaudio == 2.10.0\nflashinfer-python == 0.6.6\n"
    new, tree = swap(old, "0.6.6", "0.6.9"), old.replace("2.10", "2.11")
    path = "requirements/cuda.txt"
    assert Merge(old, new, tree, mode, path).text() == swap(tree, "0.6.6", "0.6.9")
    assert "not there" in Merge(old, new, swap(old, "0.6.6", "0.7.0"), mode, path).refusal


def test_json_stays_under_its_key(mode):
    def table(**warps):
        rows = {
            key: {"BLOCK_SIZE_M": 16, "num_warps": n, "num_stages": 3} for key, n in warps.items()
        }
        return json.dumps(rows, indent=4) + "\n"

    old, new = table(a=4, b=4, c=4), table(a=4, b=8, c=4)
    merge = Merge(old, new, table(z=4, a=4, b=4, c=4), mode, "vllm/moe.json")
    assert merge.text() == table(z=4, a=4, b=8, c=4)
    assert "not there" in Merge(old, new, table(a=4, b=2, c=4), mode, "vllm/moe.json").refusal
