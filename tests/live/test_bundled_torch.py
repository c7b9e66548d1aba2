"""The added modules on real tensors. Each case is a function in drivers/torch_cases.py."""

import pytest

from tests.bundled.patch_files import added_modules


@pytest.fixture
def run_case(drive, tmp_path):
    for path, text in added_modules().items():
        (tmp_path / path.rpartition("/")[2]).write_text(text)
    return lambda case: drive("torch_cases", tmp_path, case).result


@pytest.mark.parametrize(
    "case",
    [
        "writer_stores_at_the_position",
        "writer_takes_a_smaller_batch",
        "bad_tensors_are_refused",
        "pinned_decode_is_exact",
    ],
)
def test_on_the_cpu(case, run_case):
    assert run_case(case) == "passed"


@pytest.mark.parametrize(
    "case",
    [
        "graphed_decode_is_exact",
        "changed_inputs_are_refused",
        "failed_capture_is_released",
        "steptime_reads_events_without_waiting",
    ],
)
def test_on_cuda(cuda, case, run_case):
    assert run_case(case) == "passed"
