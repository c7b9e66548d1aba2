"""The facts in vLLM's profile, against real releases."""

import pytest

from tests.support.cli import run_vpq
from tests.support.trees import diff_of
from vpq.package.vllm import VLLM

# For each part: the last release that ran it, a file, and what that says while it is the default.
EVIDENCE = {
    "v0-engine": ("0.7.3", "vllm/envs.py", '"VLLM_USE_V1", "0"'),
    "old-model-runner": ("0.28.0", "vllm/config/vllm.py", "_is_default_v2_model_runner_model"),
}


@pytest.mark.parametrize("part", VLLM.dormant, ids=lambda part: part.name)
def test_a_part_went_dormant_in_the_release_that_the_profile_names(release, part):
    last, path, text = EVIDENCE[part.name]
    before, after = release(last), release(part.since)
    assert text in (before / path).read_text() and text not in (after / path).read_text()
    assert all((after / each).exists() for each in part.paths)

    edited = part.paths[-1]
    source = (after / edited).read_text()
    patch = diff_of(edited, source, source.replace("\n", "\n# Mine.\n", 1))
    for base, is_news in ((before, True), (after, False)):
        told = run_vpq("apply", "--dry-run", "--tree", after, "--base", base, "-", input=patch).err
        assert (part.title in told) == is_news
