"""Simulated tables in which every column of numbers is a sample."""

import io

import numpy as np
import pandas as pd

HEADINGS = {
    "letters": list("abcdefghijklmnopqrst"),
    "times": [f"{time} min" for time in range(0, 200, 10)],
    "mixed times": ["ctrl", "30min", "1h", "2h", "6h", "1d", "2d", "1wk"],
    "doses": ["vehicle", "0.1 uM", "1 uM", "10 uM", "100 uM", "1 mM"],
    "tissues": ["liver", "brain", "heart", "lung", "skin", "gut", "bone marrow", "blood", "testis", "eye"],
    "accessions": [f"GSM{number}" for number in range(81230, 81250)],
    "replicates": [f"{group}_{number}" for group in ("ctl", "heat", "cold") for number in (1, 2, 3)],
    "lettered replicates": [f"{group} {letter}" for group in ("wt", "ko", "oe") for letter in "AB"],
    "one and replicates": ["mock", "drug_1", "drug_2", "drug_3", "drug_4"],
}
WORDS_OF_ANNOTATION = [
    ["Start", "Middle", "End"],
    ["YPD", "SD", "YPGal"],
    ["N", "T1", "T2"],
    ["Total", "Nuclear", "ER"],
]


def one_cluster(random, rows, columns):
    return random.normal(size=columns) * random.choice([1, 2]) + random.normal(0, 0.3, (rows, columns))


def several_clusters(random, rows, columns):
    centers = random.normal(size=(random.integers(2, 6), columns))
    return centers[random.integers(len(centers), size=rows)] + random.normal(0, 0.3, (rows, columns))


def induced(random, rows, columns):
    """The first columns are controls near 0, and in the others every gene rises."""
    is_treated = np.arange(columns) >= random.integers(1, columns)
    return random.gamma(6, 0.5, (rows, 1)) * is_treated + random.normal(0, 0.15, (rows, columns))


def time_course(random, rows, columns):
    """Relative to the first time."""
    steps = random.normal(0, 0.3, (rows, columns)) + random.normal(0, 0.4, (rows, 1))
    return steps.cumsum(axis=1) - steps[:, :1]


def tissues(random, rows, columns):
    """Each has a spread and a depth of its own."""
    levels = random.normal(size=(rows, 1)) + random.normal(0, 0.6, (rows, columns))
    return levels * random.uniform(1.5, 3, columns) + random.normal(0, 1, columns)


def failed_library(random, rows, columns):
    values = random.normal(0, 2.5, (rows, 1)) + random.normal(0, 0.4, (rows, columns))
    values[:, random.integers(columns)] -= random.uniform(3, 12)
    return values


def one_column_rounded(random, rows, columns):
    values = 100 * 2 ** (random.normal(0, 2, (rows, 1)) + random.normal(0, 0.4, (rows, columns)))
    values[:, -1] = values[:, -1].round()
    return values


SCALES = {
    "log ratios": lambda random, values: values,
    "ratios": lambda random, values: 2**values,
    "log intensities": lambda random, values: 9 + values,
    "intensities": lambda random, values: 300 * 2**values,
    "counts": lambda random, values: random.poisson(100 * 2 ** np.minimum(values, 20)),
}
MODELS = [one_cluster, several_clusters, induced, time_course, tissues, failed_library, one_column_rounded]


def ordinary_table(seed):
    """A description, the headings and the text."""
    random = np.random.default_rng(seed)
    model, scale = MODELS[seed % len(MODELS)], random.choice(list(SCALES))
    styles = [*HEADINGS.values(), WORDS_OF_ANNOTATION[random.integers(len(WORDS_OF_ANNOTATION))]]
    names = styles[random.integers(len(styles))][: random.choice([2, 3, 4, 6, 9, 20])]
    rows = random.choice([5, 12, 20, 30, 50, 300])
    values = model(random, rows, len(names))
    if scale not in ("log ratios", "ratios") and model in MODELS[:4] and seed % 2:
        values += random.normal(0, 2, (rows, 1))  # each gene has a level of its own
    values = values if model is one_column_rounded else SCALES[scale](random, values)
    frame = pd.DataFrame(values.round(4), pd.Index([f"g{row}" for row in range(rows)], name="gene"), names)
    return f"{model.__name__}, {scale}, {rows} rows", names, io.StringIO(frame.to_csv(sep="\t"))
