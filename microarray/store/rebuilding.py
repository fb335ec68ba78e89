"""A result from its folder's tables alone: how the folders of version 0.1.0 are opened."""

import dataclasses
import inspect
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from microarray.analysis.enrichment import Enrichment
from microarray.analysis.result import Analysis
from microarray.cluster.hierarchical import HierarchicalTree
from microarray.core.arrays import Floats, Sheet
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.method import Provenance, citation_of, settings_of
from microarray.core.motif import Motifs, Site
from microarray.core.sequences import Sequences
from microarray.core.sheets import Columns, headings_of
from microarray.core.table import DroppedRows, Table
from microarray.core.tree import Dendrogram, Tree
from microarray.io.motif.reader import read_motifs
from microarray.io.sequence.fasta import read_fasta
from microarray.io.table.reader import read_table
from microarray.methods import find_method
from microarray.store.stored_tables import StoredMatches, StoredRows, matrix, numbers, read_texts, typed

# The columns that a method adds to `clusters.tsv`, by a file that only it writes. The rest are annotation.
_ROW_DETAILS = {"grid.tsv": ["grid_row", "grid_column"], "bic.tsv": ["probability"], "radii.tsv": ["posterior"]}
_ROW_DETAILS |= {"tree.cdt": ["leaf"]}
_BED_HEADINGS = b"sequence\tstart\tend\tmotif\tscore\tstrand\n"


