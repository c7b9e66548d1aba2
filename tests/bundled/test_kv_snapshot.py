import ast
import json
import os
import time
from collections import deque
from types import SimpleNamespace

import pytest

from tests.bundled.lifting import definition, lift
from tests.bundled.patch_files import PROBED_VERSIONS, load_added

SCHEDULER = "vllm/v1/core/sched/scheduler.py"
NULL_BLOCK = SimpleNamespace(block_id=0, is_null=True)


def blocks(*ids, **fields):
    return [SimpleNamespace(block_id=n, is_null=False, **fields) for n in ids]


def request(request_id, status="WAITING"):
    return SimpleNamespace(
        request_id=request_id,
        num_computed_tokens=33,
        num_prompt_tokens=30,
        num_tokens=34,
        status=SimpleNamespace(name=status),
        is_finished=lambda: status.startswith("FINISHED"),
    )


class Scheduler:
    def __init__(self):
        self.running = [request("a", "RUNNING")]
        self.waiting = deque([request("b", "PREEMPTED")])
        self.requests = {each.request_id: each for each in (*self.running, *self.waiting)}
        self.held = {"a": (blocks(1, 2, 3), [NULL_BLOCK, *blocks(4, 5)])}
        self.kv_cache_manager = SimpleNamespace(
            block_pool=SimpleNamespace(num_gpu_blocks=20, get_num_free_blocks=lambda: 14),
            get_blocks=lambda name: SimpleNamespace(blocks=self.held.get(name, ([], []))),
        )

    def schedule(self, throttle_prefills=False):
        return ("output", throttle_prefills)

    def get_request_counts(self):
        return len(self.running), len(self.waiting)


@pytest.fixture
def clock():
    return SimpleNamespace(now=0.0)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "new" / "snapshots"


@pytest.fixture
def watch(folder, clock, monkeypatch):
    probe = load_added("vllm/v1/core/sched/kv_snapshot.py")
    probe.time = SimpleNamespace(monotonic=lambda: clock.now, time=time.time)
    monkeypatch.setenv("VPQ_KV_SNAPSHOT_DIR", str(folder))

    def attach(scheduler, period_ms=None):
        if period_ms is not None:
            monkeypatch.setenv("VPQ_KV_SNAPSHOT_PERIOD_MS", period_ms)
        probe.attach(scheduler)
        return scheduler

    return attach


def lines(folder, pid=None):
    (file,) = folder.glob(f"kv-*-{pid or os.getpid()}.jsonl")
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_a_snapshot(watch, folder):
    assert watch(Scheduler()).schedule(throttle_prefills=True) == ("output", True)
    assert lines(folder) == [
        {
            "t_unix": pytest.approx(time.time(), abs=60),
            "step": 1,
            "total_blocks": 20,
            "free_blocks": 14,
            "used_blocks": 6,
            "shared_blocks": 0,
            "other_blocks": 0,
            "running": [
                {
                    "req_id": "a",
                    "n_blocks": 5,
                    "n_computed": 33,
                    "n_prompt": 30,
                    "n_tokens": 34,
                    "status": "RUNNING",
                }
            ],
            "waiting": [{"req_id": "b", "n_blocks": 0, "n_prompt": 30, "status": "PREEMPTED"}],
            "finished": [],
        }
    ]


def test_a_line_adds_up_to_the_pool(watch, folder):
    scheduler = Scheduler()
    scheduler.waiting.append(request("receiving", "WAITING_FOR_REMOTE_KVS"))
    scheduler.requests["sending"] = request("sending", "FINISHED_LENGTH_CAPPED")
    scheduler.held.update(receiving=(blocks(1, 2, 6, 7),), sending=(blocks(1, 8),))
    # The null block, blocks 1 to 8, and two that a connector has pinned.
    scheduler.kv_cache_manager.block_pool.get_num_free_blocks = lambda: 9
    watch(scheduler).schedule()
    (line,) = lines(folder)
    assert {
        queue: {entry["req_id"]: entry["n_blocks"] for entry in line[queue]}
        for queue in ("running", "waiting", "finished")
    } == {"running": {"a": 5}, "waiting": {"b": 0, "receiving": 4}, "finished": {"sending": 2}}
    assert (line["used_blocks"], line["shared_blocks"], line["other_blocks"]) == (11, 3, 2)


