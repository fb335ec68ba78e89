"""Model-based clustering beside mclust and scikit-learn."""

from functools import partial

import numpy as np

from benchmarks.harness import DATA, MICROARRAY, Call, Case, Program, RCall

ALL_MODELS = "EII,VII,EEI,VEI,EVI,VVI,EEE,VEE,EVE,VVE,EEV,VEV,EVV,VVV"
SCIKIT_MODELS = {"VII": "spherical", "VVI": "diag", "EEE": "tied", "VVV": "full"}
UP_TO_NINE = range(1, 10)


def complete_rows(name):
    """The rows that have all 17 of a table's fullest arrays, since neither peer takes missing values."""
    from microarray import read_table

    values = read_table(DATA / "expression" / name).values
    values = values[:, np.sort(np.argsort(np.isnan(values).sum(axis=0), kind="stable")[:17])]
    return values[~np.isnan(values).any(axis=1)]


def planted_numbers(rows, columns, k, missing=0.0, decimals=15):
    """The rows, and their true clusters."""
    random = np.random.default_rng(0)
    centers, labels = 1.5 * random.normal(size=(k, columns)), random.integers(k, size=rows)
    values = (centers[labels] + random.normal(size=(rows, columns))).round(decimals)
    values[random.random(values.shape) < missing] = np.nan
    return values, labels


def planted(*size, **shape):
    return planted_numbers(*size, **shape)[0]


def with_column_means(values):
    """What a peer that takes no missing values needs."""
    return np.where(np.isnan(values), np.nanmean(values, axis=0), values)


def agreement(truth, labels):
    from sklearn.metrics import adjusted_rand_score

    return f"{len(set(labels))} clusters, adjusted Rand {adjusted_rand_score(truth, labels):.3f}"


def ours(table, models, counts, **settings):
    from microarray import model_based

    call = partial(model_based, table(), counts, models, standardize=False, **settings)
    return call, lambda found: f"BIC {found.bic:,.0f}"


def best_mixture(values, counts):
    """scikit-learn's best BIC, with our sign, and its mixture."""
    from sklearn.mixture import GaussianMixture

    grid = (GaussianMixture(k, covariance_type=kind, random_state=0) for kind in SCIKIT_MODELS.values() for k in counts)
    return max(((-mixture.fit(values).bic(values), mixture) for mixture in grid), key=lambda fit: fit[0])


def scikit_learn(table, counts):
    return partial(best_mixture, table(), counts), lambda best: f"BIC {best[0]:,.0f}"


def ours_on_planted(table):
    from microarray import model_based

    values, labels = table()
    call = partial(model_based, values, models=list(SCIKIT_MODELS), standardize=False)
    return call, lambda found: agreement(labels, found.labels)


def defaults_on_long():
    from microarray import model_based

    values, labels = planted_numbers(60_000, 200, 8)
    return partial(model_based, values), lambda found: agreement(labels, found.labels)


def scikit_learn_on_planted(table):
    """Missing values are filled and a wide table is reduced as ours is, so that the two BICs cannot be compared."""
    from sklearn.decomposition import PCA

    values, labels = table()

    def cluster():
        points = with_column_means(values)
        if points.shape[1] > len(points):
            points = PCA(len(points) // 10, random_state=0).fit_transform(points)
        return best_mixture(points, UP_TO_NINE)[1].predict(points)

    return cluster, partial(agreement, labels)


def beside_mclust(what, table, options=None, call="mclustBIC(x, 1:9, verbose = FALSE)", **settings):
    quality = 'paste("BIC", format(round(max(result, na.rm = TRUE)), big.mark = ","))'
    return Case(
        f"Model-based, {what}",
        Call("microarray", partial(ours, table, ALL_MODELS, UP_TO_NINE, **options or {})),
        [RCall("mclust", "mclust", table, call, quality)],
        **settings,
    )


def beside_scikit_learn(what, table, counts, **settings):
    ks = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
    return Case(
        f"Model-based, {what}, 4 models, k = {ks}",
        Call("microarray", partial(ours, table, list(SCIKIT_MODELS), counts)),
        [Call("scikit-learn", partial(scikit_learn, table, counts), needs="sklearn")],
        **settings,
    )


def by_agreement(what, table):
    return Case(
        f"Model-based, {what}, 4 models, k = 1 to 9",
        Call("microarray", partial(ours_on_planted, table)),
        [Call("scikit-learn", partial(scikit_learn_on_planted, table), needs="sklearn")],
        needs_data=False,
    )


def whole_command(what, name):
    def cluster_count(folder, output):
        clusters = {line.split("\t")[1] for line in output.splitlines()[1:]} - {"0"}
        return f"{len(clusters)} clusters"

    command = [*MICROARRAY, "cluster", "model-based", DATA / "expression" / name]
    return Case(
        f"Model-based, {what} with missing values, defaults, whole command",
        Program("microarray", command, cluster_count),
        [],
    )


GRID = "14 models, k = 1 to 9"
SMALL = partial(planted, 400, 8, 4)
WITH_NOISE = "mclustBIC(x, 1:9, initialization = list(noise = seq_len(nrow(x)) %% 10 == 0), verbose = FALSE)"
FROM_LABELS = """sapply(mclust.options("emModelNames"), function(model) {
    fit <- me(x, model, unmap(seq_len(nrow(x)) %% 4), control = emControl(tol = c(1e-10, 1e-8), itmax = 1000))
    bic(model, fit$loglik, nrow(x), ncol(x), 4)
})"""
CASES = [
    beside_mclust(f"cell cycle, 759 x 17, {GRID}", partial(complete_rows, "spellman800.tsv"), target=20),
    beside_scikit_learn("yeast, 5,801 x 17", partial(complete_rows, "spellman6178.tsv.gz"), UP_TO_NINE),
    beside_mclust(f"tiny, 50 x 4, {GRID}", partial(planted, 50, 4, 3), needs_data=False),
    beside_mclust(f"many ties, 1,000 x 8, {GRID}", partial(planted, 1000, 8, 5, decimals=0), needs_data=False),
    beside_mclust(f"400 x 8 with --noise, {GRID}", SMALL, {"noise": True}, WITH_NOISE, needs_data=False),
    beside_mclust("400 x 8 with --init, 14 models", SMALL, {"init": np.arange(400) % 4}, FROM_LABELS, needs_data=False),
    beside_scikit_learn("tall, 200,000 x 8", partial(planted, 200_000, 8, 5), range(4, 7), needs_data=False),
    beside_scikit_learn("large k, 10,000 x 17", partial(planted, 10_000, 17, 200), [200], needs_data=False),
    by_agreement("wide, 200 x 20,000", partial(planted_numbers, 200, 20_000, 5)),
    by_agreement("30% missing, 6,000 x 17", partial(planted_numbers, 6000, 17, 6, missing=0.3)),
    Case(
        "Model-based, 60,000 x 200, defaults", Call("microarray", defaults_on_long, threads=(2,)), [], needs_data=False
    ),
    whole_command("Spellman, 6,178 x 77", "spellman6178.tsv.gz"),
    whole_command("Gasch, 6,152 x 173", "gasch6152.tsv.gz"),
]
