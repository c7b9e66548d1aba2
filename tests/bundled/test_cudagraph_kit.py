"""The kit's control flow. tests/live runs it on real tensors."""

import inspect
import sys
import weakref
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.bundled.fake_torch import Gpu, Tensor, torch_on
from tests.bundled.lifting import lift
from tests.bundled.patch_files import PROBED_VERSIONS, load_added


class Cache:
    def __init__(self, capacity=0):
        self.capacity, self.graph_state, self.requests = capacity, None, []

    def ensure_capacity(self, n):
        self.requests.append(n)
        self.capacity = max(self.capacity, n)


def layers(*caches):
    return (SimpleNamespace(kv_cache=cache) for cache in caches)


def double(x):
    return x + x


@pytest.fixture
def gpu():
    return Gpu()


@pytest.fixture
def module(gpu):
    return load_added("vllm/compilation/cudagraph_kit.py", {"torch": torch_on(gpu)})


@pytest.fixture
def kit(module):
    return module.GraphKit()


def test_captures_once_and_every_result_is_valid(module, gpu):
    calls = []

    def add(x, y):
        calls.append((x, gpu.inference))
        return x + y

    runner, first = module.GraphRunner(add), Tensor(gpu, 1)
    assert not runner.captured
    assert runner(first, Tensor(gpu, 2)).item() == 3
    assert runner(Tensor(gpu, 10), Tensor(gpu, 20)).item() == 30
    ((static, in_inference_mode),) = calls
    assert in_inference_mode and static is not first and first.value == 1
    assert [graph.error_mode for graph in gpu.graphs] == ["thread_local"]


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ([], ValueError, "at least one input"),
        ([{}, 5], TypeError, "input 1 must be a tensor, not int"),
        ([{"device": "cpu"}], ValueError, "input 0 must be on a CUDA device, not cpu"),
        ([{}, {"device": "cuda:1"}], ValueError, "input 1 is on cuda:1, but input 0 on cuda:0"),
    ],
)
def test_refuses_inputs_that_cannot_be_captured(inputs, error, message, module, gpu):
    tensors = [Tensor(gpu, 1, **each) if isinstance(each, dict) else each for each in inputs]
    with pytest.raises(error, match=message):
        module.GraphRunner(double)(*tensors)
    assert not gpu.graphs


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([{}, {}], "captured with 1 inputs, not 2"),
        ([{"shape": (2,)}], r"changed its shape: captured float32\[1\] .* given float32\[2\]"),
        ([{"dtype": "int64"}], "changed its dtype"),
        ([{"device": "cuda:1"}], "changed its device"),
    ],
)
def test_refuses_changed_inputs_and_stays_usable(inputs, message, module, gpu):
    runner = module.GraphRunner(double)
    runner(Tensor(gpu, 1))
    with pytest.raises(ValueError, match=message):
        runner(*(Tensor(gpu, 2, **each) for each in inputs))
    assert runner(Tensor(gpu, 3)).item() == 6


def test_a_failed_capture_releases_everything(module, gpu):
    statics = []

    def fails_at_first(x):
        statics.append(weakref.ref(x))
        if len(statics) == 1:
            raise MemoryError
        return x + x

    runner = module.GraphRunner(fails_at_first)
    with pytest.raises(MemoryError):
        runner(Tensor(gpu, 1))
    gpu.catch_up()
    assert not runner.captured and gpu.graphs[0].was_reset and statics[0]() is None
    assert gpu.stream == "default"
    assert runner(Tensor(gpu, 2, shape=(8,))).item() == 4


@pytest.mark.parametrize("mode", ["index", "flash_kvcache"])
def test_attach_grows_and_marks_each_cache_once(mode, module, kit):
    shared, large = Cache(8), Cache(500)
    modules = [object(), *layers(shared, ["vLLM's own kind"], shared, large)]
    assert kit.attach(modules, 128, mode) == 500
    assert shared.requests == large.requests == [128]
    assert shared.graph_state == module.GraphState(mode, 128)
    assert large.graph_state == module.GraphState(mode, 500)


def test_attach_refuses_what_it_cannot_pin(module, kit):
    cache, stuck = Cache(), Cache(4)
    stuck.ensure_capacity = lambda n: None
    with pytest.raises(ValueError, match="mode must be one of"):
        kit.attach(layers(cache), 8, "paged")
    with pytest.raises(ValueError, match="must be positive"):
        kit.attach(layers(cache), 0)
    with pytest.raises(ValueError, match="no module has a kv_cache"):
        kit.attach([object()], 8)
    with pytest.raises(TypeError, match="has no graph_state"):
        kit.attach(layers(SimpleNamespace(ensure_capacity=None, capacity=1)), 8)
    with pytest.raises(RuntimeError, match="grew to 4 of 8"):
        kit.attach(layers(cache, stuck), 8)
    assert cache.graph_state is None

    module.GraphKit().attach(layers(cache), 8)
    with pytest.raises(RuntimeError, match="another kit"):
        kit.attach(layers(cache), 8)


