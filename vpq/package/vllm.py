"""vLLM's profile. No other module knows anything that is particular to vLLM."""

from vpq.package.model import Package

VLLM = Package(
    name="vllm",
    title="vLLM",
    repository="https://github.com/vllm-project/vllm",
    version_modules=("vllm/_version.py", "vllm/version.py", "vllm/__init__.py"),
    native_paths=("csrc/", "cmake/", "rust/", "CMakeLists.txt"),
    build_paths=("requirements", "MANIFEST.in", "pyproject.toml", "setup.py"),
    inert_folders=("benchmarks/", "docker/", "docs/", "examples/", "tests/", "tools/"),
    repository_folders=("csrc", "tests"),
    vendored_folders=("vllm/third_party/", "vllm/vllm_flash_attn/"),
    built_modules=r"vllm/(_\w*C\w*|_version|cumem_allocator|third_party|vllm_flash_attn)\b",
    copied_code_folder="models",
    version_variable="VLLM_VERSION_OVERRIDE",
    precompiled_variables=(
        ("VLLM_USE_PRECOMPILED", ""),
        ("VLLM_PRECOMPILED_WHEEL_LOCATION", ""),
        ("VLLM_USE_PRECOMPILED_RUST", "rust/"),
    ),
    cache_variable="VLLM_CACHE_ROOT",
    stale_caches=("torch_compile_cache",),
)
