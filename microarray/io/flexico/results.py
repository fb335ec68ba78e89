"""FlexiCo's result files. The three text files have the layouts of the original FlexiCoClustering."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, TextIO

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.clustering import UNASSIGNED
from microarray.core.flexico import FlexicoClustering, Refinement, Snapshot
from microarray.io.flexico.heat_maps import heat_maps
from microarray.io.flexico_checkpoint import write_checkpoint
from microarray.io.output.results import Files

CHECKPOINT, LOG, REFINEMENT = "checkpoint.json", "Output.txt", "EMRefinement.txt"
_RULE = "=" * 51 + "\n"
_LONG_RULE = "=" * 68 + "\n"


def flexico_files(found: FlexicoClustering) -> Files:
    """The files beyond its tables, except the log, which `AnnealingLog` collects during the run."""
    files: Files = {**heat_maps(found.table, found.binary_columns, found.labels)}
    if found.checkpoint:
        files[CHECKPOINT] = partial(write_checkpoint, found.checkpoint)
    if found.cluster_file:
        files[found.cluster_file] = partial(write_cluster_file, found)
    if len(found.refinements) > 1:
        files[REFINEMENT] = partial(write_refinement, found)
    return files


class AnnealingLog:
    """`Output.txt`. It collects snapshots as they come, and follows the `earlier` text of a resumed run."""

    def __init__(self, earlier: str = "") -> None:
        self._earlier = earlier
        self._blocks: list[str] = []
        self._score, self._solution, self._hits = np.inf, "", 0

    def add(self, snapshot: Snapshot) -> None:
        if snapshot.score != self._score:  # blocks share the long line of labels for as long as it holds
            self._score, self._solution, self._hits = snapshot.score, _solution(snapshot.labels, snapshot.score), 0
        self._hits += 1
        progress = (
            f"{_RULE}Current best score: {snapshot.score!r}\n"
            f"Current best modules: {snapshot.labels.max() + 1}\n"
            f"Current best score number of hits found: {self._hits}\n"
            f"Current temperature step: {snapshot.step}\n{_RULE}{_RULE}"
            f"Finishing temperature: {snapshot.temperature:.6g}\n"
            f"Acceptance ratio: : {100 * snapshot.acceptance:.4g}\n{_RULE}{_RULE}"
        )
        self._blocks += [f"Iteration: {snapshot.step}\n", self._solution, progress]

    def write(self, found: FlexicoClustering, cluster_file: str, seconds: float, out: TextIO) -> None:
        settings = found.provenance.settings
        modules = (found.labels != UNASSIGNED).sum() if settings["start"] == "agglomerative" else 1
        out.write(f"{self._earlier}{_LONG_RULE}{'=' * 26} RUNTIME PARAMETERS {'=' * 22}\n")
        out.writelines(f"{name:38}: {value}\n" for name, value in _parameters(found, cluster_file).items())
        out.write(f"{_LONG_RULE}{_RULE}Starting modules {modules} Total score {found.starting_score!r}\n{_RULE}")
        out.writelines(self._blocks)
        out.write(f"\nBest solution found\n{_solution(found.annealed_labels, found.annealed_score)}")
        out.write(f"Total time: {seconds / 60:.4f}minutes\n")


def _parameters(found: FlexicoClustering, cluster_file: str) -> Mapping[str, Any]:
    settings = found.provenance.settings
    return {
        "Number of Items": found.table.shape[0],
        "Number of binary     inputs": found.binary_columns,
        "Number of continuous values": found.table.shape[1] - found.binary_columns,
        "Operation mode": settings["start"].capitalize(),
        "Score function": settings["criterion"],
        "Merge/Split move probability": settings["merge_split_probability"],
        "Maximum iterations per temperature": settings["moves"],
        "Starting temperature": settings["start_temperature"],
        "Temperature reduction factor": settings["cooling"],
        "Maximum temperatures": settings["max_temperatures"],
        "Maximum score repeats": settings["patience"],
        "Random seed": settings["seed"],
        "EMIterations": settings["em_iterations"],
        "Output interval": settings["output_interval"],
        "Module output file": cluster_file,
        "NormExp": int(settings["standardize"]),
        "Score": settings["score"],
    }


def _solution(labels: Indices, score: float) -> str:
    return f"Solution with {labels.max() + 1} modules\nTotal score {score!r}\nModules\n{_line('%d ', labels)}\n"


def _line(each: str, numbers: Floats | Indices) -> str:
    return (each * len(numbers) % tuple(numbers.tolist())).replace("nan", "NaN")


def write_cluster_file(found: FlexicoClustering, out: TextIO) -> None:
    """Each cluster's members, parameters and rows."""
    bits, table = found.binary_columns, found.table
    row_format = f"%-10s : {'%.0f ' * bits}: {'% .9f ' * (table.shape[1] - bits)}\n"
    out.write(f"\n\nBest solution found\nSolution with {found.k} modules\nTotal score {found.score!r}\n\nModules\n")
    by_cluster = np.argsort(found.labels, kind="stable")[(found.labels == UNASSIGNED).sum() :]
    for cluster, rows in enumerate(np.split(by_cluster, np.cumsum(found.sizes)[:-1])):
        names = [re.sub(r"[\t\r\n]", " ", table.row_names[row]) for row in rows.tolist()]
        means, variances = found.modules.means[cluster], found.modules.variances[cluster]
        out.write(f"Module {cluster + 1}\nGenes: " + "".join(f"{name}\t" for name in names))
        out.write("\nRegulation\n" + _line("%.7f\t", means[:bits]))
        out.write("\nExpression\n" + _line("% .9f\t", means[bits:]) + "\n" + _line("% .9f\t", variances))
        out.write("\nGene patterns\n")
        out.writelines(row_format % (name, *row) for name, row in zip(names, table.values[rows].tolist(), strict=True))
        out.write("\n\n")


