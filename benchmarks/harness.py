"""Measuring microarray beside its peers. Each contender runs in a process of its own."""

import importlib.util
import json
import os
import pickle
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("MICROARRAY_DATA", ROOT.parent / "shared" / "data"))
MICROARRAY = [sys.executable, "-m", "microarray"]
MAX_REPEATS = 5
PATIENCE = 2.0  # seconds; slower work is repeated less
MIN_TOTAL = 0.1  # seconds; quicker work is repeated more


class Measurement(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory of the whole process
    quality: str


def repeated(once: Callable[[], float]) -> float:
    """The median of a few timings."""
    times = [once()]
    while sum(times) < (PATIENCE if len(times) < MAX_REPEATS else MIN_TOTAL):
        times.append(once())
    return statistics.median(times)


def seconds_text(seconds: float) -> str:
    return f"{float(f'{seconds:.2g}'):f}".rstrip("0").rstrip(".") if seconds < 10 else f"{seconds:.0f}"


def run_process(command: Sequence[object], threads: int, folder: Path) -> tuple[float, float, str]:
    """Wall seconds, peak megabytes and standard output."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    environment |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], str(threads))
    environment["PYTHONPATH"] = str(ROOT)
    with tempfile.TemporaryFile("w+") as out, tempfile.NamedTemporaryFile("r") as report:
        launch = [sys.executable, "-IS", ROOT / "benchmarks" / "launch.py", report.name, *map(str, command)]
        ended = subprocess.run(launch, cwd=folder, env=environment, stdout=out, stderr=subprocess.PIPE, text=True)
        if ended.returncode:
            raise RuntimeError(f"{command[0]} failed: {ended.stderr[-2000:]}")
        seconds, megabytes = map(float, report.read().split())
        out.seek(0)
        return seconds, megabytes, out.read()


@dataclass
class Call:
    """A library call, timed alone. `setup()` loads the data and returns the call, and a judge of its answer.

    `setup` must be picklable: a module's function, or a `functools.partial` of one.
    """

    name: str
    setup: Callable[[], tuple[Callable[[], Any], Callable[[Any], str]]]
    needs: str = "microarray"  # a module
    threads: tuple[int, ...] = (1, 2)

    def installed(self) -> bool:
        return importlib.util.find_spec(self.needs) is not None

    def measure(self, threads: int, folder: Path) -> Measurement:
        (folder / "setup").write_bytes(pickle.dumps(self.setup))
        _, megabytes, output = run_process([sys.executable, "-m", "benchmarks.harness"], threads, folder)
        seconds, quality = json.loads(output.splitlines()[-1])
        return Measurement(seconds, megabytes, quality)


@dataclass
class Program:
    """A whole process, started in an empty folder. `judge` gets that folder and the standard output."""

    name: str
    command: Sequence[object]
    judge: Callable[[Path, str], str]
    needs: Sequence[str] = ()  # other programs
    threads: tuple[int, ...] = (2,)

    def installed(self) -> bool:
        return all(shutil.which(str(program)) for program in (self.command[0], *self.needs))

    def measure(self, threads: int, folder: Path) -> Measurement:
        runs: list[tuple[float, str]] = []

        def once() -> float:
            own = Path(tempfile.mkdtemp(dir=folder))
            seconds, megabytes, output = run_process(self.command, threads, own)
            runs.append((megabytes, self.judge(own, output)))
            return seconds

        return Measurement(repeated(once), *runs[0])


@dataclass
class RCall:
    """A call in R, timed alone. `table()` gives the matrix `x`; `quality` is R code on `result` that gives text."""

    name: str
    package: str
    table: Callable[[], Any]
    call: str
    quality: str
    threads: tuple[int, ...] = (1,)

    def installed(self) -> bool:
        return self._rscript() is not None

    def _rscript(self) -> str | None:
        """The first R on the path that has the package."""
        for program in filter(None, (shutil.which("Rscript", path=folder) for folder in os.get_exec_path())):
            if subprocess.run([program, "-e", f"library({self.package})"], capture_output=True).returncode == 0:
                return program
        return None

    def measure(self, threads: int, folder: Path) -> Measurement:
        values = self.table()
        values.astype("<f8").tofile(folder / "x")
        (folder / "call.R").write_text(f"""
            suppressMessages(library({self.package})); set.seed(1)
            x <- matrix(readBin("x", "double", {values.size}), {len(values)}, byrow = TRUE)
            times <- c()
            while (length(times) < {MAX_REPEATS} && sum(times) < {PATIENCE})
                times <- c(times, system.time(result <- {{ {self.call} }})[["elapsed"]])
            cat("\\n", median(times), "\\t", {{ {self.quality} }}, "\\n", sep = "")""")
        _, megabytes, output = run_process([self._rscript(), "call.R"], threads, folder)
        seconds, quality = output.splitlines()[-1].split("\t")
        return Measurement(float(seconds), megabytes, quality)


Contender = Call | Program | RCall


@dataclass
class Case:
    """One piece of work. `target` is the least ratio wanted against each peer."""

    name: str
    ours: Contender
    peers: Sequence[Contender]
    target: float = 3
    needs_data: bool = True  # it reads files under DATA


def best_of_threads(contender: Contender) -> Measurement:
    """The contender's quickest showing."""
    with tempfile.TemporaryDirectory() as folder:
        return min(contender.measure(threads, Path(folder)) for threads in contender.threads)


def time_pickled_call() -> None:
    """The child process of a `Call`."""
    call, judge = pickle.loads(Path("setup").read_bytes())()
    answers = []

    def once() -> float:
        answers.clear()
        start = time.perf_counter()
        answers.append(call())
        return time.perf_counter() - start

    print("\n" + json.dumps([repeated(once), judge(answers[0])]))


if __name__ == "__main__":
    time_pickled_call()
