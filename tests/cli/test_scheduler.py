"""Two Dask workers on loopback."""

import socket
import subprocess
import sys
import time

import pytest

distributed = pytest.importorskip("distributed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def cluster(tmp_path):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, *local, "--nthreads", "1", "--no-nanny"]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *arguments], cwd=tmp_path, stderr=subprocess.DEVNULL)
        for arguments in (["scheduler", "--port", str(port), *local], worker, worker)
    ]
    try:
        with distributed.Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield address, client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def tables(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.tsv")}


def test_results_equal_the_local_ones_even_when_a_worker_is_killed(command, data, tmp_path, cluster):
    address, client, workers = cluster
    table = data / "spellman800.tsv"
    run = ["run", table, "--promoters", data / "spellman800_promoters.fa.gz", "--stability", "20", "--no-report"]
    remote = [sys.executable, "-m", "microarray", *run, "--scheduler", address, "-o", "remote"]
    with subprocess.Popen(remote, cwd=tmp_path) as process:
        while process.poll() is None and not all(client.processing().values()):
            time.sleep(0.01)
        assert process.poll() is None, "no task reached the workers"
        workers[0].kill()
        try:
            assert process.wait(120) == 0
        finally:
            process.kill()
    command(*run, "-o", "local")
    assert tables(tmp_path / "remote") == tables(tmp_path / "local")

    grid = ["cluster", "model-based", table, "-k", "2:4", "--models", "EII,VVI"]
    assert command(*grid, "--scheduler", address).stdout == command(*grid).stdout
