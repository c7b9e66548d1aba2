"""The bundled patches inside vLLM's real logger, scheduler and engine."""

import json
import re
import shutil

import pytest

from tests.bundled.patch_files import PROBED_VERSIONS, SERIES
from tests.support.paths import CACHE

CPU_ENGINE = {
    "LD_PRELOAD": f"libtcmalloc_minimal.so.4:{CACHE / 'live/venv/lib/libiomp5.so'}",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    # Spinning OpenMP threads crawl when other tests share the cores.
    "OMP_NUM_THREADS": "1",
}


def every_step_into(folder):
    return {"VPQ_KV_SNAPSHOT_DIR": str(folder), "VPQ_KV_SNAPSHOT_PERIOD_MS": "0"}


def snapshots(folder):
    (file,) = folder.iterdir()
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_prometheus_logger_survives_a_negative_count(live_tree, drive, vpq):
    tree = live_tree("0.18.1", push=False)
    assert "non-negative" in drive("record_metrics", tree).result["error"]
    vpq("push", "clamp-prompt-counters.patch", "--tree", tree, "--series", SERIES)
    assert drive("record_metrics", tree).result == {
        "local_compute": 84,
        "local_cache_hit": 0,
        "external_kv_transfer": 48,
    }


@pytest.mark.parametrize("version", PROBED_VERSIONS)
def test_snapshots_agree_with_the_schedulers_pool(version, live_tree, drive, tmp_path):
    steps = drive("schedule", live_tree(version), **every_step_into(tmp_path / "kv")).result
    lines = snapshots(tmp_path / "kv")
    assert [line["step"] for line in lines] == list(range(1, len(steps) + 1))
    for line, step in zip(lines, steps, strict=True):
        assert line["total_blocks"] == line["used_blocks"] + line["free_blocks"] == step["pool"]
        assert sum(request["n_blocks"] for request in line["running"]) == step["referenced"]
        assert line["used_blocks"] == step["referenced"] + 1  # the null block
        assert [len(line["running"]), len(line["waiting"])] == step["counts"]
        assert set(step["scheduled"]) <= {request["req_id"] for request in line["running"]}
    assert min(line["free_blocks"] for line in lines) == 0
    waiting = {request["status"] for line in lines for request in line["waiting"]}
    assert waiting == {"WAITING", "PREEMPTED"}


@pytest.mark.parametrize("version", PROBED_VERSIONS)
def test_snapshots_add_up_during_kv_transfers(version, live_tree, drive, tmp_path):
    steps = drive("transfer", live_tree(version), **every_step_into(tmp_path / "kv")).result
    lines = snapshots(tmp_path / "kv")
    holders = set()
    for line, step in zip(lines, steps, strict=True):
        requests = line["running"] + line["waiting"] + line["finished"]
        held = sum(request["n_blocks"] for request in requests)
        assert held == step["references"]
        assert held - line["shared_blocks"] == step["referenced"] == line["used_blocks"] - 1
        assert line["other_blocks"] == 0
        holders |= {request["status"] for request in requests if request["n_blocks"]}
    assert holders >= {"RUNNING", "WAITING_FOR_REMOTE_KVS", "FINISHED_LENGTH_CAPPED"}
    assert any(line["shared_blocks"] for line in lines)


def test_patched_engine_generates_the_same_tokens(live_tree, drive, vpq, tmp_path):
    tree = live_tree("0.18.1", push=False)
    shutil.copyfile(CACHE / "live/_C.abi3.so", tree / "vllm/_C.abi3.so")
    settings = {
        **CPU_ENGINE,
        **every_step_into(tmp_path / "kv"),
        "STEPTIME": "1",
        "STEPTIME_RAW_START": "2",
        "STEPTIME_RAW_COUNT": "5",
        "STEPTIME_WARMUP_SKIP": "4",
        "STEPTIME_REPORT_EVERY": "10",
    }
    stock = drive("generate", tree, **settings)
    assert stock.result[0]["text"].startswith(" the capital of the French Republic.")
    assert "[steptime]" not in stock.stderr and not (tmp_path / "kv").exists()

    vpq("push", "-a", "--strict", "--tree", tree, "--series", SERIES)
    patched = drive("generate", tree, **settings)
    assert patched.result == stock.result

    raw = r"^\[steptime\] raw i=(\d+) kind=step gap=[\d.]+ cpu=[\d.]+ gpu=- dcpu=0.000 dgpu=-$"
    assert re.findall(raw, patched.stderr, re.MULTILINE) == ["2", "3", "4", "5", "6"]
    assert patched.stderr.count("[steptime] agg n=10 kind=step gap_p50=") == 2
    assert re.findall(r"total n=(\d+) kind=step ", patched.stderr) == ["10", "20"]
    assert re.findall(r"raw i=2 kind=(\S+)", patched.stderr) == ["step", "empty", "warmup"]
    assert patched.stderr.count("[steptime] active runner=vllm.v1.worker.cpu_model_runner.") == 1
    lines = snapshots(tmp_path / "kv")
    assert len(lines) >= 24
    assert max(len(line["running"]) for line in lines) == 3
    for line in lines:
        assert line["used_blocks"] == 1 + sum(request["n_blocks"] for request in line["running"])
