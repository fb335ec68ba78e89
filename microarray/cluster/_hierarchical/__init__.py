"""The parts of hierarchical clustering: linkage and leaf order."""

from microarray.native.simd import prefer_widest_build

prefer_widest_build(__path__)
