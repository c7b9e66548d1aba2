import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from tests.bundled.affected_build import CUDAGRAPH_UTILS, take_fix_out
from tests.bundled.lifting import lift
from tests.bundled.patch_files import load_added

NAME = "speculator-graph-pool"
AS_DEV_BUILD = ("--vllm-version", "0.28.1.dev1")
CAPTURE = "measured = int(runner.capture_model())"


class Manager:
    use_breakable_cg = False

    def __init__(self):
        self.pool, self.graphs, self._capture_descs = "persistent", {}, {}

    def needs_capture(self):
        return True


class Runner:
    def __init__(self, speculator, error=None):
        class Platform:
            _global_graph_pool = "persistent"

            def graph_pool_handle(self):
                return "throwaway"

        self.platform, self.speculator, self.error = Platform(), speculator, error
        self.cudagraph_manager = Manager()
        self.vllm_config = self.compilation_config = MagicMock()

    def capture_model(self):
        drafting = vars(self.speculator).values() if self.speculator else ()
        managers = [self.cudagraph_manager, *(m for m in drafting if isinstance(m, Manager))]
        for manager in managers:
            manager.graphs["batch"] = "graph"
        self.captured_into = [manager.pool for manager in managers]
        self.global_pool_in_capture = self.platform._global_graph_pool
        if self.error:
            raise self.error
        return 1234


def speculator():
    return SimpleNamespace(prefill=Manager(), decode=Manager(), model="weights")


@pytest.fixture
def profile(monkeypatch):
    def run(tree, runner):
        platforms = SimpleNamespace(current_platform=runner.platform)
        module = load_added(
            "vllm/v1/worker/gpu/speculator_graph_pool.py", {"vllm.platforms": platforms}
        )
        monkeypatch.setitem(sys.modules, module.__name__, module)
        collaborators = """
            CUDAGraphMode gc torch set_current_vllm_config _init_minimal_kv_cache_for_profiling
            compilation_counter CUDAGraphWrapper BreakableCUDAGraphWrapper
            _FULL_GRAPH_PROFILING_SAMPLES _teardown_profiling_state
        """
        return lift(
            tree / CUDAGRAPH_UTILS,
            "profile_cudagraph_memory",
            **{name: MagicMock() for name in collaborators.split()},
            _extrapolate_full_graph_memory=lambda samples, total: 0,
            CudaGraphManager=Manager,
            current_platform=runner.platform,
        )(runner)

    return run


@pytest.fixture
def affected(excerpt):
    tree = excerpt("0.29.0", series="0.28.0")
    take_fix_out(tree / CUDAGRAPH_UTILS)
    return tree


@pytest.fixture
def fixed(affected, bundled):
    bundled(affected, "push", "-a", "--strict", *AS_DEV_BUILD)
    return affected


def test_the_derived_tree_has_the_bug(affected, profile):
    runner = Runner(speculator())
    profile(affected, runner)
    assert runner.captured_into == ["throwaway", "persistent", "persistent"]
    assert runner.speculator.decode.graphs


@pytest.mark.parametrize("error", [None, MemoryError()], ids=["captured", "failed"])
def test_the_speculator_uses_the_throwaway_pool_and_keeps_nothing(error, fixed, profile):
    runner = Runner(speculator(), error)
    managers = [runner.speculator.prefill, runner.speculator.decode]
    if error:
        with pytest.raises(MemoryError):
            profile(fixed, runner)
    else:
        assert profile(fixed, runner) == 1234
    assert runner.captured_into == ["throwaway"] * 3
    assert runner.global_pool_in_capture == "throwaway"
    assert runner.platform._global_graph_pool == "persistent"
    assert [(manager.graphs, manager.pool) for manager in managers] == [({}, None)] * 2
    assert vars(runner.speculator) == {"prefill": None, "decode": None, "model": "weights"}


def test_a_runner_without_a_speculator_is_profiled_as_before(fixed, profile):
    runner = Runner(None)
    assert profile(fixed, runner) == 1234
    assert runner.captured_into == ["throwaway"]


@pytest.mark.parametrize("version", ["0.29.0", "0.35.0"])
def test_present_in_later_releases(version, excerpt, states):
    assert states(excerpt(version, series="0.28.0"), "--from", "0.28.0")[NAME] == "present"


def test_present_in_a_fork_with_its_own_helper(affected, states):
    with (affected / CUDAGRAPH_UTILS).open("a") as file:
        file.write("\n\ndef _profiling_cudagraph_managers(runner):\n    return []\n")
    assert states(affected, *AS_DEV_BUILD)[NAME] == "present"


def test_an_unknown_affected_layout_is_a_conflict(affected, bundled, states):
    file = affected / CUDAGRAPH_UTILS
    file.write_text(file.read_text().replace(CAPTURE, "measured = runner.capture_each_manager()"))
    before = file.read_bytes()
    assert states(affected, *AS_DEV_BUILD)[NAME] == "conflict"
    bundled(affected, "push", "-a", *AS_DEV_BUILD, code=1)
    assert file.read_bytes() == before
