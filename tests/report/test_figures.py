import io
import re
import tracemalloc
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import microarray as ma
from microarray.report.contents import contents_of
from microarray.report.figures.canvas import figure_of
from microarray.report.figures.catalog import catalog
from microarray.report.files import report_files
from microarray.report.heat_map import PALETTE, heat_map
from microarray.report.motifs import logo_letters, site_positions
from microarray.report.page import page
from microarray.report.panels import sample_checks
from microarray.report.profiles import cluster_profiles

GREY, WHITE = [140] * 3, [247] * 3


def heat_colors(result):
    return PALETTE[heat_map(contents_of(result)).cells].astype(int)


def groups(rows=60, columns=6):
    random = np.random.default_rng(0)
    return random.normal(size=(3, columns))[np.arange(rows) % 3] * 4 + random.normal(size=(rows, columns))


def drawn_texts(figure, monkeypatch):
    """Each text that is really drawn, with its box."""
    drawn, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            drawn[text] = text.get_text(), text.get_window_extent(renderer)

    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    monkeypatch.setattr(Text, "draw", record)
    figure.draw_without_rendering()
    return list(drawn.values())


@pytest.fixture(scope="module")
def course(study):
    sets = {"a term whose name is so long that it needs a second line in any figure": study.row_names[:40]}
    sets |= {"strain": study.row_names[40:70], "others": study.row_names[70:]}
    return ma.run(study, k=2, group="strain", time="minute", gene_sets=sets, search="clusters")


def test_the_heat_map_is_centred_on_zero_and_clipped_and_shows_missing_values():
    values = np.tile([-1.0, 0, 1, 0.5], (50, 1))
    values[0] = [-1, 0, 1000, np.nan]
    colors = heat_colors(ma.kmeans(values, 1, standardize=False))
    assert (colors[:, 1] == WHITE).all()
    assert (colors[:, 0, 2] > colors[:, 0, 0]).all()  # blue
    assert (colors[:, 2] == colors[0, 2]).all()  # the outlier is no redder than the rest
    assert (colors == GREY).all(axis=2).sum() == 1


def test_levels_far_from_zero_lose_their_rows_means():
    assert (heat_colors(ma.hierarchical([[9, 10, 11], [5, 6, 7], [8, 7, 6]]))[:, 1] == WHITE).all()


def test_rows_and_columns_follow_their_trees():
    tree = ma.hierarchical(groups(12), axis="both")
    shown = heat_map(contents_of(tree))
    for side, own in ((shown.rows, tree), (shown.columns, tree.column_tree)):
        assert [int(name) - 1 for name in side.names] == own.order.tolist()
        tips = sorted(place for place, height in side.branches.reshape(-1, 2) if height == 0)
        np.testing.assert_allclose(tips, np.arange(len(own.names)) + 0.5, atol=0.02)


def test_a_time_course_has_a_line_for_each_group_on_a_true_time_axis(course):
    axes = ma.plot_profiles(course).axes
    lines = {line.get_label(): line.get_xydata() for line in axes[0].lines}
    assert lines["wt"][:, 0].tolist() == lines["mut"][:, 0].tolist() == [0, 15, 30, 120]
    np.testing.assert_allclose([*lines["wt"][:, 1], *lines["mut"][:, 1]], course.clustering.centers[0], atol=1e-6)
    assert (axes[0].get_xlabel(), axes[0].get_ylabel()) == ("minute", "z-score")
    assert axes[0].get_title().replace("\n", " ").endswith("needs a second line in any figure")


def test_two_conditions_show_their_replicates_and_a_volcano(study):
    found = ma.run(study, group="strain", search="clusters")
    shown = heat_map(contents_of(found))
    assert list(shown.columns.names) == list(study.column_names)
    assert (shown.cells[:30, 8:] > shown.cells[:30, :8]).all()
    assert {int(name[3:]) for name in shown.rows.names[:30]} == set(range(40, 70))
    assert all(40 <= int(text.get_text()[3:]) < 70 for text in ma.plot_volcano(found).axes[0].texts or [None])


