"""Every kind of table, at many sizes, must come out on one scale."""

import warnings
from functools import partial

import numpy as np
import pytest

import microarray as ma
from microarray.cluster.common.profiles import usable_profiles

SHAPES = [(60, 6), (200, 4), (600, 12), (5000, 8), (300, 100)]


class Study:
    """True log2 expression: gene levels, three patterns in a third of the genes, and noise."""

    def __init__(self, genes, samples, seed):
        self.random = random = np.random.default_rng([genes, samples, seed])
        patterns = np.vstack([random.normal(size=(3, samples)), np.zeros((6, samples))])
        self.changes = patterns[np.arange(genes) % 9] + random.normal(0, 0.25, (genes, samples))
        self.logs = random.normal(0, 2.2, (genes, 1)) + self.changes
        self.depths = 2 ** random.permutation(np.linspace(-1, 1, samples))

    def counts(self, typical):
        return self.random.poisson(typical * 2**self.logs * self.depths).astype(float)

    def estimated(self, typical, fraction):
        counts = self.counts(typical)
        shared = (self.random.random((len(counts), 1)) < fraction) & (counts > 0)
        return (counts + shared * self.random.random(counts.shape)).round(3)

    def per_million(self, typical, scale):
        lengths = 2 ** self.random.normal(0, 0.7, (len(self.logs), 1))
        return (self.counts(typical) / self.depths / lengths / typical * scale).round(4)

    def with_code(self, values, code, fraction=0.08):
        return np.where(self.random.random(values.shape) < fraction, code, values)


def filtered(counts):
    return counts[counts.min(axis=1) >= 5]


KINDS = {  # what is to be applied, and the table
    "deep counts": ("counts", lambda s: s.counts(2000)),
    "shallow counts": ("counts", lambda s: s.counts(5)),
    "single-cell counts": ("counts", lambda s: s.counts(0.3)),
    "filtered counts": ("counts", lambda s: filtered(s.counts(200))),
    "counts with missing values": ("counts", lambda s: s.with_code(s.counts(200), np.nan)),
    "counts with -1": ("counts", lambda s: s.with_code(s.counts(200), -1)),
    "RSEM": ("counts", lambda s: s.estimated(100, 0.2)),
    "salmon": ("counts", lambda s: s.estimated(100, 0.7)),
    "filtered salmon": ("counts", lambda s: filtered(s.estimated(300, 0.6))),
    "shallow salmon": ("counts", lambda s: s.estimated(2, 0.3)),
    "normalised counts": ("log2", lambda s: s.counts(100) / (1.01 * s.depths)),
    "TPM": ("log2", lambda s: s.per_million(30, 10)),
    "FPKM to one decimal": ("log2", lambda s: s.per_million(100, 20).round(1)),
    "low FPKM": ("log2", lambda s: s.per_million(100, 0.1)),
    "low FPKM without zeros": ("log2", lambda s: 0.3 * 2**s.logs),
    "intensities": ("log2", lambda s: (300 * 2**s.logs).round(1)),
    "floored intensities": ("log2", lambda s: np.maximum(100 * 2**s.logs, 20).round(2)),
    "MAS4": ("log2", lambda s: (100 * 2**s.logs + s.random.normal(-50, 150, s.logs.shape)).round()),
    "proteins": ("log2", lambda s: (1e7 * 2**s.logs).round()),
    "ratios": ("log2", lambda s: (2**s.changes).round(3)),
    "weak ratios": ("log2", lambda s: 2 ** (s.changes / 2)),
    "ratios to the first sample": ("log2", lambda s: 2 ** (s.changes - s.changes[:, :1])),
    "ratios with -99": ("log2", lambda s: s.with_code(2**s.changes, -99)),
    "log ratios": ("none", lambda s: s.changes),
    "log ratios by 100": ("none", lambda s: (100 * s.changes).round()),
    "centred intensities": ("none", lambda s: 100 * (2**s.logs - (2**s.logs).mean(axis=1, keepdims=True))),
    "RMA": ("none", lambda s: np.log2(100 * 2**s.logs + 16)),
    "log CPM": ("none", lambda s: np.log2(s.per_million(30, 10) + 0.1)),
    "log2(TPM + 1)": ("none", lambda s: np.log2(s.per_million(30, 5) + 1)),
    "low log2(FPKM + 1)": ("none", lambda s: np.log2(s.per_million(10, 1) + 1)),
    "log10(FPKM + 1)": ("none", lambda s: np.log10(s.per_million(300, 10) + 1)),
    "log2(count + 1)": ("none", lambda s: np.log2(s.counts(50) + 1)),
    "single-cell log1p": ("none", lambda s: np.log1p(s.counts(0.3) / s.depths)),
    "Ct": ("none", lambda s: np.minimum(27 - s.logs, 40)),
    "methylation": ("none", lambda s: 1 / (1 + 2**s.logs)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_recognised(kind):
    wanted, make = KINDS[kind]
    for shape in SHAPES:
        prepared = ma.prepare(make(Study(*shape, 0)))
        assert prepared.transform == wanted, (shape, prepared.steps)
        assert not prepared.dropped_columns
        assert ma.prepare(prepared) is prepared
        np.testing.assert_array_equal(ma.prepare(prepared.values).values, prepared.values)  # as if saved and read


@pytest.mark.parametrize("kind", ["deep counts", "filtered counts", "counts with missing values", "filtered salmon"])
def test_no_depth_is_left(kind):
    values = ma.prepare(KINDS[kind][1](Study(2000, 8, 1))).values
    assert np.ptp(np.nanmedian(values - np.nanmean(values, axis=1, keepdims=True), axis=0)) < 0.1


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        *[("log ratios", code) for code in (-99, 99, -999.25, 1e30, -50)],
        *[("Ct", code) for code in (999, 99, 0, -99)],
        *[("intensities", code) for code in (-1, -9999, 1e9)],
        ("proteins", 0),
    ],
)
@pytest.mark.parametrize("fraction", [0.02, 0.4])
def test_a_code_is_a_missing_value(kind, code, fraction):
    study = Study(300, 8, 2)
    blank = study.with_code(KINDS[kind][1](study), np.nan, fraction)
    prepared = ma.prepare(np.nan_to_num(blank, nan=code))
    np.testing.assert_array_equal(prepared.values, ma.prepare(blank).values)
    assert "taken as missing" in prepared.notes[0]


