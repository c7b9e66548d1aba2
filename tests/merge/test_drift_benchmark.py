"""A slice of the drift benchmark, so that a change to placement can't lower its figures unseen.

The cases are the same on every run. When a change does better, raise the floors.
"""

import shutil
from collections import Counter
from subprocess import CompletedProcess

import pytest

from scripts.drift.case import MUST_APPLY
from scripts.drift.releases import read_sources
from scripts.drift.single import make_cases
from scripts.drift.tools import Job
from scripts.drift.trial import try_case

BASE, NEXT, TARGET = "0.18.1", "0.19.0", "0.22.0"
FOLDERS = ("vllm/v1/", "vllm/entrypoints/", "vllm/distributed/")
PER_KIND = 30


@pytest.fixture(scope="module")
def cases(release):
    base, following, target = (read_sources(release(each)) for each in (BASE, NEXT, TARGET))
    base = {path: lines for path, lines in base.items() if path.startswith(FOLDERS)}
    return make_cases(base, following, target, PER_KIND)


# Of 62 cases to carry and 30 to recognise. docs/placement.md explains the one that is wrong.
@pytest.mark.parametrize(
    ("has_base", "least_carried", "least_recognised", "most_wrong"),
    [(True, 60, 30, 0), (False, 60, 30, 1)],
    ids=["with the base", "without the base"],
)
def test_figures(
    vpq, release, tmp_path, cases, has_base, least_carried, least_recognised, most_wrong
):
    job = Job(tmp_path / "tree", tmp_path / "case.patch", release(BASE), release(TARGET))
    shutil.copytree(job.pristine / "vllm", job.tree / "vllm", copy_function=shutil.copyfile)

    def apply(job):
        options = ["--base", job.base] if has_base else []
        result = vpq("apply", "--tree", job.tree, *options, job.patch, code=None)
        return CompletedProcess([], result.code, result.out + result.err)

    outcomes = [(case, try_case(case, apply, job, tmp_path / "misses")) for case in cases]
    right = Counter(case.kind for case, outcome in outcomes if outcome == "right")
    wrong = [case.name for case, outcome in outcomes if outcome in ("wrong", "crashed")]
    assert right["shifted"] == PER_KIND
    assert sum(right[kind] for kind in MUST_APPLY[1:]) >= least_carried
    assert right["upstreamed"] >= least_recognised
    assert len(wrong) <= most_wrong, wrong