class _Folder:
    """The files of a result, with each table both as `texts` and as `sheets` of numbers and texts."""

    def __init__(self, path: Path, record: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
        self.path, self.record, self.files = path, record, files
        self.parameters, self.notes, self.steps = record["parameters"], tuple(record["notes"]), tuple(record["steps"])
        self.texts = {name: read_texts(content) for name, content in files.items() if name.endswith(".tsv")}
        self.sheets: dict[str, Any] = {name: typed(texts) for name, texts in self.texts.items()}
        if "enrichment.tsv" in files:
            self.sheets["enrichment.tsv"] = Enrichment(self.sheets["enrichment.tsv"])

    def provenance(self, family: str) -> Provenance:
        """That of the clustering method or of the finder."""
        if not (method := find_method(self.parameters.get(family) or self.record["command"].split()[-1])):
            return Provenance()
        given = {name.removeprefix(f"{family}_"): value for name, value in self.parameters.items()}  # `run` adds it
        stated = settings_of(method.function)
        settings = {name: given[name] for name in stated if stated[name].is_recorded and name in given}
        return Provenance(method.function.__name__, citation_of(method.function), settings)

    def showing(self, result: Any, main: str) -> Any:
        """The result, with the folder's own tables as its `sheets`."""
        vars(result)["sheets"] = {main: self.sheets[main], **self.sheets}
        return result


def rebuilt(path: Path, record: Mapping[str, Any], files: Mapping[str, bytes]) -> Any:
    """The result of whichever command wrote these files."""
    command = record["command"].split()[1:]
    if "prepare" in command:
        return _table(path, record, files)
    folder = _Folder(path, record, files)
    if "promoters" in command:
        return dataclasses.replace(read_fasta(path / "promoters.fa"), notes=folder.notes)
    if "run" in command:
        return folder.showing(_analysis(folder), "clusters.tsv")
    if "cluster" in command and "clusters.tsv" in files:
        return folder.showing(_clustering(folder), "clusters.tsv")
    if "motif" in command:
        return folder.showing(_motifs(folder, folder.notes), "motifs.tsv")
    if "sites.bed" in files:
        return StoredRows({"sites.bed": typed(read_texts(_BED_HEADINGS + files["sites.bed"]))}, folder.notes)
    return StoredRows(folder.sheets, folder.notes)


def _table(path: Path, record: Mapping[str, Any], files: Mapping[str, bytes]) -> Table:
    """`dropped.tsv` does not say where its rows stood, so they are put last."""
    table = read_table(path / ("table.gct" if "table.gct" in files else "table.tsv"), header="yes", columns="*")
    if "samples.tsv" in files:
        annotation: Any = dict(list(read_texts(files["samples.tsv"]).items())[1:])
        table = dataclasses.replace(table, column_annotations=annotation)
    if "dropped.tsv" in files:
        names, reasons = map(list, read_texts(files["dropped.tsv"]).values())
        table = dataclasses.replace(table, dropped=DroppedRows(table.shape[0] + np.arange(len(names)), names, reasons))
    return dataclasses.replace(table, steps=tuple(record["steps"]), notes=tuple(record["notes"]), transform="none")


def _clustering(folder: _Folder) -> Clustering:
    """It has a row for every line of `clusters.tsv`, and is of the class that its method returns."""
    rows: Any = folder.texts["clusters.tsv"]
    centers, provenance = folder.texts["centers.tsv"], folder.provenance("cluster")
    further = {heading: rows[heading] for heading in list(rows)[4:]}
    details = [heading for file in folder.files for heading in _ROW_DETAILS.get(file, ()) if heading in further]
    annotation = {heading: cells for heading, cells in further.items() if heading not in details}
    folder.sheets["clusters.tsv"].update(annotation)
    values = np.full((len(rows["id"]), len(centers) - 2), np.nan)
    table = Table(values, rows["id"], headings_of(centers)[2:], annotation, steps=folder.steps, transform="none")
    fields = {
        "table": table,
        "labels": np.array(list(map(int, rows["cluster"])), np.intp) - 1,
        "centers": matrix(centers, 2),
        "fit": numbers(rows["fit"]),
        "standardized": bool(folder.parameters.get("standardize")),
        "row_notes": {row: note for row, note in enumerate(rows["note"]) if note},
        "row_details": {heading: numbers(further[heading]) for heading in details},
        "scores": folder.record["scores"],
        "own_sheets": {
            name: sheet for name, sheet in folder.sheets.items() if name not in ("clusters.tsv", "centers.tsv")
        },
        "notes": folder.notes,
        "provenance": provenance,
    }
    method = find_method(provenance.method)  # ICA is newer than 0.1.0, and its modules are among the sheets
    kind = inspect.get_annotations(method.function)["return"] if method and method.name != "ica" else Clustering
    types = {field.name: field.type for field in dataclasses.fields(kind) if _is_required(field)}
    held = folder.record["scores"] | _own_fields(folder, table, fields["labels"], types)
    clustering: Clustering = kind(**{name: held.get(name) for name in types} | fields)
    return clustering


def _is_required(field: dataclasses.Field[Any]) -> bool:
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING


def _own_fields(folder: _Folder, table: Table, labels: Any, types: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that each method's result adds, as far as its files hold them."""
    texts, sheets, names = folder.texts, folder.sheets, list(table.row_names)
    fields: dict[str, Any] = {}
    if written := texts.get("memberships.tsv"):
        listed = matrix(written, 1)[:, : len(written) - 1 - ("noise" in written)]
        fields["memberships"] = np.full((len(names), listed.shape[1]), np.nan)
        fields["memberships"][_places(written["id"], names)] = listed
    if grid := sheets.get("grid.tsv"):
        shape = int(max(grid["grid_row"])), int(max(grid["grid_column"]))
        fields["grid"] = types["grid"](*shape, folder.parameters["topology"])
    if "radii.tsv" in texts:
        fields |= {
            "radii": numbers(texts["radii.tsv"]["radius"]),
            "posteriors": numbers(texts["clusters.tsv"]["posterior"]),
        }
    if diameters := texts.get("diameters.tsv"):
        fields |= {"medians": matrix(texts["medians.tsv"], 2), "diameters": numbers(diameters["diameter"])}
        fields["seeds"] = np.array(list(map(names.index, diameters["seed"])), np.intp)
    if nodes := sheets.get("nodes.tsv"):
        fields |= {"node_names": nodes["node"], "node_sizes": nodes["size"], "node_resources": nodes["resource"]}
        fields |= {"node_profiles": matrix(texts["nodes.tsv"], 4), "tree": _tree_of_clusters(nodes, folder)}
    if "tree.cdt" in folder.files:
        fields["tree"] = _tree(folder, table, np.flatnonzero(labels != UNASSIGNED))
    if fits := sheets.get("bic.tsv"):
        best = np.nanargmin(np.abs(fits["bic"] - folder.record["scores"]["bic"]))
        fields["parameter_count"] = int(fits["parameters"][best])
    if stated := re.search(rb"Number of binary +inputs *: (\d+)", folder.files.get("Output.txt", b"")):
        fields["binary_columns"] = int(stated[1])
    return fields


def _places(some: Any, names: Sequence[str]) -> list[int]:
    """Where some of the names, in their order, stand among them all. Names may repeat."""
    remaining = iter(enumerate(names))
    return [next((place for place, name in remaining if name == wanted), len(names)) for wanted in some]


def _tree_of_clusters(nodes: Sheet, folder: _Folder) -> Dendrogram:
    """SOTA's tree: `nodes.tsv` lists each child before its parent, and `tree.nwk` has their order and lengths."""
    lengths = dict(re.findall(r"(\w+):([^,)]+)", folder.files["tree.nwk"].decode()))
    names, parents = list(nodes["node"]), dict(zip(nodes["node"], nodes["parent"], strict=True))
    leaves = (len(names) + 1) // 2
    heights, sizes, linkage = [0.0] * leaves, [1] * leaves, []
    for parent in names[leaves:]:
        left, right = (names.index(child) for child in lengths if parents[child] == parent)
        heights.append(heights[left] + float(lengths[names[left]]))
        sizes.append(sizes[left] + sizes[right])
        linkage.append([left, right, heights[-1], sizes[-1]])
    return Dendrogram(np.array(linkage, float).reshape(-1, 4), names[:leaves])


def _tree(folder: _Folder, table: Table, leaves: Any) -> Tree:
    """A hierarchical tree. The values in `tree.cdt` are put into `table`."""
    values, sample_order = _cdt_values(folder.files["tree.cdt"].decode(), len(leaves))
    provenance = folder.provenance("cluster")
    metric = folder.parameters["metric"]

    def tree(file: str, table: Table, rows: Any, axis: str, column_tree: Tree | None = None) -> Tree:
        return HierarchicalTree(
            matrix(folder.texts[file]),
            [table.row_names[row] for row in rows],
            table=table,
            rows=rows,
            axis=axis,
            by_correlation=metric not in ("euclidean", "mean-square", "cityblock"),
            metric=metric,
            standardized=bool(folder.parameters["standardize"]),
            column_tree=column_tree,
            provenance=provenance,
        )

    if "tree.gtr" not in folder.files:
        table.values[:] = values.T
        return tree("linkage.tsv", table, leaves, "samples")
    table.values[leaves] = values
    if "sample_linkage.tsv" not in folder.files:
        return tree("linkage.tsv", table, leaves, "genes")
    samples = np.sort(sample_order[: len(folder.texts["sample_linkage.tsv"]["left"]) + 1])
    return tree(
        "linkage.tsv", table, leaves, "genes", tree("sample_linkage.tsv", table.transposed(), samples, "samples")
    )


def _cdt_values(text: str, leaves: int) -> tuple[Floats, Any]:
    """The values of the genes that are in the tree, in the table's own order; and the file's order of samples."""
    lines = [line.split("\t") for line in text.split("\n")[:-1]]
    first, labels = lines[0].index("GWEIGHT") + 1, [line[0] for line in lines]
    body = lines[labels.index("EWEIGHT") + 1 :]
    if labels[0] == "GID":  # such as GENE12X, and ARRY3X for a sample
        body = sorted(body[:leaves], key=lambda line: int(line[0][4:-1]))
    order = [int(cell[4:-1]) for cell in lines[1][first:]] if labels[1] == "AID" else range(len(lines[0]) - first)
    return np.array([numbers(line[first:]) for line in body])[:, np.argsort(order)], np.array(order)


def _motifs(folder: _Folder, notes: tuple[str, ...] = ()) -> Motifs:
    summary, columns = folder.sheets.get("motifs.tsv", {"motif": []}), folder.sheets.get("sites.tsv", {"motif": []})
    sites: dict[str, list[Site]] = {name: [] for name in summary["motif"]}
    fields = (np.asarray(columns[field], object).tolist() for field in Site._fields if field in columns)
    for name, *cells in zip(columns["motif"], *fields, strict=True):
        sites.setdefault(name, []).append(Site(*cells))
    pwms = {motif.name: motif for motif in read_motifs(folder.path / "motifs.meme")} if sites else {}
    motifs = []
    for row, name in enumerate(summary["motif"]):
        scores = {"p_value": float(summary["p_value"][row])} | folder.record["scores"].get(name, {})
        exact = np.rint(pwms[name].matrix * len(sites[name])) / max(len(sites[name]), 1)
        if np.allclose(exact, pwms[name].matrix, atol=1e-5):  # the file's six decimals could tip a tie in the consensus
            pwms[name] = dataclasses.replace(pwms[name], matrix=exact)
        p_value = scores.pop("p_value")
        motifs.append(
            dataclasses.replace(pwms[name], sites=sites[name], p_value=p_value, description="", scores=scores)
        )
    own_sheets = {name: sheet for name, sheet in folder.sheets.items() if name == "words.tsv"}
    return Motifs(motifs, notes, own_sheets=own_sheets, provenance=folder.provenance("motif"))


def _analysis(folder: _Folder) -> Analysis:
    """The tables do not hold the promoters, so it has none."""
    clustering, summary = _clustering(folder), folder.sheets.get("motifs.tsv", Columns())
    matches: Any = None
    if "matches.tsv" in folder.sheets:
        names = dict(zip(summary["motif"], summary["resembles"], strict=True))
        matches = StoredMatches(folder.sheets["matches.tsv"], names)
    return Analysis(
        clustering=clustering,
        motifs=_motifs(folder),
        motif_clusters=np.array(summary.get("cluster", ()), np.intp) - 1,
        promoters=Sequences([], []),
        promoter_clusters=np.empty(0, np.intp),
        gene_promoters=np.full(len(clustering.labels), -1),
        enrichment=folder.sheets.get("enrichment.tsv"),
        matches=matches,
        own_sheets=clustering.own_sheets,
        notes=folder.notes,
    )
