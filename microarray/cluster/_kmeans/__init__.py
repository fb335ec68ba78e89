"""The parts of k-means."""
