import numpy as np
import pytest

from microarray.io.names import first_places


@pytest.mark.parametrize("count", [0, 1, 2, 1000])
def test_first_places_are_those_of_a_plain_search(count):
    names = ["é" * (number % 3) + str(number or "") for number in np.random.default_rng(0).integers(300, size=count)]
    assert first_places(names).tolist() == [names.index(name) if name else place for place, name in enumerate(names)]