@pytest.mark.parametrize("figsize", [None, (4, 3.5), (12, 9)])
@pytest.mark.parametrize("plot", [ma.plot_heat_map, ma.plot_profiles, ma.plot_enrichment])
def test_no_label_overprints_another_or_leaves_the_figure(plot, figsize, course, monkeypatch):
    figure = plot(course, figsize=figsize)
    texts = drawn_texts(figure, monkeypatch)
    assert len(texts) > 8 and (figsize is None or tuple(figure.get_size_inches()) == figsize)
    assert not [(a, b) for (a, one), (b, other) in combinations(texts, 2) if one.padded(-1).overlaps(other)]
    assert not [text for text, box in texts if figure.bbox.padded(1).count_contains(box.corners()) < 4]


@pytest.mark.parametrize(("factors", "classes", "figsize"), [(2, 12, (5, 4)), (6, 20, None), (2, 3, None)])
def test_many_classes_keep_readable_legends(factors, classes, figsize, monkeypatch):
    known = {f"factor{n}": [f"class {n}.{sample % classes}" for sample in range(48)] for n in range(factors)}
    table = ma.Table(groups(300, 48), list(map(str, range(300))), [f"s{n}" for n in range(48)], {}, known)
    figure = ma.plot_heat_map(ma.kmeans(table, 3, axis="samples"), figsize=figsize)
    texts = drawn_texts(figure, monkeypatch)
    assert {name for names in known.values() for name in names} < set(dict(texts))
    assert min(text.get_size() for text in figure.findobj(Text) if text.get_text().startswith("class")) == 7
    assert not [(a, b) for (a, one), (b, other) in combinations(texts, 2) if one.padded(-1).overlaps(other)]
    assert not [text for text, box in texts if figure.bbox.padded(1).count_contains(box.corners()) < 4]
    assert figure.axes[0].bbox.height > figure.bbox.height / 3


def test_a_failed_sample_stays_out_of_the_principal_components(data):
    found = ma.kmeans(ma.prepare(ma.read_table(data / "example_counts.tsv.gz")), 2)
    components, correlations, _ = sample_checks(contents_of(found))
    assert [sum(len(each.xs) for each in panel.series) for panel in (components, correlations)] == [29, 30]


