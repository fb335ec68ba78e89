"""Control groups, laid out in a scratch folder as the kernel lays them out."""

import os
import re
import resource
import subprocess
import sys

import pytest

import microarray as ma
from microarray.core import limits

V1 = """1 0 0:1 {root} {0}/cpu rw shared:1 - cgroup cgroup rw,cpu,cpuacct
2 0 0:2 {root} {0}/memory rw - cgroup cgroup rw,memory"""
V2 = "1 0 0:1 {root} {0} rw - cgroup2 cgroup2 rw"
GB = 10**9


def v1_files(group, quota, memory):
    return {
        f"cpu/{group}/cpu.cfs_quota_us": quota,
        f"cpu/{group}/cpu.cfs_period_us": 100000,
        f"memory/{group}/memory.limit_in_bytes": memory,
    }


LAYOUTS = {
    "v2": (V2, "/", "0::/", {"cpu.max": "250000 100000", "memory.max": GB}),
    "v2, limited above": (
        V2,
        "/",
        "0::/job/step",
        {"job/cpu.max": "300000 100000", "job/memory.max": GB}
        | {"job/step/cpu.max": "max 100000", "job/step/memory.max": "max"},
    ),
    "v1, limited above": (
        V1,
        "/",
        "2:memory:/job/step\n1:cpu,cpuacct:/job/step",
        v1_files("job", 300000, GB) | v1_files("job/step", -1, 2**63 - 4096),
    ),
    "v1, in a container": (V1, "/docker/a", "2:memory:/docker/a\n1:cpu,cpuacct:/docker/a", v1_files(".", 300000, GB)),
}


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)


@pytest.mark.parametrize(("mounts", "root", "groups", "files"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_tightest_limit_holds(tmp_path, mounts, root, groups, files):
    for name, text in (files | {"cgroup": groups, "mountinfo": mounts.format(tmp_path, root=root)}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (limits.core_limit(), limits.memory_limit()) == (3, GB)
    with pytest.raises(ma.LimitError, match=r"needs 2\.0 GB of memory, and there is 1\.0 GB"):
        limits.require_memory(2 * GB, "this", "try less")


def test_without_control_groups_the_machine_is_the_limit():
    assert limits.core_limit() == 64
    assert limits.memory_limit() > GB


@pytest.mark.skipif(sys.platform != "linux" or "ASAN_OPTIONS" in os.environ, reason="needs a limit on address space")
@pytest.mark.parametrize(
    ("work", "message"),
    [
        ("limits.require_memory(5e9, 'this', 'try less')", r"this needs 5\.0 GB of memory"),
        ("ma.kmeans(np.broadcast_to(1.0, (10**6, 1000)), 2)", r"the next step needs at least 8\.0 GB"),
    ],
)
def test_a_refusal_under_ulimit_gives_the_need_and_the_limit(work, message):
    code = f"import numpy as np, microarray as ma; from microarray.core import limits; {work}"
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (GB, GB)),
        capture_output=True,
        text=True,
    )
    assert re.search(rf"LimitError: .*{message}, and ulimit -v leaves \d+ MB of its 1\.0 GB", done.stderr)


def test_a_chromosome_is_refused_with_the_size_of_the_whole_of_it(tmp_path, monkeypatch):
    monkeypatch.setattr("microarray.io.sequence.genome.memory_limit", lambda: 10**6)
    (tmp_path / "genome.fa").write_text(">1\n" + f"{'A' * 79}\n" * 99_000 + ">2\n" + f"{'A' * 79}\n" * 50_000)
    (tmp_path / "genes.gff").write_text("1\t.\tgene\t900\t990\t.\t+\t.\tID=a\n")
    with pytest.raises(ma.LimitError, match="needs 10 MB of memory, and there is 1 MB"):
        ma.promoters(tmp_path / "genome.fa", tmp_path / "genes.gff")
