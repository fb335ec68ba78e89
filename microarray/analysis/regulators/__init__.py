"""Finding the motifs whose sites go with expression, across the whole table."""

from microarray.native.simd import prefer_widest_build

prefer_widest_build(__path__)
