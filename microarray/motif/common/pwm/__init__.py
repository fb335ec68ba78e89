"""What the four finders that fit a PWM share: starting points, the choice of width, the evidence and the control."""

from microarray.native.simd import prefer_widest_build

prefer_widest_build(__path__)
