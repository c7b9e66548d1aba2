from unittest.mock import MagicMock

import pytest

from tests.bundled.lifting import lift

CONNECTOR = "vllm/distributed/kv_transfer/kv_connector/v1/mooncake/mooncake_connector.py"
COLLABORATORS = """
    logger get_ip get_tensor_model_parallel_rank get_tensor_model_parallel_world_size get_pp_group
    ThreadPoolExecutor asyncio threading _async_loop get_current_attn_backend get_kv_cache_layout
    TpKVTopology zmq msgspec MooncakeXferMetadata MooncakeXferResponse
"""


def worker(tree, role, launches):
    """The tree's own worker class, with no network under it, and its server class."""
    server = MagicMock()
    worker_class = lift(
        tree / CONNECTOR,
        "MooncakeConnectorWorker",
        **{name: MagicMock() for name in COLLABORATORS.split()},
        TransferEngine=lambda: MagicMock(initialize=lambda *_: 0),
        MooncakeBootstrapServer=server,
        should_launch_bootstrap_server=lambda config: launches,
        get_mooncake_bootstrap_addr=lambda config: ("127.0.0.1", 0),
    )
    del worker_class.__del__
    config = MagicMock()
    config.kv_transfer_config.kv_role = role
    config.parallel_config.pipeline_parallel_size = 1
    return worker_class(config, "engine"), server


def test_a_worker_without_a_server_has_none(release, patched):
    tree = patched("0.18.1")
    for role, launches in [("kv_consumer", True), ("kv_producer", False), ("kv_both", False)]:
        with pytest.raises(AttributeError, match="bootstrap_server"):
            _ = worker(release("0.18.1"), role, launches)[0].bootstrap_server
        fixed, server = worker(tree, role, launches)
        assert fixed.bootstrap_server is None
        fixed.shutdown()
        server.assert_not_called()


def test_a_launched_server_is_still_shut_down(patched):
    sender, server = worker(patched("0.18.1"), "kv_producer", launches=True)
    assert sender.bootstrap_server is server.return_value
    sender.shutdown()
    server.return_value.shutdown.assert_called_once_with()


@pytest.mark.parametrize("version", ["0.19.0", "0.35.0"])
def test_upstreams_guard_counts_as_present(version, excerpt, states):
    tree = excerpt(version, series="0.18.1")
    assert states(tree, "--from", "0.18.1")["mooncake-bootstrap-init"] == "present"
