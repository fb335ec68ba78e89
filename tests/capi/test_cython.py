import subprocess
import sys
from pathlib import Path

import numpy as np

import microarray as ma
from tests.planted import planted

SETUP = f"""
from Cython.Build import cythonize
from setuptools import Extension, setup
flags = {["-fopenmp"] if sys.platform == "linux" else []}
module = Extension("consumer", ["consumer.pyx"], extra_compile_args=["-O0", *flags], extra_link_args=flags)
setup(ext_modules=cythonize([module], include_path=[{str(Path(ma.__file__).parent.parent)!r}]))
"""


def test_another_package_calls_the_loops_inside_prange(tmp_path, monkeypatch):
    (tmp_path / "setup.py").write_text(SETUP)
    (tmp_path / "consumer.pyx").write_text(Path(__file__).with_name("consumer.pyx").read_text())
    subprocess.run([sys.executable, "setup.py", "-q", "build_ext", "--inplace"], cwd=tmp_path, check=True)
    monkeypatch.syspath_prepend(tmp_path)
    import consumer

    values = planted(3, 200, 21, missing=0.1)[0]
    centers = np.nan_to_num(values[:5])
    labels, distances = np.empty(200, np.intp), np.empty(200)
    consumer.nearest(values, centers, labels, distances)
    expected = np.nansum((values[:, None] - centers) ** 2, axis=2)
    assert np.array_equal(labels, expected.argmin(axis=1))
    assert np.allclose(distances, expected.min(axis=1))

    random = np.random.default_rng(0)
    texts, matrix = random.integers(4, size=(9, 50), dtype=np.uint8), random.dirichlet(np.ones(4), size=7)
    windows = np.lib.stride_tricks.sliding_window_view(texts, 7, axis=1)
    assert np.allclose(consumer.total_odds(texts, matrix), (4 * matrix[range(7), windows]).prod(axis=2).sum(axis=1))


def test_get_include_holds_the_header():
    assert Path(ma.get_include(), "microarray.h").is_file()
