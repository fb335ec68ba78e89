"""Gaussian mixtures: the covariance models, how many parameters each has, and the parameters themselves.

A covariance is volume * orientation * shape * orientation'. A model's three letters say whether the
volume, the shape and the orientation are Equal in all clusters, Variable, the Identity or Fixed.
"""

from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats

MCLUST_MODELS = ("EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV")
FIXED_SHAPE_MODELS = ("EFV", "VFV")
SHORT_NAMES = {"EI": "EII", "VI": "VII"}  # as in Yeung et al. 2001


def angle_count(dimensions: int) -> int:
    """The parameters of one orientation."""
    return dimensions * (dimensions - 1) // 2


def orientation_parameters(model: str, k: int, dimensions: int) -> int:
    """The free angles of a model."""
    return _copies(model[2], k) * angle_count(dimensions)


def parameter_count(model: str, k: int, dimensions: int) -> int:
    """Weights, means and covariances.

    >>> parameter_count("VVE", 4, 17)
    275
    """
    volumes_and_shapes = _copies(model[0], k) + _copies(model[1], k) * (dimensions - 1)
    return k - 1 + k * dimensions + volumes_and_shapes + orientation_parameters(model, k, dimensions)


def _copies(letter: str, k: int) -> int:
    return {"E": 1, "V": k}.get(letter, 0)


class Gaussians(NamedTuple):
    """A cluster's frame is a linear map of determinant 1, after which its dimensions are independent."""

    model: str
    log_weights: Floats  # the noise component's, if there is one, comes last
    means: Floats
    variances: Floats
    frames: Floats  # by the model's orientation: no matrix, one for all the clusters, or one for each

    def between_variance(self) -> float:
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
