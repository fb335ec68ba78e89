import numpy as np
import pytest
from scipy.stats import false_discovery_control, hypergeom

import microarray as ma
from microarray.analysis.enrichment import hypergeometric_tails


def clustering_of(names, labels):
    table = ma.Table(np.zeros((len(names), 1)), names, ["t"])
    centers = np.zeros((max(labels) + 1, 1))
    return ma.Clustering(
        table=table, labels=np.array(labels), centers=centers, fit=np.ones(len(names)), standardized=True
    )


@pytest.mark.parametrize("total", [1, 7, 300, 25_000])
def test_tails_equal_scipy(total):
    random = np.random.default_rng(total)
    drawn, marked = random.integers(0, total + 1, (2, 300))
    observed = random.integers(np.maximum(drawn + marked - total, 0), np.minimum(drawn, marked) + 1)
    observed[::2] = (drawn * marked // total)[::2]
    expected = hypergeom.sf(observed - 1, total, marked, drawn)
    np.testing.assert_allclose(hypergeometric_tails(observed, drawn, marked, total), expected, rtol=1e-9, atol=1e-290)


def test_every_pair_is_tested_against_the_measured_genes():
    random = np.random.default_rng(0)
    names, labels = [f"g{number}" for number in range(400)], random.integers(-1, 4, 400)
    sets = {f"set{size}": [f"g{number}" for number in random.choice(600, size, replace=False)] for size in (9, 50, 300)}
    sets |= {"planted": [names[row] for row in np.flatnonzero(labels == 2)[:30]], "unmeasured": ["x"]}
    clustering = clustering_of(names, labels)
    found = ma.enrichment(clustering, sets, background=names)
    assert len(found["p_value"]) == 16
    for cluster, name, genes, p_value in zip(*map(found.get, ["cluster", "gene_set", "genes", "p_value"]), strict=True):
        members, measured = set(clustering.members(cluster - 1)), set(sets[name]) & set(names)
        assert set(filter(None, genes.split(","))) == members & measured
        assert p_value == pytest.approx(hypergeom.sf(len(members & measured) - 1, 400, len(measured), len(members)))
    np.testing.assert_allclose(found["q_value"], false_discovery_control(found["p_value"]))
    assert [found["gene_set"][row] for row in found.significant(2)] == ["planted"]


def test_a_gene_with_several_rows_counts_once():
    found = ma.enrichment(clustering_of(["a", "a", "b", "c"], [0, 0, 0, 1]), {"set": ["a", "a"]}, min_set_size=1)
    assert [found[heading][0] for heading in ("overlap", "cluster_size", "set_size", "measured")] == [1, 2, 1, 3]


def test_an_accession_is_labelled_by_its_description(tmp_path):
    (tmp_path / "sets").write_text("GO:0006412\ttranslation\ta\nHALLMARK_P53\thttp://example.org\ta\nM123\tna\ta\n")
    found = ma.enrichment(clustering_of(["a", "b"], [0, 0]), ma.read_gene_sets(tmp_path / "sets"), min_set_size=1)
    assert list(map(found.label, range(3))) == ["translation", "HALLMARK_P53", "M123"]


def test_sets_of_other_names_are_refused():
    with pytest.raises(ma.InputError, match="no gene matches"):
        ma.enrichment(clustering_of(["a", "b"], [0, 1]), {"set": ["TP53"]})
