"""Names that have moved."""

from microarray.cluster.common.partition import count_distinct
from microarray.cluster.kmeans import best_partition

__all__ = ["best_partition", "count_distinct"]
