"""Each method against itself: through each interface, on one thread and two, and on a tenth of the input."""

import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import microarray as ma
from benchmarks.harness import MICROARRAY, Call, Program, seconds_text
from benchmarks.pages import PERFORMANCE, PageTable
from benchmarks.through_c import c_call
from tests.planted import planted

TABLE = PageTable(
    PERFORMANCE,
    "| Method and input | Python | C | Command | One thread over two | Time over a tenth's | MB | A tenth's MB |",
)
WORD = "TGACCGTAGCAT"


def table(rows, columns):
    return planted(20, rows, columns, noise=1 if columns >= 50 else 0.4)[0]


def sequences(count, length):
    random = np.random.default_rng(0)
    letters = np.frombuffer(b"ACGT", "S1")[random.integers(4, size=(count, length))]
    for row, start in zip(letters, random.integers(length - len(WORD), size=count), strict=True):
        row[start : start + len(WORD)] = list(WORD)
    return [row.tobytes().decode() for row in letters]


class Work(NamedTuple):
    method: str
    make: Callable
    count: int  # rows or sequences
    width: int
    settings: Mapping = {}

    @property
    def name(self):
        settings = (f"{name}={value}" for name, value in self.settings.items())
        return ", ".join([f"`{self.method}`", f"{self.count:,}x{self.width}", *settings])


WORK = [
    Work("kmeans", table, 200_000, 50, {"k": 30}),
    Work("som", table, 200_000, 50, {"grid": "10x10"}),
    Work("model_based", table, 100_000, 10, {"k": 20}),
    Work("hierarchical", table, 30_000, 50, {"k": 20}),
    Work("quality", table, 40_000, 50),
    Work("sota", table, 200_000, 50, {"k": 30}),
    Work("adaptive", table, 100_000, 50),
    Work("flexico", table, 20_000, 50),
    Work("ica", table, 60_000, 100),
    *(Work(finder, sequences, 50_000, 200) for finder in ("strings", "greedy", "em_motif", "gibbs", "gibbs_motif")),
]


def python_call(method, data, settings):
    if method == "hierarchical":
        return lambda: ma.hierarchical(data).cut(**settings)
    return partial(getattr(ma, method), *((None, data) if method == "flexico" else (data,)), **settings)


def no_judge(*_):
    return ""


def setup(interface, work):
    return interface(work.method, work.make(work.count, work.width), work.settings), no_judge


def command(work, file):
    """It reads the file and writes a result folder, with its report."""
    data = work.make(work.count, work.width)
    if isinstance(data, list):
        file.write_text("".join(f">s{number}\n{text}\n" for number, text in enumerate(data)))
    else:
        header = "\t".join(["id", *(f"sample{column}" for column in range(data.shape[1]))])
        line = "g%d" + "\t%.3f" * work.width
        np.savetxt(file, np.c_[np.arange(len(data)), data], line, header=header, comments="")
    options = [word for name, value in work.settings.items() for word in ("-k" if name == "k" else f"--{name}", value)]
    group = "motif" if isinstance(data, list) else "cluster"
    return Program("", [*MICROARRAY, group, work.method, file, *options, "-o", "results"], no_judge)


def cells_for(work):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def call(interface, threads=2, count=work.count):
            return Call("", partial(setup, interface, work._replace(count=count))).measure(threads, folder)

        python, serial, tenth = call(python_call), call(python_call, 1), call(python_call, count=work.count // 10)
        interfaces = python, call(c_call), command(work, folder / "input").measure(2, folder)
    return [
        work.name,
        *(seconds_text(measured.seconds) for measured in interfaces),
        f"{serial.seconds / python.seconds:.2f}",
        f"{python.seconds / tenth.seconds:.1f}",
        *(f"{measured.megabytes:,.0f}" for measured in (python, tenth)),
    ]
