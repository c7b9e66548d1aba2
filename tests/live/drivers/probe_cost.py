"""For scripts/benchmark.py: what each probe adds to a step of vLLM's real scheduler.

Usage: probe_cost.py MODEL RESULT. Writes [case, the probe's cost, the batch, the step's cost] rows,
in median microseconds of CPU time.
"""

import json
import os
import statistics
import sys
import time
import timeit
from pathlib import Path
from types import SimpleNamespace

from schedule import answer, build
from vllm.v1.core.sched import kv_snapshot
from vllm.v1.worker import steptime


class Frozen:
    """A scheduler's state behind a schedule() that does nothing, leaving the probe's cost."""

    def __init__(self, scheduler):
        vars(self).update(vars(scheduler), get_request_counts=scheduler.get_request_counts)

    def schedule(self):
        pass


class IdleRunner:
    device = SimpleNamespace(type="cpu")

    def execute_model(self, scheduler_output):
        pass


def microseconds(call, number):
    runs = timeit.repeat(call, timer=time.thread_time, number=number, repeat=9)
    return round(statistics.median(runs) / number * 1e6, 2)


def decoding(model, requests):
    limits = {"max_num_seqs": requests, "max_num_batched_tokens": 1 << 18, "num_blocks": 20_000}
    scheduler = build(model, requests, prompt_tokens=800, new_tokens=200, **limits)
    answer(scheduler, scheduler.schedule())
    assert len(scheduler.running) == requests
    return scheduler


def snapshot_cost(scheduler, period_ms, number):
    os.environ.update(VPQ_KV_SNAPSHOT_DIR="snapshots", VPQ_KV_SNAPSHOT_PERIOD_MS=str(period_ms))
    frozen = Frozen(scheduler)
    kv_snapshot.attach(frozen)
    return microseconds(frozen.schedule, number)


def step_cost(scheduler):
    return microseconds(lambda: answer(scheduler, scheduler.schedule()), 16)


def main(model, result):
    small, large = decoding(model, 16), decoding(model, 256)
    os.environ["STEPTIME"] = "1"
    runner, batch = IdleRunner(), SimpleNamespace(total_num_scheduled_tokens=16)
    steptime.attach(SimpleNamespace(model_runner=runner))
    costs = [
        ("`kv-snapshot`, no line", snapshot_cost(small, 10**9, 10_000), 16),
        ("`kv-snapshot`, a line", snapshot_cost(small, 0, 200), 16),
        ("`kv-snapshot`, a line", snapshot_cost(large, 0, 20), 256),
        ("`steptime`, without CUDA", microseconds(lambda: runner.execute_model(batch), 4096), 16),
    ]
    steps = {16: step_cost(small), 256: step_cost(large)}
    Path(result).write_text(json.dumps([(*row, steps[row[-1]]) for row in costs]))


if __name__ == "__main__":
    main(*sys.argv[1:])
