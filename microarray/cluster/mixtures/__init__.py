"""The parts of model-based clustering and FlexiCo.

Model-based clustering: `subspace` gives coordinates and `starts` partitions; `search` hands out models to `fitting`,
which runs the compiled EM of `_gaussians`; `outcome` reports. FlexiCo: `annealing` and the `joint_` modules.
"""

from microarray.native.simd import prefer_widest_build

prefer_widest_build(__path__)
