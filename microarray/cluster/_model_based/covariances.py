"""The covariance models of model-based clustering, and how many parameters each has.

A covariance is volume * orientation * shape * orientation'. A model's three letters say whether the
volume, the shape and the orientation are Equal in all clusters, Variable, the Identity or Fixed.
"""

MCLUST_MODELS = ("EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV")
FIXED_SHAPE_MODELS = ("EFV", "VFV")
SURVEY_NAMES = {"EI": "EII", "VI": "VII"}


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
