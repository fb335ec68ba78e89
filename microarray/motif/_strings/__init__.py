"""The parts of the exhaustive k-mer search."""