def test_blocks_of_another_pool_are_left_out(watch, folder):
    scheduler = Scheduler()
    scheduler.held["a"] = (
        blocks(1, 2, 3, 4, 5, pool=lambda: scheduler.kv_cache_manager.block_pool),
        blocks(5, 6, pool=lambda: "a pool in host memory"),
    )
    watch(scheduler).schedule()
    (line,) = lines(folder)
    assert line["running"][0]["n_blocks"] == 5
    assert line["shared_blocks"] == line["other_blocks"] == 0


def test_off_without_a_folder(watch, folder, monkeypatch):
    monkeypatch.delenv("VPQ_KV_SNAPSHOT_DIR")
    scheduler = watch(Scheduler())
    scheduler.schedule()
    assert "schedule" not in vars(scheduler)
    assert not folder.exists()


@pytest.mark.parametrize(
    ("period_ms", "steps", "warnings"),
    [
        (None, [1, 4, 7], 0),
        ("190", [1, 6], 0),
        ("0", [1, 2, 3, 4, 5, 6, 7], 0),
        ("soon", [1, 4, 7], 1),
        ("-1", [1, 4, 7], 1),
        ("nan", [1, 4, 7], 1),
    ],
)
def test_throttles_lines_but_counts_every_step(
    period_ms, steps, warnings, watch, clock, folder, caplog
):
    scheduler = watch(Scheduler(), period_ms)
    for _ in range(7):
        scheduler.schedule()
        clock.now += 0.04
    assert [line["step"] for line in lines(folder)] == steps
    assert len(caplog.records) == warnings


@pytest.mark.parametrize("version", PROBED_VERSIONS)
def test_lists_every_queue_that_the_release_counts(version, patched, watch, folder):
    source = patched(version) / SCHEDULER
    assert "kv_snapshot.attach(self)" in ast.unparse(definition(source, "Scheduler.__init__"))
    counts = lift(source, "Scheduler.get_request_counts")
    queues = set(counts.__code__.co_names) - {"len", "running"}
    assert len(queues) >= 2
    scheduler = type("Release", (Scheduler,), {"get_request_counts": counts})()
    for name in queues:
        setattr(scheduler, name, deque([request(name)]))

    watch(scheduler).schedule()
    assert {entry["req_id"] for entry in lines(folder)[0]["waiting"]} == queues
    assert scheduler.get_request_counts() == (1, len(queues))


def test_an_unknown_queue_gives_a_warning_and_no_short_list(watch, folder, caplog):
    scheduler = Scheduler()
    scheduler.get_request_counts = lambda: (1, 5)
    watch(scheduler).schedule()
    assert "counts 5 waiting requests" in caplog.text
    assert not folder.exists()


def test_a_failure_warns_once_and_the_probe_recovers(watch, folder, caplog):
    folder.parent.write_text("a file where the folder should be")
    scheduler = watch(Scheduler(), "0")
    assert [scheduler.schedule() for _ in range(3)] == [("output", False)] * 3
    assert len(caplog.records) == 1
    folder.parent.unlink()
    scheduler.schedule()
    assert [line["step"] for line in lines(folder)] == [4]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_has_its_own_file(watch, folder, clock):
    scheduler = watch(Scheduler())
    scheduler.schedule()
    child = os.fork()
    if not child:
        try:
            scheduler.schedule()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    clock.now += 1
    scheduler.schedule()
    assert [line["step"] for line in lines(folder)] == [1, 2]
    assert [line["step"] for line in lines(folder, child)] == [1]


def test_a_later_wrapper_on_the_class_still_runs(watch, folder, monkeypatch):
    scheduler = watch(Scheduler())
    monkeypatch.setattr(Scheduler, "schedule", lambda self: "wrapped")
    assert scheduler.schedule() == "wrapped"
    assert len(lines(folder)) == 1
