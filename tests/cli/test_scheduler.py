"""Dask schedulers and workers, started here on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

import microarray as ma
from microarray.native.threads import map_tasks

distributed = pytest.importorskip("distributed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def started(folder, workers, *worker_options):
    """The address, a client and the processes, with the scheduler first."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, *local, "--nthreads", "1", "--no-nanny", *worker_options]
    environment = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments], cwd=folder, env=environment, stderr=subprocess.DEVNULL
        )
        for arguments in (["scheduler", "--port", str(port), *local], *[worker] * workers)
    ]
    try:
        with distributed.Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=60)
            yield address, client, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(tmp_path):
    with started(tmp_path, 2) as (address, client, processes):
        yield address, client, processes[1:]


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


@pytest.mark.filterwarnings("error::UserWarning")
def test_shared_data_is_sent_once_and_lost_workers_are_an_error(cluster, monkeypatch):
    _, client, _ = cluster
    values, sent, send = np.arange(2e6), [], client.submit

    def submit(function, *arguments, **keywords):
        sent.extend(len(argument) for argument in arguments if isinstance(argument, bytes))
        return send(function, *arguments, **keywords)

    monkeypatch.setattr(client, "submit", submit)
    assert map_tasks(partial(np.take, values), range(10), 1, executor=client.get_executor()) == list(range(10))
    assert values.nbytes < sum(sent) < 1.01 * values.nbytes

    with pytest.raises(ma.InputError, match="workers kept dying"):
        map_tasks(os._exit, [1], 1, executor=client)
    monkeypatch.setattr("microarray.native.dask_tasks.SECONDS_WITHOUT_WORKERS", 0.5)
    with pytest.raises(ma.InputError, match="has no workers"):
        map_tasks(abs, [1], 1, executor=client)


def test_a_worker_without_the_package_and_a_lost_scheduler_take_one_line_each(command, data, tmp_path):
    hide = "import sys; sys.modules['microarray'] = None"
    with started(tmp_path, 1, "--preload", hide) as (address, client, (scheduler, _)):
        job = ["cluster", "kmeans", data / "spellman800.tsv", "-k", 3, "--stability", 4, "-q", "--scheduler", address]
        (line,) = command(*job, status=1).stderr.splitlines()
        assert "a worker lacks this version of microarray" in line

        blocker = client.submit(time.sleep, 60)
        arguments = [sys.executable, "-m", "microarray", *map(str, job)]
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
            while (
                process.poll() is None and client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) < 6
            ):
                time.sleep(0.05)
            del blocker
            client.close()
            scheduler.kill()
            (line,) = process.communicate(timeout=60)[1].splitlines()
        assert process.returncode == 1
        assert "the scheduler was lost" in line
