"""The clusters of `run`: by any method, or as the user gives them."""

import dataclasses
import inspect
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from microarray.analysis.two_groups import up_and_down
from microarray.cluster.common.profiles import by_falling_size, usable_profiles
from microarray.cluster.common.stability import with_stability
from microarray.cluster.kmeans import kmeans
from microarray.core.arrays import Indices
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.errors import InputError, ParameterError
from microarray.core.matching import match_names
from microarray.core.method import settings_of
from microarray.core.parameters import Span
from microarray.core.phrases import counted, listed
from microarray.core.table import Table
from microarray.methods import method_named

LabelsLike = Clustering | Mapping[str, Any] | Iterable[Any]
NO_LABEL = ("-1", "NA", "<NA>", "nan", "None")
MAX_GIVEN_CLUSTERS = 1000  # more labels than this are a column of names or of measurements


def cluster_genes(
    table: Table, name: str, k: Any, settings: Mapping[str, Any], stability: int, work: Mapping[str, Any]
) -> Clustering:
    """By the method of this name. `work` has the seed, threads, progress and executor."""
    if name != "ica" and settings.get("standardize", True) and (two_conditions := up_and_down(table)):
        return two_conditions
    function = method_named(name)
    notes: tuple[str, ...] = ()
    if name == "hierarchical" and k in (None, "auto") and settings.get("height") is None:
        k = (kmeans(table, restarts=1, **work).k,)
        notes = (f"the tree was cut into {counted(k[0], 'cluster')}, the number that k-means chooses for this table",)
    if (count := _count_settings(name, k, settings)) is None:
        notes = (f"k was not used: the other settings of {name} decide the number of clusters",)
    shared = {key: value for key, value in work.items() if key in inspect.signature(function).parameters}
    clustering: Clustering = function(table, **(count or {}), **settings, **shared)
    clustering = with_stability(clustering, function, stability, **work)
    return dataclasses.replace(clustering, notes=notes + clustering.notes)


def _count_settings(name: str, k: Any, given: Mapping[str, Any]) -> dict[str, Any] | None:
    """`k` as the method takes it; None if it takes none."""
    setting = settings_of(method_named(name)).get("k")
    if k in (None, "auto"):
        return {}
    if setting and isinstance(setting.kind, Span):
        return {"k": k}
    if len(k) > 1:
        raise ParameterError("k", f"{name} cannot choose from a range; give one number")
    if setting:
        return {"k": k[0]}
    if name == "som" and "grid" not in given:
        rows = max(rows for rows in range(1, math.isqrt(k[0]) + 1) if k[0] % rows == 0)
        return {"grid": (rows, k[0] // rows)}
    return None


def labels_by_name(labels: LabelsLike, table: Table) -> dict[str, str]:
    """Each gene's label as text, which is empty for none. A plain list has a label for each row of the table."""
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable | Clustering):
        raise InputError("expected a label for each row of the table, or a mapping of gene names to labels")
    if isinstance(labels, Clustering):
        pairs = list(zip(labels.table.row_names, labels.labels.tolist(), strict=True))
    elif hasattr(labels, "items"):  # a pandas Series has them too
        pairs = list(labels.items())
    elif len(values := list(labels)) == table.shape[0]:
        pairs = list(zip(table.row_names, values, strict=True))
    else:
        raise InputError(f"there are {counted(len(values), 'label')} for {counted(table.shape[0], 'row')}")
    texts = {str(name): str(label).removesuffix(".0") for name, label in pairs}
    return {name: "" if text in NO_LABEL else text for name, text in texts.items()}


def given_clusters(table: Table, labels: Mapping[str, str], standardize: bool, threads: int) -> Clustering:
    """The user's own clusters. Whole numbers keep their order, and other labels are numbered by falling size."""
    matches = match_names(table, list(labels), noun="label")
    given = np.array([*labels.values(), ""], object)[matches.indices]  # an unmatched gene gets the last
    profiles = usable_profiles(table, "genes", standardize, threads)
    names = sorted(set(given[profiles.rows]) - {""}, key=lambda name: (len(name), name))
    if not 0 < len(names) <= MAX_GIVEN_CLUSTERS:
        raise InputError(f"expected from 1 to {MAX_GIVEN_CLUSTERS:,} different labels, not {len(names):,}")
    places = {name: place for place, name in enumerate(names)}
    numbers: Indices = np.array([places.get(text, UNASSIGNED) for text in given[profiles.rows]])
    if not all(map(str.isdecimal, names)):
        numbers, order = by_falling_size(numbers, len(names))
        names = [names[place] for place in order.tolist()]
    renumbered = [f"{name} is cluster {number}" for number, name in enumerate(names, 1) if name != str(number)]
    clustering: Clustering = profiles.clustering(
        numbers,
        row_notes=dict.fromkeys(np.flatnonzero(numbers == UNASSIGNED).tolist(), "no label was given"),
        notes=matches.notes + ((f"of the given labels, {listed(renumbered, 10)}",) if renumbered else ()),
    )
    return dataclasses.replace(clustering, row_details={"label": given.tolist()})
