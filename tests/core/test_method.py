import inspect
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest

import microarray as ma
from microarray.core.parameters import Choice, Flag, Integer, Number, Several, Span
from tests.planted import planted


@pytest.mark.parametrize(
    ("kind", "given", "canonical"),
    [
        (Integer(""), " 7 ", 7),
        (Integer(""), np.int16(7), 7),
        (Number("", 0, 1), "1e-3", 0.001),
        (Choice("", ("zero-or-one", "BIC")), "Zero_or_One", "zero-or-one"),
        (Flag(""), "False", False),
        (Several("", Integer("")), "3, 1", (3, 1)),
        (Span(""), "2:4", (2, 3, 4)),
        (Span(""), range(2, 5), (2, 3, 4)),
        (Span(""), 5, (5,)),
        (Span("", auto=True), "AUTO", "auto"),
    ],
)
def test_text_and_objects_reach_one_form(kind, given, canonical):
    assert kind.convert(given) == kind.convert(canonical) == kind.convert(kind.show(canonical)) == canonical


@pytest.mark.parametrize("k", [0, -1, 2.5, True, None, "two", "3:", [], 10**30, range(10**12), float("nan")])
def test_a_wrong_setting_is_named(k):
    with pytest.raises(ma.ParameterError, match=r"^k: "):
        ma.kmeans(np.eye(4), k)


def test_a_result_records_how_it_was_made():
    provenance = ma.kmeans(np.eye(4), 2, restarts="3", threads=1).provenance
    assert (provenance.method, provenance.settings["restarts"]) == ("kmeans", 3)
    assert "threads" not in provenance.settings


def test_errors_name_their_place_and_survive_a_journey_to_a_worker():
    error = pickle.loads(pickle.dumps(ma.InputError("not a number", "t.tsv", 8, "t2")))
    assert (str(error), error.line) == ("t.tsv, line 8, column t2: not a number", 8)


def test_every_public_name_exists():
    assert all(getattr(ma, name) for name in ma.__all__)


def test_a_pair_is_a_range_and_a_list_is_a_list():
    values = planted(3, 60, 6)[0]
    for k, tried in (((2, 5), [2, 3, 4, 5]), ([2, 5], [2, 5]), ((2, 3, 5), [2, 3, 5])):
        found = ma.model_based(values, k, models="EII")
        assert list(found.provenance.settings["k"]) == list(found.sheets["bic.tsv"]["k"]) == tried
    assert Span("").convert(Span("").convert([2, 5])) == (2, 5)
    with pytest.raises(ma.ParameterError, match="runs backwards"):
        ma.kmeans(values, (5, 2))


def test_a_generator_is_a_seed_that_is_recorded():
    values, generator = np.random.default_rng(0).normal(size=(60, 5)), np.random.default_rng(1)
    first, second = (ma.kmeans(values, 6, restarts=1, seed=generator) for _ in range(2))
    assert first.provenance.settings["seed"] != second.provenance.settings["seed"]
    for seed in (np.random.default_rng(1), first.provenance.settings["seed"]):
        assert (ma.kmeans(values, 6, restarts=1, seed=seed).labels == first.labels).all()


@pytest.mark.parametrize("name", [name for name in ma.__all__ if hasattr(getattr(ma, name), "citation")])
def test_help_is_short_and_describes_every_parameter(name):
    function = getattr(ma, name)
    signature = inspect.signature(function)
    assert len(str(signature)) < 500
    assert not re.search(r"Annotated|0x|\s--[a-z]", f"{signature}{function.__doc__}")
    assert [name for name in signature.parameters if f"\n{name} : " not in function.__doc__] == []
    assert "\nExamples\n--------\n>>>" in function.__doc__


def test_every_class_that_a_function_returns_is_exported():
    functions = filter(inspect.isfunction, (getattr(ma, name) for name in ma.__all__))
    returned = {inspect.get_annotations(function).get("return") for function in functions}
    ours = {kind for kind in returned if getattr(kind, "__module__", "").startswith("microarray")}
    assert len(ours) > 12
    assert [kind for kind in ours if getattr(ma, kind.__name__, None) is not kind] == []


def test_messages_name_keywords_in_python_and_options_in_a_command(command, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/mine").touch()
    with pytest.raises(ma.InputError, match=r"replace earlier results with force=True$"):
        ma.save(ma.kmeans(np.eye(4), 2), tmp_path / "out")
    assert "with --force" in command("prepare", "t.tsv", "-o", "out", status=1).stderr


def test_importing_the_package_imports_nothing_heavy():
    script = "import sys, microarray; assert not {'numpy', 'pandas', 'anndata'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)
