"""With any number of sites, one blurred matrix for two like motifs outweighs either alone, though not both."""

import numpy as np

from microarray.core.arrays import Codes, Flags, Floats, Indices
from microarray.motif.common.sites import letter_counts
from microarray.motif.matrix_search.evidence import log_beta, log_marginals
from microarray.motif.matrix_search.fitting import smoothed
from microarray.motif.matrix_search.text import Text

MOST_EXAMINED = 300  # sites
FEWEST_OF_A_KIND = 5
CONSERVED = 0.75  # the share of one letter in a column
FEWEST_DIFFERENCES = 2  # columns conserved in both kinds, as different letters
LEAST_GAIN = 10  # nats


def sites_of_another_kind(text: Text, sites: Indices, width: int) -> Indices:
    """If the sites are clearly of two kinds, those of the rarer; otherwise none."""
    letters = text.letters_of(sites[:MOST_EXAMINED], width)
    commonest = letter_counts(letters, text.letters).argmax(axis=1)
    splits = [_counts_by_kind(text, letters, is_usual) for is_usual in (letters == commonest).T]
    splits = [_counts_by_kind(text, letters, _is_first_kind(text, letters, counts)) for counts in splits]
    best = max(splits, key=lambda counts: _gain(text, counts))
    if _gain(text, best) < LEAST_GAIN:
        return sites[:0]
    is_first = _is_first_kind(text, text.letters_of(sites, width), best)
    return sites[~is_first if is_first.mean() >= 0.5 else is_first]


def _counts_by_kind(text: Text, letters: Codes, is_first: Flags) -> Floats:
    return np.stack([letter_counts(letters[kind], text.letters) for kind in (is_first, ~is_first)])


def _is_first_kind(text: Text, letters: Codes, counts: Floats) -> Flags:
    first, second = smoothed(text, counts)
    is_first: Flags = np.log(first / second)[np.arange(len(first)), letters].sum(axis=1) > 0
    return is_first


def _gain(text: Text, counts: Floats) -> float:
    """The log Bayes factor of two motifs against one; 0 unless each has a consensus of its own."""
    sizes = counts[:, 0].sum(axis=1)
    is_conserved = (counts.max(axis=2) >= CONSERVED * sizes[:, None]).all(axis=0)
    differences = np.count_nonzero(is_conserved & np.not_equal(*counts.argmax(axis=2)))
    if sizes.min() < FEWEST_OF_A_KIND or differences < FEWEST_DIFFERENCES:
        return 0
    *apart, together = (log_marginals(each, text.frequencies).sum() for each in (*counts, counts.sum(axis=0)))
    return float(sum(apart) - together + log_beta(*sizes + 1))
