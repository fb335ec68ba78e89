"""Every method, as a function of its data alone, for the suites that every method must pass."""

from functools import partial

import microarray as ma
from microarray.methods import METHODS, method_named

CLUSTERERS = {
    "kmeans": partial(ma.kmeans, k=3),
    "kmeans-auto": ma.kmeans,
    "som": partial(ma.som, grid=(1, 3)),
    "model-based": partial(ma.model_based, k=range(2, 5)),
    "hierarchical": partial(method_named("hierarchical"), k=3),
    "quality": ma.quality,
    "sota": ma.sota,
    "adaptive": ma.adaptive,
    "ica": ma.ica,
    "flexico": partial(ma.flexico, None),
}
FINDERS = {method.module: method.function for method in METHODS if method.family == "motif"}
