"""The parts of k-means that `kmeans.py` calls: starts, compiled steps, relocation and the choice of k."""

from microarray.native.simd import prefer_widest_build

prefer_widest_build(__path__)
