import numpy as np
import pytest

from microarray.motif.best_sites import NO_SITE, BestSites, score_at
from microarray.motif.common.inputs import encode

BOUNDS = np.array([0, 3, 50, 77, 130])


def slow_best_scores(log_odds, encoded):
    best = np.zeros((len(BOUNDS) - 1, len(encoded)))
    strands = [log_odds, log_odds[::-1, ::-1]][: encoded.strands]
    for index, codes in enumerate(np.split(encoded.codes, encoded.offsets[1:-1])):
        for start in range(len(codes) - len(log_odds)):
            window = codes[start : start + len(log_odds)]
            part = np.searchsorted(BOUNDS, len(codes) - 1 - start - len(window), side="right") - 1
            if window.max() < 4:
                best[part, index] = max(best[part, index], *(pwm[range(len(pwm)), window].sum() for pwm in strands))
    return best


@pytest.mark.parametrize("strand", ["both", "given"])
@pytest.mark.parametrize("lengths", [np.arange(70) * 37 % 131, [130] * 33], ids=["ragged", "even"])
def test_the_best_scores_are_those_of_a_plain_loop(strand, lengths):
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("ACGTN"), length, p=[0.245] * 4 + [0.02])) for length in lengths]
    encoded = encode(texts, 1, strand=strand)
    library = [np.log2(4 * random.dirichlet([0.7] * 4, width) + 0.01) for width in (1, 6, 9, 20)]
    for log_odds, losses in zip(library, BestSites(encoded, BOUNDS).losses(library), strict=True):
        scores, step = (
            np.vectorize(lambda loss, pwm=log_odds: score_at(pwm, loss))(losses),
            score_at(log_odds, 0) / NO_SITE,
        )
        expected = slow_best_scores(log_odds, encoded)
        assert expected.any()
        np.testing.assert_allclose(scores, expected, atol=step * (len(log_odds) + 1) / 4)
