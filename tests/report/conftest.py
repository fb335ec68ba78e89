import numpy as np
import pytest

import microarray as ma

TIMES = [0, 15, 30, 120]


@pytest.fixture(scope="session")
def study():
    """Two strains at four times, twice over. The first 40 genes rise with time, and the next 30 in the mutant only."""
    strains, times = np.repeat(["wt", "mut"], 8), np.tile(np.repeat(TIMES, 2), 2)
    values = np.random.default_rng(0).normal(8, 0.1, size=(120, 16))
    values[:40] += times / 40
    values[40:70] += 2 * (strains == "mut")
    factors = {"strain": strains.tolist(), "minute": list(map(str, times))}
    genes, samples = [f"id{row}" for row in range(120)], [f"GSM{column}" for column in range(16)]
    return ma.Table(values, genes, samples, {"symbol": [f"Sym{row}" for row in range(120)]}, factors)