def test_plots_draw_on_the_users_axes(course):
    figure = Figure(layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    assert ma.plot_heat_map(course, ax=left) is figure and left.images
    ma.plot_profiles(course, 2, ax=middle)
    assert middle.get_title().startswith("Cluster 2")
    ma.plot_profiles(course, ax=right)
    assert len(figure.axes) == 4 and figure.get_size_inches().tolist() == Figure().get_size_inches().tolist()
    assert ma.plot_samples(course)._repr_png_().startswith(b"\x89PNG")


def test_a_logo_stacks_observed_frequencies_to_their_information():
    motif = ma.Motif("m", np.array([[1, 0, 0, 0], [0, 0.5, 0.5, 0], [0.25] * 4, [0.75, 0, 0, 0.25]]), 4)
    assert "".join(letter.letter for letter in logo_letters(motif)) == "ACGTA"
    boxes = [patch.get_path().get_extents() for patch in ma.plot_logo(motif).axes[0].patches]
    np.testing.assert_allclose([box.y1 for box in boxes], [2, 0.5, 1, 0.25 * 1.1887, 1.1887], atol=1e-3)
    np.testing.assert_allclose([box.intervalx.mean() for box in boxes], [1, 2, 2, 4, 4])


def test_promoters_of_unequal_length_are_lined_up_at_their_ends():
    sites = [ma.Site("long", 691, 694, "+", 1, "ACGT"), ma.Site("short", 91, 94, "+", 1, "ACGT")]
    motif, lengths = ma.Motif("m", np.eye(4), 2, sites=sites), {"long": 800, "short": 200}
    for upstream, bars in ((True, 1), (False, 2)):
        assert np.count_nonzero(site_positions(motif, lengths, upstream=upstream).series[0].ys) == bars
    assert ma.plot_sites(motif, {"long": "A" * 800, "short": "C" * 200}, upstream=True).axes[0].get_xlim()[0] < -800
    with pytest.raises(ma.InputError, match="not among these sequences"):
        ma.plot_sites(motif, ["ACGT"])


@pytest.mark.parametrize(
    ("plot", "cluster"),
    [
        (ma.plot_heat_map, lambda values: ma.sota(values, k=3)),
        (ma.plot_profiles, lambda values: ma.kmeans(values, 3)),
        (ma.plot_choose_k, ma.kmeans),
        (ma.plot_bic, lambda values: ma.model_based(values, k="1:4", models="EII,VVI")),
        (ma.plot_grid, lambda values: ma.som(values, (2, 3))),
        (ma.plot_grid, lambda values: ma.som(values, (30, 30), topology="hexagonal")),
    ],
)
def test_each_plot_is_a_figure_with_ink_on_it(plot, cluster):
    plot(cluster(groups())).savefig(png := io.BytesIO(), dpi=40)
    assert np.asarray(Image.open(png).convert("L")).std() > 5


def test_a_plot_says_what_it_needs():
    with pytest.raises(ma.InputError, match="model_based"):
        ma.plot_bic(ma.kmeans(groups(), 3))
    with pytest.raises(ma.InputError, match="ndarray"):
        ma.plot_heat_map(groups())


@pytest.mark.filterwarnings("error")
def test_names_stay_text_and_files_repeat_in_every_format():
    names = [r"$\nothing{$", "<b>&amp;", "基因", "a\x00\x1b", "%s {0}", "$x^2$"]
    draw = catalog(contents_of(ma.kmeans(ma.Table(groups(6), names, names), 2)))["heat_map"]
    files = {kind: [figure_of(draw).content(kind, 50) for _ in range(2)] for kind in ("svg", "pdf")}
    assert set(names) - {names[3]} < {element.text for element in ElementTree.fromstring(files["svg"][0]).iter()}
    assert all(one == other for one, other in files.values())


AWKWARD = {
    "one row": lambda: ma.kmeans([[1, 2, 3]], 1),
    "one column": lambda: ma.kmeans(groups(9, 1), 2, standardize=False),
    "all zero": lambda: ma.kmeans(np.zeros((4, 3)), 1, standardize=False),
    "huge": lambda: ma.kmeans(groups() * 1e90, 3, standardize=False),
    "tiny": lambda: ma.kmeans(groups() * 1e-90, 3, standardize=False),
    "missing values": lambda: ma.kmeans(
        [[-1, 2, np.nan, 4], [np.nan] * 4, [5, 5, np.nan, 5], [np.inf, 2, np.nan, 1]], 2
    ),
    "no cluster": lambda: ma.quality(groups(), diameter=1e-6),
    "wide": lambda: ma.kmeans(groups(6, 5000), 3),
    "samples": lambda: ma.kmeans(groups(), 2, axis="samples"),
    "many clusters": lambda: ma.kmeans(groups(3000), 1500, restarts=1),
    "chain": lambda: ma.hierarchical(np.arange(3000.0)[:, None] ** 2, "single", "euclidean"),
}


@pytest.mark.filterwarnings("ignore:these values look like raw counts")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables_give_small_pages_of_finite_numbers(name):
    text = page(contents_of(AWKWARD[name]())).decode()
    assert len(text) < 1e6 and not re.search(r"\b(nan|inf)\b", re.sub(r'src="[^"]*"', "", text))


@pytest.mark.parametrize("name", ["one row", "all zero", "missing values", "no cluster"])
def test_awkward_tables_give_figures(name):
    assert report_files(AWKWARD[name](), (), {}, False, "svg")["figures/heat_map.svg"].endswith(b"</svg>\n")


def test_pictures_made_in_blocks_are_the_plain_means_and_need_no_second_table(monkeypatch):
    values = groups(6000, 800)
    values[5, 8] = values[-1, 0] = np.nan
    found = ma.kmeans(values, 3, restarts=1)
    contents = contents_of(found)
    monkeypatch.setattr("microarray.report.profiles._BLOCK_CELLS", 50_000)
    tracemalloc.start()
    (line,), shown = cluster_profiles(contents, [1])[0].series, heat_map(contents)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes * 0.6
    scores = (values - np.nanmean(values, axis=1, keepdims=True)) / np.nanstd(values, axis=1, ddof=1, keepdims=True)
    points = np.nanmean(scores[found.labels == 1].reshape(-1, 400, 2), axis=2)
    np.testing.assert_allclose([line.ys, line.highs - line.ys], [points.mean(axis=0), points.std(axis=0)], atol=1e-9)
    cells = np.nanmean(scores[np.concatenate(contents.ranked_rows)].reshape(1200, 5, 400, 2), axis=1).mean(axis=2)
    np.testing.assert_allclose(shown.cells, (cells / shown.limit).clip(-1, 1) * 31 + 31, atol=0.501)


def test_unassigned_rows_do_not_dwarf_the_clusters():
    values = np.vstack([groups(), np.zeros((600, 6))])
    assert 60 < len(heat_colors(ma.kmeans(values, 3))) <= 90