@pytest.mark.parametrize("kind", ["low FPKM", "low FPKM without zeros", "TPM", "MAS4"])
def test_a_varying_gene_is_never_called_constant(kind):
    prepared = ma.prepare(KINDS[kind][1](Study(600, 6, 3)))
    assert not usable_profiles(prepared, "genes", True, 1).set_aside
    assert all(row.reason.startswith("barely expressed") for row in prepared.dropped)


def test_values_below_one_keep_their_fold_changes():
    values = KINDS["low FPKM without zeros"][1](Study(600, 6, 3))
    np.testing.assert_array_equal(ma.prepare(values).values, np.log2(values))


def test_barely_counted_genes_are_set_aside():
    counts = np.vstack([np.full((20, 4), 100), [[0, 1, 0, 0], [9, 9, 9, 9], [0, 0, 0, 40]]])
    prepared = ma.prepare(counts)
    assert [(row.name, row.reason[:14]) for row in prepared.dropped] == [(n, "barely counted") for n in ("21", "22")]
    assert [len(ma.prepare(counts, min_count=count).dropped) for count in (0, 5, 50)] == [0, 1, 3]
    with pytest.raises(ma.InputError, match="min_count"):
        ma.prepare(counts, min_count=1000)


def test_doubt_stops():
    study = Study(500, 8, 4)
    for values in (100 * 2**study.logs * study.depths**2, np.arange(10, 20)[:, None] * [1, 2, 1, 2]):
        with pytest.raises(ma.InputError, match="transform='counts'"):
            ma.prepare(values)


def test_small_whole_numbers_without_depth_are_left_alone():
    rounded_ct, toy = (27 - Study(500, 8, 4).logs).round(), np.repeat([[12, 17, 22, 27], [27, 22, 17, 12]], 6, axis=0)
    for values in (rounded_ct, toy, toy[3:7]):
        np.testing.assert_array_equal(ma.prepare(values).values, values)


@pytest.mark.parametrize("method", [partial(ma.kmeans, k=2), ma.hierarchical])
def test_a_method_warns_of_raw_counts(method):
    counts = Study(100, 6, 5).counts(200)
    with pytest.warns(UserWarning, match=r"ma\.prepare") as caught:
        method(counts)
    assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ma.kmeans(ma.prepare(counts), k=2)
        ma.kmeans(ma.prepare(counts, transform="none"), k=2)


def test_genes_with_too_few_values_are_unassigned():
    values = Study(100, 77, 6).changes
    values[0, 2:] = values[1, 5:] = values[2, 18:] = np.nan
    for table in (values, ma.prepare(values, impute=5)):
        assert ma.kmeans(table, k=3).row_notes == {0: "too few values", 1: "too few values"}


def test_two_columns_have_exactly_two_shapes():
    assert len(np.unique(usable_profiles(Study(500, 2, 7).logs, "genes", True, 1).values, axis=0)) == 2


@pytest.mark.parametrize(
    ("file", "transform", "note"),
    [
        ("files/filtered_counts.tsv", "counts", ""),
        ("files/lfq_zeros.tsv", "log2", "of 0 taken as missing"),
        ("files/fpkm_below_one.tsv", "log2", ""),
        ("defaults/depth.tsv", "counts", ""),
        ("defaults/salmon_merged.tsv", "counts", ""),
        ("defaults/counts_no_zeros.tsv", "counts", ""),
        ("defaults/fpkm_small.tsv", "log2", ""),
        ("defaults/spellman_x100.tsv.gz", "none", ""),
        ("defaults/spellman_ratios.tsv.gz", "log2", ""),
        ("defaults/spellman_gap-99.tsv.gz", "none", "of -99 taken as missing"),
        ("defaults/ct_999.tsv", "none", "of 999 taken as missing"),
        ("../truth/fly/expression.tsv.gz", "none", ""),
        ("../studies/airway/counts.csv.gz", "counts", ""),
    ],
)
def test_real_and_reported_tables(shared, file, transform, note):
    prepared = ma.prepare(ma.read_table(shared.parent / "faults" / file))
    assert prepared.transform == transform
    assert note in " ".join(prepared.notes)


def test_exact_doubling_is_levelled():
    values = ma.prepare(np.outer([100, 500, 30], [1, 2, 1, 2])).values
    np.testing.assert_allclose(np.ptp(values, axis=1), 0, atol=1e-12)


@pytest.mark.parametrize(("genes", "missing"), [(300, 0), (301, 0), (300, 0.05)])
def test_size_factors_are_medians_of_ratios(genes, missing):
    random = np.random.default_rng(0)
    counts = np.ceil(random.lognormal(9, 2, (genes, 1)) * random.lognormal(0, 0.5, (genes, 90)))
    counts[random.random(counts.shape) < missing] = np.nan
    counts[:10, 4] = 0
    logs = np.log(counts[10:])
    expected = np.nanmedian(logs - np.nanmean(logs, axis=1, keepdims=True), axis=0)
    found = ma.prepare(counts, transform="counts").sheets["sample_qc.tsv"]["size_factor"]
    np.testing.assert_allclose(found, np.exp(expected - expected.mean()))
