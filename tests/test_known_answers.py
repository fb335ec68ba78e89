"""Each method finds what was planted. This file is run again under each instruction set."""

import numpy as np
import pytest

import microarray as ma
from tests.methods import CLUSTERERS, FINDERS
from tests.planted import planted, same_partition


@pytest.mark.parametrize("missing", [0, 0.05])
@pytest.mark.parametrize("name", [name for name in CLUSTERERS if name != "ica"])  # a module is a minority of the genes
def test_planted_clusters(name, missing):
    values, labels = planted(3, 123, 37, noise=0.2, missing=missing)
    found = CLUSTERERS[name](values).labels
    placed = found >= 0
    assert placed.mean() > 0.9
    assert same_partition(found[placed], labels[placed])


@pytest.mark.parametrize("name", FINDERS)
def test_planted_motif(name, cases):
    best = FINDERS[name](ma.read_fasta(cases / "both_strands.fa"), width=10)[0]
    assert best.consensus in ("TGACCGTAGC", "GCTACGGTCA")
    assert np.mean([(site.start, site.end) == (31, 40) for site in best.sites]) > 0.9
    assert best.p_value < 1e-6
