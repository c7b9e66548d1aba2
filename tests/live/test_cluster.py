"""A real Ray cluster of two nodes with an install each, in a network with only loopback."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sysconfig
import tempfile
import time
from contextlib import suppress

import pytest

from tests.support.cli import VPQ, Result
from tests.support.dists import Environment, make_wheel, run
from tests.support.trees import ENVS, PORT, PROBE, Project, contents, replace_in, write
from vpq.settings import Listener
from vpq.tree.lock import locked

HEAD = "127.0.0.1:6399"
RAY_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "RAY_memory_monitor_refresh_ms": "0",
}


class Cluster:
    def __init__(self, root):
        self.processes = []
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        holder = self.spawn(
            "unshare",
            "--net",
            *as_root,
            "sh",
            "-c",
            "ip link set lo up && ip -o link && exec sleep 3600 >&-",
            stdout=subprocess.PIPE,
        )
        [only_interface] = [line for line in holder.stdout if b",UP" in line]
        assert b"LOOPBACK" in only_interface
        self.enter = [
            "nsenter",
            "--net",
            "--target",
            str(holder.pid),
            *["--user", "--preserve-credentials"] * bool(as_root),
        ]
        # Ray's socket paths have to be short.
        self.scratch = tempfile.mkdtemp(prefix="ray", dir="/tmp")
        self.wheel = make_wheel(root)
        self.nodes = [Environment(root / name, "copy").install(self.wheel) for name in "ab"]

    def spawn(self, *command, **options):
        self.processes.append(
            subprocess.Popen(
                list(map(str, command)),
                start_new_session=True,
                env=os.environ | RAY_SETTINGS,
                **options,
            )
        )
        return self.processes[-1]

    def start(self, environment, *options, prefix=()):
        # This lends the node Ray, but not vpq, which is installed by a .pth file of its own.
        write(environment.site, {"ray.pth": sysconfig.get_path("purelib")})
        assert (
            environment.evaluate("import importlib.util as u; print(u.find_spec('vpq'))") == "None"
        )
        small = ("--node-ip-address=127.0.0.1", "--num-cpus=1", "--object-store-memory=100000000")
        ray = (
            environment.python,
            "-m",
            "ray.scripts.scripts",
            "start",
            "--block",
            "--disable-usage-stats",
        )
        log = environment.folder / f"ray-{len(self.processes)}.log"
        with log.open("w") as output:
            process = self.spawn(
                *self.enter,
                *prefix,
                *ray,
                *small,
                *options,
                stdout=output,
                stderr=output,
                cwd=environment.folder,
            )
        deadline = time.monotonic() + 180
        while "runtime started" not in log.read_text():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)

    def __call__(self, *args, code=0, address=HEAD):
        done = subprocess.run(
            [*self.enter, *VPQ, *args, "--ray", address],
            env=os.environ | RAY_SETTINGS,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return Result(done.returncode, done.stdout, done.stderr)

    def stop(self):
        for process in reversed(self.processes):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        shutil.rmtree(self.scratch, ignore_errors=True)


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    try:
        head = (
            "--head",
            "--port=6399",
            "--include-dashboard=false",
            f"--temp-dir={cluster.scratch}",
        )
        cluster.start(cluster.nodes[0], *head)
        cluster.start(cluster.nodes[1], f"--address={HEAD}")
        yield cluster
    finally:
        cluster.stop()


def test_a_series_across_a_cluster(cluster, tmp_path):
    first, second = (node.site for node in cluster.nodes)
    Project(tmp_path, first).set_series(a=PORT, b=PROBE)
    original = contents(first)
    assert cluster("status").out.count("2 unapplied") == 2
    cluster("verify", code=1)

    replace_in(second / "vllm/envs.py", "PORT = 8000", "PORT = int(input())")
    assert "nothing was changed on any node" in cluster("push", "-a", code=1).err
    assert contents(first) == original

    write(second, {"vllm/envs.py": ENVS + "LOCAL = 1\n"})
    cluster("push", "-a")
    assert "different fingerprints" in cluster("verify", code=1).err
    cluster("pop", "-a")
    assert contents(first) == original

    # A third node shares the second one's install.
    write(second, {"vllm/envs.py": ENVS})
    cluster.start(cluster.nodes[1], f"--address={HEAD}")
    cluster("push", "-a")
    verified = json.loads(cluster("verify", "--json").out)
    assert sorted(node["tree"] for node in verified["nodes"]) == [
        str(first),
        str(second),
        str(second),
    ]
    assert {node["fingerprint"] for node in verified["nodes"]} == {verified["fingerprint"]}

    with locked(first, Listener()):
        assert "no answer in 10 s" in cluster("verify", "--ray-timeout", "10", code=1).out
    assert "can't reach Ray" in cluster("status", address="127.0.0.1:1", code=2).err


def test_a_node_without_vllm_blocks_nothing(cluster, tmp_path):
    cluster.nodes[0].uninstall()
    Project(tmp_path, cluster.nodes[1].site).set_series(a=PORT)
    assert "no vLLM on this node" in cluster("push", "-a").out
    verified = json.loads(cluster("verify", "--json").out)
    assert sorted(node["installed"] for node in verified["nodes"]) == [False, True]
    assert verified["fingerprint"]
    cluster.nodes[1].uninstall()
    assert "no node has vLLM" in cluster("verify", code=2).err


DRIVER = f"""
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy as On

@ray.remote(num_cpus=0)
def port():
    try:
        import vllm.envs
    except RuntimeError as error:
        return "refused" if "is not patched" in str(error) else error
    return vllm.envs.PORT

ray.init("{HEAD}", runtime_env={{"env_vars": {{"OWN": "1"}}}}, log_to_driver=False)
places = [On(node["NodeID"], soft=False) for node in ray.nodes()]
print(*sorted(str(ray.get(port.options(scheduling_strategy=p).remote())) for p in places))
"""


def test_run_reaches_the_workers_of_a_running_ray_or_stops_them(cluster, tmp_path):
    first, second = cluster.nodes
    project, cache = Project(tmp_path, first.site), tmp_path / "cache"
    project.set_series(a=PORT)
    cache.mkdir()
    # This node stands for another machine: it can't see the overlay.
    script = f'mount -t tmpfs none {cache} && exec "$@"'
    cluster.start(
        second, f"--address={HEAD}", prefix=("unshare", "--mount", "sh", "-c", script, "sh")
    )

    def ports():
        command = (
            "run",
            "--venv",
            first.folder,
            "--cache-dir",
            cache,
            "--",
            "python",
            "-c",
            DRIVER,
        )
        return run(*cluster.enter, *VPQ, *command, env=os.environ | RAY_SETTINGS).split()[-3:]

    assert ports() == ["9000", "9000", "refused"]
    project.tree = second.site
    project("push", "-a")
    assert ports() == ["9000", "9000", "9000"]
