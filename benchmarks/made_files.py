"""Input files that the benchmarks of reading, preparing and writing make for themselves, when they first need them."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import Program

FOLDER = tempfile.TemporaryDirectory()


class Made:
    """`write(path, *settings)` makes the file when its path is first asked for."""

    def __init__(self, write, *settings):
        self.write, self.settings = write, settings
        self.path = Path(FOLDER.name, "-".join(map(str, [write.__name__, *settings])))

    def __str__(self):
        if not self.path.exists():
            self.write(self.path, *self.settings)
        return str(self.path)


def script(name, code, path, shown):
    """Python code that has the file as `path`, as a whole process."""
    source = f"import sys; path = sys.argv[1]; {code}; print({shown})"
    return Program(name, [sys.executable, "-c", source, path], lambda _, output: output.strip())


def grouped_values(rows, columns, missing=0.05, seed=0):
    """Eight groups of rows."""
    random = np.random.default_rng(seed)
    values = np.random.default_rng(1).normal(size=(8, columns))[np.arange(rows) % 8]
    values += 0.7 * random.normal(size=values.shape)
    values[random.random(values.shape) < missing] = np.nan
    return values


def table(path, rows, columns, style=".4f", missing=0.05):
    line, step = "g%d" + f"\t%{style}" * columns + "\n", 8 * (10_000 // columns + 1)
    with path.open("w") as out:
        out.write("gene" + "".join(f"\ts{column}" for column in range(columns)) + "\n")
        for start in range(0, rows, step):
            block = grouped_values(min(step, rows - start), columns, missing, start + 2).tolist()
            out.write("".join(line % (row, *values) for row, values in enumerate(block, start)).replace("nan", "NA"))


def fasta(path, count, length, prefix="g"):
    random = np.random.default_rng(0)
    with path.open("wb") as out:
        for number in range(count):
            text = np.frombuffer(b"ACGT", np.uint8)[random.integers(0, 4, length, np.uint8)].tobytes()
            out.write(f">{prefix}{number}\n".encode())
            out.writelines(text[start : start + 60] + b"\n" for start in range(0, length, 60))
