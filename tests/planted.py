"""Tables with known clusters."""

import numpy as np


def planted(k, rows, columns, *, noise=0.3, strays=0, missing=0.0, seed=0):
    """Values and true labels: `rows` in clusters of equal size, and `strays` more of pure noise, labelled -1."""
    random = np.random.default_rng(seed)
    labels = random.permutation(rows + strays)
    labels = np.where(labels < rows, labels % k, -1)
    values = random.normal(size=(k, columns))[labels] + noise * random.normal(size=(len(labels), columns))
    values[labels < 0] = random.normal(size=(strays, columns))
    values[random.random(values.shape) < missing] = np.nan
    return values, labels


def one_factor(rows, columns, *, noise=1.0, missing=0.0, seed=0):
    """A continuum: one pattern, with a normally distributed amplitude."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, 1)) * random.normal(size=columns) + noise * random.normal(size=(rows, columns))
    values[random.random(values.shape) < missing] = np.nan
    return values


def standardized(values):
    return (values - np.nanmean(values, axis=1, keepdims=True)) / np.nanstd(values, axis=1, ddof=1, keepdims=True)


def as_sets(labels):
    """The clusters, whatever their numbers."""
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels.tolist()) - {-1}}


def same_partition(first, second):
    pairs = set(zip(np.asarray(first).tolist(), np.asarray(second).tolist(), strict=True))
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})
