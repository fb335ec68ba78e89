import multiprocessing
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import microarray as ma
from microarray.native import simd
from microarray.native.threads import check_interrupt, map_tasks, thread_count
from tests.planted import planted

TESTS = Path(__file__).parent.parent


@pytest.mark.parametrize("name", [name for name in simd.available() if name != simd.instruction_set()])
def test_each_other_instruction_set_passes_the_tests_of_the_compiled_loops(name):
    chosen = [TESTS / "native" / "test_nearest.py", TESTS / "test_known_answers.py"]
    environment = os.environ | {"MICROARRAY_SIMD": name}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", *chosen], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", simd.available())
def test_an_instruction_set_can_be_forced(command, name):
    environment = os.environ | {"MICROARRAY_SIMD": name}
    assert f"build, {name} instructions" in command("--version", env=environment).stdout
    script = "from microarray.native import distances; print(distances.__file__)"
    path = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert Path(path).parent.name == ("native" if name == "baseline" else name)


def test_an_unknown_instruction_set_is_refused(command):
    assert (
        "can run only baseline" in command("--version", env=os.environ | {"MICROARRAY_SIMD": "neon"}, status=1).stderr
    )


def test_thread_count(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert (thread_count(), thread_count(5)) == (3, 5)
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert 1 <= thread_count() <= os.cpu_count()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_use_threads():
    values = planted(3, 30_000, 20)[0]

    def cluster():
        return ma.kmeans(values, 3, restarts=1, threads=2).k

    assert cluster() == 3
    child = multiprocessing.get_context("fork").Process(target=cluster)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_tasks_keep_their_order_and_report_from_the_calling_thread():
    reports = []
    results = map_tasks(
        lambda n: n * n,
        range(5),
        2,
        progress=lambda *report: reports.append((*report, threading.get_ident())),
        stage="s",
    )
    assert results == [0, 1, 4, 9, 16]
    assert reports == [("s", done, 5, threading.get_ident()) for done in range(1, 6)]


def test_a_failure_stops_the_other_tasks():
    def task(number):
        time.sleep(0.05)
        if number == 0:
            raise ZeroDivisionError
        while True:
            check_interrupt()

    with pytest.raises(ZeroDivisionError):
        map_tasks(task, range(4), 2)


@pytest.mark.skipif(sys.platform != "linux", reason="binding is Linux's")
@pytest.mark.parametrize("setting", ["OMP_PROC_BIND=true", "OMP_PLACES=cores", "GOMP_CPU_AFFINITY=0-1"])
def test_thread_binding_takes_no_core_away(setting, data):
    script = """if True:
        import os, sys, microarray as ma
        before = os.sched_getaffinity(0), dict(os.environ)
        table = ma.read_table(sys.argv[1])
        from microarray.native.threads import map_tasks
        cores = map_tasks(lambda k: ma.kmeans(table, k, restarts=1) and os.sched_getaffinity(0), [2, 3], 2)
        assert (os.sched_getaffinity(0), dict(os.environ)) == before and cores == [before[0]] * 2
    """
    environment = os.environ | dict([setting.split("=")])
    subprocess.run([sys.executable, "-c", script, data / "spellman800.tsv"], env=environment, check=True)
