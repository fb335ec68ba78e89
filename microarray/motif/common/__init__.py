"""What several motif finders use."""

from microarray.native.simd import prefer_widest_build

prefer_widest_build(__path__)