def write_refinement(found: FlexicoClustering, out: TextIO) -> None:
    """`EMRefinement.txt`, in which rows and modules count from 0."""
    for iteration, step in enumerate(found.refinements, -1):
        initial = iteration < 0
        title = f"Parameter values for EMRefiner for iteration: {iteration}"
        out.write(f"{'Initial parameter values for EMRefiner' if initial else title}\n")
        out.writelines(_module_lines(step, found.binary_columns))
        if step.memberships is not None:
            out.write("Initial Marginal density\n" if initial else f"Marginal density for iteration: {iteration}\n")
            best = np.where(np.isnan(step.memberships[:, 0]), UNASSIGNED, step.memberships.argmax(axis=1))
            row_format = f" %d {'%.7f ' * step.memberships.shape[1]} :  %d\n"
            pairs = enumerate(zip(step.memberships.tolist(), best.tolist(), strict=True))
            out.writelines(row_format % (row, *probabilities, module) for row, (probabilities, module) in pairs)
            out.write("" if initial else _line("%d ", best) + "\n")
        out.write("" if initial else f"Log-likelihood for iteration {iteration} is {step.log_likelihood:.6f}\n\n")


def _module_lines(step: Refinement, bits: int) -> Iterable[str]:
    weights, means, variances = step.modules
    yield f"EM refinement with {len(weights)} modules\nMixing parameters\n{_line('%.7f  ', weights)} \n"
    yield "Bernoulli parameters \n"
    yield from (
        f"Module {module}:{_line('%.7f ', probabilities)}\n" for module, probabilities in enumerate(means[:, :bits])
    )
    yield "Normal parameters \n"
    for module, pairs in enumerate(np.stack([means[:, bits:], variances], axis=2).tolist()):
        yield f"Module {module}:{''.join(f'({mean:.7f},{variance:.7f}) ' for mean, variance in pairs)}\n"
    yield "\n"
