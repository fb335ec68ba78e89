import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import microarray as ma
from microarray.methods import METHODS, method_named
from tests.planted import planted

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the C interface is for Linux")

VALUES = planted(3, 90, 12, missing=0.02)[0]
VALUES[:10] += 6 * np.random.default_rng(0).normal(size=12)  # a module, for ICA
# The host gets Python's BLAS settings, since BLAS's kernel and thread count decide the last digit of its sums.
BLAS = {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")}
SANITIZER = {
    name: value for name, value in os.environ.items() if name in ("LD_PRELOAD", "ASAN_OPTIONS", "PYTHONMALLOC")
}


@pytest.fixture(scope="module")
def texts(cases):
    return list(ma.read_fasta(cases / "both_strands.fa").texts)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("host")
    np.savetxt(folder / "table.txt", VALUES, header="90 12", comments="")
    (folder / "sequences.txt").write_text("\n".join(texts))
    flags = subprocess.check_output([sys.executable, "-m", "microarray", "config", "--cflags", "--libs"], text=True)
    source = Path(__file__).with_name("host.c")
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-pthread"]
    subprocess.run(["cc", "-std=c99", *strict, source, *flags.split(), "-o", folder / "c"], check=True)
    if shutil.which("c++"):
        subprocess.run(["c++", "-xc++", *strict, source, *flags.split(), "-o", folder / "c++"], check=True)
    return folder


def host(folder, *arguments, language="c"):
    """Run with an empty environment, but for the interpreter of a checkout that keeps it elsewhere."""
    if not (folder / language).exists():
        pytest.skip("no C++ compiler")
    beside = Path(ma.__file__).parent.parent / ".venv"
    findable = Path(ma.__file__).is_relative_to(sys.prefix) or beside.resolve() == Path(sys.prefix).resolve()
    environment = BLAS | SANITIZER | ({} if findable else {"MICROARRAY_PYTHON": sys.executable})
    done = subprocess.run([folder / language, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return [line.split() for line in done.stdout.splitlines()]


@pytest.mark.parametrize("language", ["c", "c++"])
def test_clusters_equal_pythons(folder, language):
    settings = {
        "kmeans": {"k": 3, "seed": 4},
        "som": {"grid": "2x2"},
        "model-based": {"k": "2:4", "models": "EII,VVI"},
        "hierarchical": {"k": 3},
        "quality": {},
        "sota": {"k": 3},
        "adaptive": {},
    }
    options = [" ".join(f"{name}={value}" for name, value in each.items()) for each in settings.values()]
    expected = [method_named(name)(VALUES, **each) for name, each in settings.items()] + [ma.flexico(None, VALUES)]
    expected.append(ma.ica(VALUES, components=5, seed=2))
    assert expected[-1].k
    lines = host(folder, "clusters", *options, "", "components=5 seed=2", language=language)
    for line, found in zip(lines, expected, strict=True):
        assert (int(line[0]), float(line[3])) == (found.k, found.centers[0, 1])
        assert list(map(int, line[4:])) == found.labels.tolist()
    assert [int(line[1]) for line in lines] == [0, 0, 0, 89, 0, 0, 0, 0, 0]
    assert [int(line[2]) for line in lines] == [0, 0, 1, 0, 0, 0, 0, 1, 0]


@pytest.mark.parametrize("language", ["c", "c++"])
def test_motifs_equal_pythons(folder, texts, language):
    finders = [ma.strings, ma.greedy, ma.em_motif, ma.gibbs, ma.gibbs_motif]
    for line, finder in zip(host(folder, "motifs", "width=8", language=language), finders, strict=True):
        best = finder(texts, width=8)[0]
        last = best.sites[-1]
        expected = (
            best.consensus,
            f"{best.p_value:.6e}",
            len(best.sites),
            int(last.sequence) - 1,
            last.start,
            last.strand,
        )
        assert line == list(map(str, expected))


@pytest.mark.parametrize("language", ["c", "c++"])
def test_recovers_from_bad_arguments(folder, language):
    assert float(host(folder, "mistakes", language=language)[0][0]) == ma.kmeans(VALUES, 3).scores["inertia"]


def test_host_threads_each_have_their_own_error(folder):
    assert [float(line[0]) for line in host(folder, "threads")] == [ma.kmeans(VALUES, 3).scores["inertia"]] * 4


def test_host_keeps_its_signal_handlers(folder):
    assert host(folder, "signals") == [["1"]]


@pytest.mark.skipif(bool(SANITIZER), reason="the sanitizer holds freed memory back")
def test_ten_thousand_calls_do_not_grow(folder):
    assert int(host(folder, "growth")[0][0]) < 500  # kilobytes


def test_a_wrong_interpreter_is_a_status(folder):
    assert host(folder, "start", "/no/such/python")[0][:3] == ["4", "cannot", "start:"]
    assert host(folder, "start", sys.executable) == [["0"]]


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_every_method_is_declared_and_exported(method):
    include = Path(ma.get_include())
    assert f"ma_status ma_{method.module}(" in (include / "microarray.h").read_text()
    assert f"\0ma_{method.module}\0".encode() in (include.parent / "libmicroarray.so").read_bytes()