def test_attach_refuses_a_cache_that_is_not_made_yet(kit):
    cache = Cache()
    with pytest.raises(ValueError, match="kv_cache of SimpleNamespace is still None"):
        kit.attach(layers(cache, None), 8)
    assert (cache.capacity, cache.graph_state) == (0, None)


@pytest.fixture
def parallel(gpu, monkeypatch):
    """Stand in for vLLM's parallel state, and give the list of what happens to it."""

    def set_up(ranks):
        events = []

        @contextmanager
        def graph_capture(device):
            events.append(f"enter on {device}")
            try:
                yield SimpleNamespace(stream="vLLM's stream")
            finally:
                replayed = any(work in gpu.queue for work in gpu.graphs[-1].work)
                events.append("too late" if replayed or gpu.capture else "register buffers")

        state = SimpleNamespace(
            model_parallel_is_initialized=lambda: ranks > 0,
            get_tp_group=(lambda: SimpleNamespace(world_size=ranks)) if ranks else None,
            graph_capture=graph_capture,
        )
        monkeypatch.setitem(sys.modules, "vllm.distributed.parallel_state", state)
        return events

    return set_up


@pytest.mark.parametrize(
    ("ranks", "expected"),
    [
        (0, ["capture stream of cuda:0"]),
        (1, ["capture stream of cuda:0"]),
        (2, ["enter on cuda:0", "vLLM's stream", "register buffers"]),
    ],
)
def test_tensor_parallelism_captures_inside_vllms_context(ranks, expected, parallel, module, gpu):
    events = parallel(ranks)

    def step(x):
        events.append(gpu.stream)
        return x + x

    runner = module.GraphRunner(step)
    assert [runner(Tensor(gpu, n)).item() for n in (1, 2)] == [2, 4]
    assert events == expected
    assert gpu.stream == "default"


def test_a_failed_capture_leaves_vllms_context(parallel, module, gpu):
    events, runner = parallel(2), module.GraphRunner(lambda x: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        runner(Tensor(gpu, 1))
    assert events == ["enter on cuda:0", "register buffers"]
    assert not runner.captured and gpu.stream == "default"


@pytest.mark.parametrize("version", PROBED_VERSIONS)
def test_the_release_has_the_parallel_state_that_the_kit_calls(version, release):
    source = release(version) / "vllm/distributed/parallel_state.py"
    assert lift(source, "model_parallel_is_initialized", _TP=None, _PP=None)() is False
    assert lift(source, "get_tp_group", _TP="group")() == "group"
    call = inspect.signature(lift(source, "graph_capture")).bind("cuda:0")
    assert call.arguments == {"device": "cuda:0"}


def test_runners_are_kept_by_name(kit):
    runner = kit.runner("decode", double)
    assert kit.runner("decode", double) is kit["decode"] is runner
    assert kit.runner("verify", double) is not runner
    with pytest.raises(ValueError, match="another function"):
        kit.runner("decode", abs)


def test_a_graph_is_never_replayed_on_a_cache_that_moved(kit, gpu):
    cache = Cache()
    kit.attach(layers(cache), 8)
    runner = kit.runner("decode", double)
    runner(Tensor(gpu, 1))
    cache.ensure_capacity(16)
    with pytest.raises(RuntimeError, match="from 8 to 16 tokens"):
        runner(Tensor(gpu, 1))
    kit.attach(layers(cache), 16)
    assert runner(Tensor(gpu, 2)).item() == 4
    assert [graph.was_reset for graph in gpu.graphs] == [True, False]


def test_release_frees_graphs_and_caches(kit, gpu):
    cache = Cache()
    kit.attach(layers(cache), 8)
    runners = [kit.runner(name, double) for name in ("decode", "verify")]
    for runner in runners:
        runner(Tensor(gpu, 1))
    kit.release()
    kit.release()
    assert [graph.was_reset for graph in gpu.graphs] == [True, True]
    assert cache.graph_state is None
    with pytest.raises(KeyError):
        kit["decode"]
    with pytest.raises(RuntimeError, match="kit was released"):
        runners[0](Tensor(gpu, 1))
