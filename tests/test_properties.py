"""What must hold for every method."""

import io

import numpy as np
import pandas as pd
import pytest

import microarray as ma
from microarray.methods import METHODS
from microarray.store.files import result_files
from tests.methods import CLUSTERERS, FINDERS
from tests.motif.dna import reverse_complement
from tests.planted import planted, same_partition

every_clusterer = pytest.mark.parametrize("cluster", CLUSTERERS.values(), ids=CLUSTERERS)
every_finder = pytest.mark.parametrize("find", FINDERS.values(), ids=FINDERS)
SMALL = planted(3, 60, 14, noise=0.2, missing=0.02)[0]


def as_text(result):
    out = io.StringIO()
    for write in result_files(result).values():
        out.write(write.hex()) if isinstance(write, bytes) else write(out)
    return out.getvalue()


@pytest.fixture(scope="module")
def texts(data):
    return [text[-300:] for text in ma.read_fasta(data / "proteasome_up800.fa").texts]


def test_no_method_is_left_out():
    assert {method.name for method in METHODS if method.family == "cluster"} <= set(CLUSTERERS)


@every_clusterer
def test_threads_change_no_bit_of_a_clustering(cluster):
    values = planted(3, 1500, 12, noise=0.6, missing=0.01)[0]
    one, two = cluster(values, threads=1), cluster(values, threads=2)
    assert as_text(one) == as_text(two)
    assert one.centers.tobytes() == two.centers.tobytes()


def test_threads_change_no_bit_within_one_large_start():
    values = planted(9, 40_000, 20, noise=2, missing=0.01)[0]
    one, three = (ma.kmeans(values, 9, restarts=1, threads=threads) for threads in (1, 3))
    assert (one.centers.tobytes(), one.scores) == (three.centers.tobytes(), three.scores)


@every_finder
def test_threads_change_no_byte_of_a_motif(find, texts):
    assert as_text(find(texts, threads=1)) == as_text(find(texts, threads=2))


@every_clusterer
def test_every_kind_of_array_gives_one_result_and_is_left_untouched(cluster):
    whole = np.rint(np.nan_to_num(SMALL) * 20)
    locked, wide = whole.copy(), np.repeat(whole, 2, axis=1)
    locked.flags.writeable = False
    expected = cluster(locked).labels
    for given in (
        whole,
        wide[:, ::2],
        np.asfortranarray(whole),
        whole.astype("f4"),
        whole.astype("i2"),
        whole.tolist(),
    ):
        assert np.array_equal(cluster(given).labels, expected)
        assert np.array_equal(given, locked)


@every_clusterer
def test_column_order_does_not_change_a_partition(cluster):
    assert same_partition(cluster(SMALL), cluster(SMALL[:, np.random.default_rng(0).permutation(14)]))


@every_clusterer
def test_every_gene_is_accounted_for(cluster):
    values = np.r_[SMALL, [[1] * 14, [np.nan] * 14, [1] + [np.nan] * 13]]
    names = [f"gene {row}" for row in range(63)]
    found = cluster(pd.DataFrame(values, index=names))
    assert list(found.table.row_names) == names
    assert found.labels[61] == -1
    assert all(found.row_notes[row] for row in np.flatnonzero(found.labels < 0))
    assert found.sizes.sum() == np.isfinite(found.fit).sum() == (found.labels >= 0).sum()


@every_finder
def test_the_other_strand_gives_the_same_motif(find, texts):
    given, turned = find(texts)[0], find(list(map(reverse_complement, texts)))[0]
    assert np.allclose(given.matrix, turned.matrix) or np.allclose(given.matrix, turned.matrix[::-1, ::-1])
    assert np.log(given.p_value) == pytest.approx(np.log(turned.p_value))


@every_finder
def test_sites_lie_where_they_say(find, texts):
    for site in find(texts)[0].sites:
        letters = texts[int(site.sequence) - 1][site.start - 1 : site.end]
        assert site.site == (letters if site.strand == "+" else reverse_complement(letters))


ODD_TABLES = {
    "no rows": np.empty((0, 5)),
    "no columns": np.empty((5, 0)),
    "one cell": [[1.0]],
    "one row": SMALL[:1],
    "two rows": SMALL[:2],
    "one column": SMALL[:, :1],
    "two columns": SMALL[:, :2],
    "a vector": SMALL[0],
    "all missing": np.full((9, 5), np.nan),
    "all equal": np.ones((9, 5)),
    "equal rows": np.tile([1.0, 2, 5, 3, 0], (30, 1)),
    "infinite cells": np.where(SMALL > 1.5, np.inf, SMALL),
    "huge": SMALL * 1e300,
    "large": SMALL * 1e90,
    "tiny": SMALL * 1e-300,
    "mostly missing": planted(3, 60, 14, missing=0.85)[0],
    "text": [["a", "b"], ["c", "d"]],
    "ragged": [[1, 2], [3]],
    "past 2**31 cells": np.broadcast_to(np.int8(1), (2**21, 2**21)),
}


@every_clusterer
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("name", ODD_TABLES)
def test_an_odd_table_gives_a_result_or_a_clear_error(cluster, name, standardize):
    try:
        found = cluster(ODD_TABLES[name], standardize=standardize)
    except ma.MicroarrayError as error:
        assert len(str(error)) > 15
    else:
        assert len(found.labels) == len(ODD_TABLES[name])
        assert found.labels.max() < found.k
        assert not np.isinf(found.centers).any()


ODD_SEQUENCES = {
    "none": [],
    "empty": ["", ""],
    "one letter": ["A"],
    "one sequence": ["ACGTTGCATGCCGATAGCTAGGATCCGAT"],
    "unknown letters": ["N" * 50] * 3,
    "one repeat": ["A" * 60] * 4,
    "copies": ["ACGTTGCATGCCGATAGCTAGGATCCGATTACAGGCT"] * 5,
    "not letters": ["12345 ??? αβγ" * 5] * 3,
    "numbers": [1, 2],
}


@every_finder
@pytest.mark.parametrize("name", ODD_SEQUENCES)
def test_odd_sequences_give_no_significant_motif_or_a_clear_error(find, name):
    try:
        motifs = find(ODD_SEQUENCES[name])
    except ma.MicroarrayError as error:
        assert len(str(error)) > 15
    else:
        assert all(motif.p_value >= 0.05 for motif in motifs)


@every_clusterer
def test_an_array_at_an_odd_address_gives_the_same_result(cluster):
    shifted = np.frombuffer(b"x" + SMALL.tobytes(), offset=1).reshape(SMALL.shape)
    assert np.array_equal(cluster(shifted).labels, cluster(SMALL).labels)
