from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, hypergeom

import microarray as ma
from microarray.analysis.significance import hypergeometric_tails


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


GENES = [f"g{number}" for number in range(200)]
SETS = {f"set{first}": GENES[first : first + 20] for first in range(0, 100, 20)}


def first_row(found):
    return found.to_frame().iloc[0][["gene_set", "overlap", "cluster_size", "set_size", "measured"]].tolist()


def test_the_background_is_the_expressed_genes_that_are_in_some_set():
    selected = clustering_of(GENES[:15] + GENES[190:], [0] * 25)
    expressed = clustering_of(GENES[:90] + GENES[150:], [0] * 140).table
    found = ma.enrichment(replace(selected, table=replace(selected.table, before_selection=expressed)), SETS)
    assert first_row(found) == ["set0", 15, 15, 20, 90]
    assert found["p_value"][0] == pytest.approx(hypergeom.sf(14, 90, 20, 15))
    assert "90 expressed genes that are in some set" in found.procedure[0]


def test_a_list_labels_and_named_lists_agree():
    labels = {gene: "low" if place < 15 else None for place, gene in enumerate(GENES)}
    for given in (GENES[:15], pd.Series(GENES[:15]), {"low": GENES[:15]}, labels, pd.Series(labels)):
        assert first_row(ma.enrichment(given, SETS)) == ["set0", 15, 15, 20, 100]


@pytest.mark.parametrize(
    ("background", "sizes"),
    [(GENES, [15, 15, 20, 200]), (GENES[5:150], [10, 10, 15, 145]), (GENES[15:], [15, 15, 20, 200])],
    ids=["all", "some of the list", "a control"],
)
def test_a_given_background_is_taken_whole(background, sizes):
    assert first_row(ma.enrichment(GENES[:15], SETS, background=background))[1:] == sizes


def test_one_set_is_not_compared_with_itself():
    assert ma.enrichment(clustering_of(GENES, [0] * 30 + [1] * 170), {"only": GENES[:20]}).significant(0) == [0]
    with pytest.raises(ma.ParameterError, match="background"):
        ma.enrichment(GENES[:30], {"only": GENES[:20]})


def test_sets_outside_the_size_limits_are_not_tested():
    sets = SETS | {"small": GENES[:4], "large": GENES[:60]}
    assert set(ma.enrichment(GENES[:15], sets, max_set_size=50)["gene_set"]) == set(SETS)
    nothing = ma.enrichment(GENES[:15], sets, min_set_size=100)
    assert (len(nothing["p_value"]), nothing.significant(0)) == (0, [])
    assert "7 gene sets not tested" in nothing.notes[-1]


def test_like_sets_are_grouped_under_the_best():
    found = ma.enrichment(GENES[:15] + GENES[40:55], SETS | {"parent": GENES[:25], "rest": GENES[100:140]})
    assert {found["gene_set"][row]: found["like"][row] for row in found.significant(0)} == {
        "set0": "",
        "set40": "",
        "parent": "set0",
    }
    assert list(map(found.label, found.leading(1))) == ["set0", "set40"]


def test_an_operon_counts_once():
    found = ma.enrichment(GENES[:12], SETS, operons=dict.fromkeys(GENES[:10], "operon"))
    assert first_row(found) == ["set0", 3, 3, 11, 91]
    assert found["p_value"][0] == pytest.approx(hypergeom.sf(2, 91, 11, 3))
    assert found["genes"][0].split(",") == GENES[:12]


def test_modules_are_tested_with_their_overlaps():
    random = np.random.default_rng(0)
    values = random.normal(size=(600, 40))
    values[:40] += 3 * random.normal(size=40)
    values[20:50] += 3 * random.normal(size=40)
    modules = ma.ica(ma.Table(values, [f"g{row}" for row in range(600)], list(map(str, range(40)))))
    found = ma.enrichment(modules, SETS).to_frame()
    assert list(found.query("gene_set == 'set20'")["overlap"]) == [20, 20]
