"""The parameters of a Gaussian mixture."""

from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats


class Gaussians(NamedTuple):
    """In its frame, which keeps volumes, each cluster's dimensions are independent with `variances`."""

    model: str
    log_weights: Floats  # the noise component's, if there is one, comes last
    means: Floats
    variances: Floats
    frames: Floats  # by the model's orientation: no matrix, one for all the clusters, or one for each

    def spread(self) -> float:
        """The variance that lies between the clusters, for centred rows."""
        return float(np.exp(self.log_weights[: len(self.means)]) @ np.vecdot(self.means, self.means))

    def smallest_first(self) -> list[int]:
        """The clusters, by weight."""
        return sorted(range(len(self.means)), key=lambda cluster: self.log_weights[cluster])

    def with_halves(self, cluster: int) -> "Gaussians":
        """The mixture with one cluster cut across its widest dimension."""
        log_weights, means, variances = (np.insert(part, cluster, part[cluster], axis=0) for part in self[1:4])
        frames = np.insert(self.frames, cluster, self.frames[cluster], axis=0) if self.model[2] == "V" else self.frames
        step = np.sqrt(variances[cluster]) * (np.arange(means.shape[1]) == variances[cluster].argmax())
        if len(frames):
            step = np.linalg.solve(frames[cluster if self.model[2] == "V" else 0], step)
        log_weights[cluster : cluster + 2] -= np.log(2)
        means[cluster : cluster + 2] += np.outer([-0.5, 0.5], step)
        return Gaussians(self.model, log_weights, means, variances, frames)

    def without(self, cluster: int) -> "Gaussians":
        """The mixture of the other components."""
        log_weights, means, variances = (np.delete(part, cluster, axis=0) for part in self[1:4])
        frames = np.delete(self.frames, cluster, axis=0) if self.model[2] == "V" else self.frames
        return Gaussians(self.model, log_weights - np.logaddexp.reduce(log_weights), means, variances, frames)
