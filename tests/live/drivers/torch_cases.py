"""Checks of the added modules that need real torch.

Usage: torch_cases.py MODEL RESULT CASE, with the modules importable by their bare names.
"""

import contextlib
import io
import json
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import TestCase

import steptime
import torch
from cudagraph_kit import GraphKit, GraphRunner, write_kv

raises = TestCase().assertRaisesRegex
WIDTH, TOKENS = 8, 6


class Cache:
    def __init__(self, device):
        self.k = self.v = torch.zeros(1, 0, WIDTH, device=device)
        self.graph_state = None

    @property
    def capacity(self):
        return self.k.shape[1]

    def ensure_capacity(self, n):
        padding = (0, 0, 0, max(n - self.capacity, 0))
        self.k, self.v = (torch.nn.functional.pad(each, padding) for each in (self.k, self.v))


class Attention(torch.nn.Module):
    def __init__(self, device):
        super().__init__()
        self.qkv = torch.nn.Linear(WIDTH, 3 * WIDTH, device=device)
        self.kv_cache = Cache(device)

    def whole_sequence(self, x):
        q, k, v = self.qkv(x).chunk(3, dim=-1)
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    def step(self, x, position):
        cache = self.kv_cache
        q, k, v = self.qkv(x).chunk(3, dim=-1)
        write_kv(cache.k, cache.v, k, v, position)
        seen = torch.arange(cache.graph_state.capacity, device=x.device) <= position
        return torch.nn.functional.scaled_dot_product_attention(q, cache.k, cache.v, seen[None])


@torch.no_grad()
def check_decode(device, make_step):
    torch.manual_seed(0)
    layer, kit = Attention(device), GraphKit()
    x = torch.randn(1, TOKENS, WIDTH, device=device)
    expected = layer.whole_sequence(x)
    assert kit.attach(torch.nn.Sequential(layer).modules(), max_tokens=16) == 16
    step = make_step(kit, layer.step)
    outputs = [step(x[:, [n]], torch.tensor(n, device=device)).clone() for n in range(TOKENS)]
    torch.testing.assert_close(torch.cat(outputs, dim=1), expected, atol=1e-4, rtol=1e-4)
    kit.release()
    assert layer.kv_cache.graph_state is None


def pinned_decode_is_exact():
    check_decode("cpu", lambda kit, step: step)


def graphed_decode_is_exact():
    check_decode("cuda", lambda kit, step: kit.runner("decode", step))


def writer_stores_at_the_position():
    for position in (torch.tensor(3), torch.tensor([3], dtype=torch.int32)):
        for dim in (-2, 1):
            caches = torch.zeros(2, 1, 6, 6, 4)
            new = torch.rand_like(caches[0].narrow(dim, 0, 2)) + 1
            write_kv(*caches, new, -new, position, token_dim=dim)
            assert torch.equal(caches[0].narrow(dim, 3, 2), new)
            assert torch.equal(caches[1].narrow(dim, 3, 2), -new)
            assert caches.count_nonzero() == 2 * new.numel()

    # A meta tensor has no data, so any read on the host would raise.
    cache, new = torch.zeros(1, 6, 4, device="meta"), torch.zeros(1, 1, 4, device="meta")
    write_kv(cache, cache, new, new, torch.tensor(3, device="meta"))


def writer_takes_a_smaller_batch():
    caches, position = torch.zeros(2, 4, 3, 6, 8), torch.tensor(5)
    new = torch.rand(2, 3, 1, 8) + 1
    write_kv(*caches, new, -new, position)
    assert torch.equal(caches[:, :2, :, 5:], torch.stack([new, -new]))
    assert caches.count_nonzero() == 2 * new.numel()

    with raises(ValueError, "a batch of 2 does not fit a cache for 1"):
        write_kv(*caches[:, :1], new, new, position)
    with raises(ValueError, "k has a batch of 2, but v of 1"):
        write_kv(*caches, new, new[:1], position)

    # With the tokens first, there is no batch.
    for dim in (0, -2):
        caches = torch.zeros(2, 6, 8)
        write_kv(*caches, torch.ones(1, 8), torch.ones(1, 8), position, token_dim=dim)
        assert caches.sum(-1).tolist() == [[0, 0, 0, 0, 0, 8]] * 2


def bad_tensors_are_refused():
    cache, new = torch.zeros(1, 6, 4), torch.ones(1, 1, 4)
    for position, error, message in [
        (3, TypeError, "must be a tensor"),
        (torch.tensor(3.0), ValueError, "one int32 or int64"),
        (torch.tensor([3, 4]), ValueError, "one int32 or int64"),
        (torch.tensor(3, device="meta"), ValueError, "position is on meta"),
    ]:
        with raises(error, message):
            write_kv(cache, cache, new, new, position)
    assert not cache.any()
    with raises(ValueError, "must be on a CUDA device, not cpu"):
        GraphRunner(torch.neg)(new)


def changed_inputs_are_refused():
    runner, x = GraphRunner(torch.neg), torch.ones(4, device="cuda")
    assert runner(x).tolist() == [-1] * 4
    for inputs, message in [([x, x], "1 inputs"), ([x[:1]], "shape"), ([x.half()], "dtype")]:
        with raises(ValueError, message):
            runner(*inputs)
    assert runner(x + 1).tolist() == [-2] * 4


def failed_capture_is_released():
    runner, x = GraphRunner(lambda x: x * x.sum().item()), torch.ones(4, device="cuda")
    stream = torch.cuda.current_stream()
    with raises(RuntimeError, "captur"):
        runner(x)
    assert not runner.captured
    assert torch.cuda.current_stream() == stream
    assert GraphRunner(torch.neg)(x).tolist() == [-1] * 4


def steptime_reads_events_without_waiting():
    class Runner:
        device = torch.device("cuda")

        def execute_model(self):
            torch.cuda._sleep(500_000_000)  # clock cycles: a few tenths of a second

    os.environ.update(STEPTIME="1", STEPTIME_RAW_START="0")
    runner = Runner()
    runner.execute_model()
    torch.cuda.synchronize()
    steptime.attach(SimpleNamespace(model_runner=runner))
    with contextlib.redirect_stderr(io.StringIO()) as printed:
        runner.execute_model()
        assert not torch.cuda.current_stream().query() and not printed.getvalue()
        torch.cuda.synchronize()
        runner.execute_model()
    cpu, gpu = re.search(r"i=0 .* cpu=(\S+) gpu=(\S+)", printed.getvalue()).groups()
    assert float(cpu) < 50 < float(gpu)


if __name__ == "__main__":
    _, result, case = sys.argv[1:]
    globals()[case]()
    Path(result).write_text(json.dumps("passed"))
