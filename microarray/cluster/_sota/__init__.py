"""The parts of SOTA."""
