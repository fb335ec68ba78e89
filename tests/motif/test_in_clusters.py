import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import microarray as ma
from microarray.core.matching import match_promoters
from microarray.core.sequences import as_sequences
from microarray.motif.in_clusters import motifs_in_clusters
from tests.motif.dna import planted, random_dna
from tests.motif.test_strings import WORD, shows

STRESS = ["CTCATCG", "AAA[AWT]TTT", "AGGGG", "GGTGGCAA", "A[CTY]CC[AGR]TAC"]


def clustered(table_path, promoters_path, k):
    table, promoters = ma.prepare(ma.read_table(table_path)), ma.read_fasta(promoters_path)
    indices = np.asarray(match_promoters(table, promoters).indices)
    return promoters.take(indices[indices >= 0]), ma.kmeans(table, k=k).labels[indices >= 0]


@pytest.fixture(scope="module")
def gasch(shared):
    return clustered(shared / "expression" / "gasch6152.tsv.gz", shared / "sequences" / "yeast_upstream800.fa.gz", 20)


@pytest.fixture(scope="module")
def made_up():
    """Two motifs in cluster 0, none in 1, one in 2; cluster 3 is too small."""
    texts = random_dna(0, 131, 200)
    texts[:40] = planted(planted(texts[:40], WORD), "CATTGCCA", seed=1)
    texts[80:120] = planted(texts[80:120], "GGATACGA")
    return as_sequences(texts), np.repeat([0, 1, 2, -1, 3], [40, 40, 40, 10, 1])


def test_cell_cycle_motifs(data):
    found = motifs_in_clusters(*clustered(data / "spellman800.tsv", data / "spellman800_promoters.fa.gz", 5))
    (mcb,), (forkhead,) = (
        {cluster for motif, cluster in zip(found.motifs, found.clusters, strict=True) if shows(motif, pattern)}
        for pattern in ("ACGCG", "TAAACA")
    )
    assert mcb != forkhead


def test_stress_motifs_come_once_in_a_cluster(gasch):
    found = motifs_in_clusters(*gasch)
    for pattern in STRESS:
        assert max(sum(shows(motif, pattern) for motif in found.of(cluster)) for cluster in range(20)) == 1, pattern


def test_shuffled_labels_give_few_motifs(gasch):
    sequences, labels = gasch
    runs = [motifs_in_clusters(sequences, np.random.default_rng(seed).permutation(labels)) for seed in range(3)]
    assert sum(bool(found.motifs) for found in runs) <= 1


def test_names_clusters_and_notes(made_up):
    found = motifs_in_clusters(*made_up)
    assert {motif.consensus for motif in found.of(0)} == {WORD, "CATTGCCA"}
    assert [(motif.name, motif.consensus) for motif in found.of(2)] == [("cluster3_1", "GGATACGA")]
    assert len({motif.name for motif in found.motifs}) == len(found.motifs) == 3
    assert found.notes == ("1 cluster had too little sequence to search: 4",)


def test_fast_path_is_the_control_test_corrected_for_the_clusters(made_up):
    sequences, labels = made_up
    alone = ma.strings(sequences.take(range(80, 120)), control=sequences.take([*range(80), *range(120, 131)]))[0]
    (motif,) = motifs_in_clusters(sequences, labels).of(2)
    assert motif.sites == alone.sites
    assert motif.p_value == pytest.approx(3 * alone.p_value, rel=1e-2, abs=0)


def test_other_finders(made_up):
    found = motifs_in_clusters(*made_up, ma.em_motif, {"width": 8, "motifs": 1})
    assert sorted(found.clusters) == [0, 2] and shows(found.of(2)[0], "GGATACGA")


@pytest.mark.parametrize(("finder", "settings"), [(ma.strings, {}), (ma.em_motif, {"width": 8, "motifs": 1})])
def test_unassigned_genes_are_in_the_control(made_up, finder, settings):
    everywhere, lone = as_sequences(planted(made_up[0].texts, "CTTGACCATA", seed=2)), np.where(made_up[1] == 2, 0, -1)
    (motif,) = motifs_in_clusters(everywhere, lone, finder, settings).motifs
    assert shows(motif, "GGATACGA")


def test_promoters_are_never_tested_against_a_markov_chain(made_up):
    found = motifs_in_clusters(made_up[0], np.zeros(131, int))
    assert not found.motifs and "no motif was sought" in found.notes[0]


def test_threads_and_processes_change_nothing(made_up):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        ways = [{"threads": 1}, {"threads": 2}, {"executor": executor}]
        results = [[(m.name, m.p_value, m.sites) for m in motifs_in_clusters(*made_up, **way).motifs] for way in ways]
    assert results[0] == results[1] == results[2]


def test_unknown_setting_is_refused(made_up):
    with pytest.raises(ma.ParameterError, match="sites"):
        motifs_in_clusters(*made_up, settings={"sites": "any"})
