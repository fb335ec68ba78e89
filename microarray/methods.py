"""The one list of methods, from which the commands, `run`, the man pages, the report and C all draw.

It imports no method until one is asked for, so that `microarray --help` is quick.
"""

import importlib
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from microarray.core.errors import ParameterError


class Method(NamedTuple):
    """One method. It is the function `module` in `microarray/FAMILY/MODULE.py`, and that name is its command too."""

    family: Literal["cluster", "motif"]
    name: str  # its command
    module: str
    title: str  # as it reads after "by", in the report
    summary: str  # its line in the list of commands
    examples: tuple[str, ...]  # what follows `microarray FAMILY NAME`
    files: tuple[str, ...] = ()  # those that it writes beyond its family's; microarray(5) describes each
    entry_point: str = ""  # the function that the command and `run` call, if it is not the one named `module`
    own_command: bool = False  # whether `cli/methods/MODULE.py` holds its command, in place of the family's
    in_run: bool = True  # whether `run` can use it: one table in and a `Clustering` out, or a motif finder
    needs_replicates: bool = False  # whether a study reaches it sample by sample, rather than as group means

    @property
    def function(self) -> Callable[..., Any]:
        """The function that does the work."""
        module = importlib.import_module(f"microarray.{self.family}.{self.module}")
        function: Callable[..., Any] = getattr(module, self.entry_point or self.module)
        return function

    @property
    def commands(self) -> list[str]:
        """The examples, as they are typed."""
        return [f"microarray {self.family} {self.name} {example}" for example in self.examples]


_TABLE = "data/spellman800.tsv"

# fmt: off
METHODS = (
    Method("cluster", "kmeans", "kmeans", "k-means", "K-means, for a given or an automatic number of clusters.",
           (f"{_TABLE} -k 5 -o results", f"{_TABLE} -k 2:12 --stability 20 -o results --force"), ("choose_k.tsv",)),
    Method("cluster", "som", "som", "a self-organising map", "A self-organising map, with its clusters on a grid.",
           (f"{_TABLE} --grid 3x4 -o results", f"{_TABLE} --grid 8x8 --topology hexagonal"), ("grid.tsv",)),
    Method("cluster", "model-based", "model_based", "Gaussian mixtures", "Gaussian mixture models, chosen by BIC.",
           (f"{_TABLE} -o results", f"{_TABLE} -k 3:6 --models VII,VVI --noise -o noisy"),
           ("bic.tsv", "memberships.tsv")),
    Method("cluster", "hierarchical", "hierarchical", "hierarchical clustering",
           "Agglomerative clustering: a tree of genes, of samples or of both.",
           (f"{_TABLE} -k 5 --axis both -o results", f"{_TABLE} --linkage complete > tree.nwk"),
           ("tree.cdt", "tree.gtr", "tree.atr", "tree.nwk", "linkage.tsv"),
           entry_point="hierarchical_clusters", own_command=True),
    Method("cluster", "quality", "quality", "quality-threshold clustering",
           "Quality-threshold (QT) clustering, with a limit on each cluster's diameter.",
           (f"{_TABLE} --diameter 0.5 -o results", f"{_TABLE} --around YBR009C,YPL256C"),
           ("medians.tsv", "diameters.tsv")),
    Method("cluster", "sota", "sota", "a self-organising tree", "A self-organising tree (SOTA), grown from the root.",
           (f"{_TABLE} -o results", f"{_TABLE} -k 8"), ("tree.nwk", "nodes.tsv")),
    Method("cluster", "adaptive", "adaptive", "adaptive quality-based clustering",
           "Adaptive quality-based clustering, which fits each cluster's radius.",
           (f"{_TABLE} -o results",), ("radii.tsv",)),
    Method("cluster", "flexico", "flexico", "FlexiCo", "FlexiCo: binary and continuous data together.",
           (f"{_TABLE} -o results", "input.txt --criterion BIC --watch -o flexico"),
           ("memberships.tsv", "Output.txt", "clustfile.txt", "EMRefinement.txt", "checkpoint.json"),
           own_command=True, in_run=False),
    Method("cluster", "ica", "ica", "independent component analysis",
           "Overlapping modules of genes, by independent component analysis.",
           (f"{_TABLE} -o results", f"{_TABLE} --components 10 --restarts 9"),
           ("modules.gmt", "weights.tsv", "activities.tsv"), needs_replicates=True),
    Method("motif", "strings", "strings", "exhaustive k-mer search", "Test every short word (k-mer) and spaced pair.",
           ("data/proteasome_up800.fa -o results",
            "data/rp60_up800.fa --control data/spellman800_promoters.fa.gz --motifs 3"), ("words.tsv",)),
    Method("motif", "greedy", "greedy", "greedy alignment", "Greedy alignment, a site at a time, as in CONSENSUS.",
           ("data/crp0.fa --width 22 -o results",)),
    Method("motif", "em", "em_motif", "expectation maximisation", "Expectation maximisation, as in MEME.",
           ("data/rp60_up800.fa -o results", "data/crp0.fa --start TGTGANNNNNNTCACA --sites any",
            "data/crp0.fa --width 10 --gap 4:8 --palindrome")),
    Method("motif", "gibbs", "gibbs", "the Gibbs site sampler", "The Gibbs site sampler: one site in each sequence.",
           ("data/lipocalin.fa --motifs 2 -o results",)),
    Method("motif", "gibbs-motif", "gibbs_motif", "the Gibbs motif sampler",
           "The Gibbs motif sampler: any number of sites, and spaced motifs.",
           ("data/rp60_up800.fa --motifs 2 -o results",)),
)
# fmt: on

CLUSTER_METHODS = tuple(method.name for method in METHODS if method.family == "cluster" and method.in_run)
"""The choices of `run --cluster`."""

MOTIF_METHODS = (*(method.name for method in METHODS if method.family == "motif"), "em-motif")
"""The choices of `run --motif`. The last is the module's name for `em`."""


def plain_name(name: str) -> str:
    """A name without `-` and `_`, so that `k-means` is `kmeans`, and `model_based` is `model-based`."""
    return name.replace("-", "").replace("_", "")


def find_method(name: str) -> Method | None:
    """The method with this command, module or function name."""
    for method in METHODS:
        if name and plain_name(name) in map(plain_name, (method.name, method.module, method.entry_point)):
            return method
    return None


def method_named(name: str) -> Callable[..., Any]:
    """The function of one of the `METHODS`."""
    if (method := find_method(name)) is None:
        raise ParameterError("method", f"there is no method called {name!r}")
    return method.function
