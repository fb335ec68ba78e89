"""Whether there is empty space between clusters."""

import numpy as np

from microarray.cluster.common.lloyd import Partition
from microarray.core.arrays import Floats
from microarray.native.rows import cluster_means
from microarray.native.threads import one_blas_thread

# The halves of a normal cloud are 2.7 apart, and those of an even one 3.5.
CLEAR, BEYOND_DOUBT = 3.4, 6
SEPARATION_ERROR = 3.5  # over the root of the number of rows


def least_separation(values: Floats, partition: Partition) -> float:
    """The distance between the closest two clusters, in their rows' standard deviations along the line between them.

    The distance is less what noise adds to it, and the result less its likely error.
    """
    labels, centers = partition.labels, partition.centers - partition.centers.mean(axis=0)
    k, sizes = len(centers), np.bincount(labels)
    if sizes.min() < 3:
        return 0
    unit = np.abs(centers).max() or 1  # fourth powers of the values themselves could overflow
    centers /= unit
    with one_blas_thread():
        along = np.nan_to_num(values - partition.centers[labels], copy=False) @ centers.T / unit
        products = centers @ centers.T
    towards = np.square(along - along[np.arange(len(labels)), labels, None])
    scatter = cluster_means(towards, labels, k, 1) * sizes[:, None]
    squares = products.diagonal() - np.bincount(labels, partition.squared_distances / unit / unit) / (
        sizes * (sizes - 1)
    )
    together = sizes + sizes[:, None]
    deviations = np.sqrt((scatter + scatter.T) / (together - 2)) + 1e-9
    separations = (squares + squares[:, None] - 2 * products) / deviations - SEPARATION_ERROR / np.sqrt(together)
    return float(separations[np.triu_indices(k, 1)].min())
