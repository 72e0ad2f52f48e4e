import pickle
import re
import warnings
from xml.etree import ElementTree

import numpy as np
import pytest
import sidestep
from conftest import CHECKOUT
from numpy.testing import assert_allclose, assert_array_equal

GENERAL = CHECKOUT / "formats/tests/fixtures/rules-v1-general.toml"


@pytest.mark.parametrize("name", ["untuned", "jackal", GENERAL])
def test_a_rule_base_survives_a_pickle_a_dictionary_and_its_words(name):
    rules = sidestep.load(name)
    assert pickle.loads(pickle.dumps(rules)) == rules == sidestep.build(**rules.to_dict())
    x = np.random.default_rng(2).uniform(-2, 10, (200, len(rules.inputs)))
    assert_array_equal(rules.with_rules(rules.words).evaluate(x), rules.evaluate(x))


def test_it_is_saved_in_each_format_that_holds_it_and_refused_by_the_rest(rules, tmp_path):
    variable = {"range": [0, 1], "terms": {"low": {"triangle": [0, 0, 2]}}}
    type_1 = sidestep.build({"x": variable}, {"y": variable}, "if x is low then y is low")
    for name, text in [("a.fll", "type-2"), ("a.fis", "force=True")]:
        with pytest.raises(ValueError, match=text):
            (rules if name == "a.fll" else type_1).save(tmp_path / name)
    assert not list(tmp_path.iterdir())
    with pytest.warns(UserWarning, match="clamping|moves by"):
        type_1.dumps("fis", force=True)
    for name in ["a.toml", "a.fis", "a.fll"]:
        with warnings.catch_warnings(action="ignore"):
            type_1.save(tmp_path / name, force=True)
        again, x = sidestep.load(tmp_path / name), np.linspace(0, 1, 9)
        assert again.is_type_1 and not rules.is_type_1
        assert_allclose(again.evaluate(x), type_1.evaluate(x), atol=1e-6)
    with pytest.raises(OSError):
        rules.save(tmp_path / "no/a.toml")


def test_an_edit_gives_new_rules_and_leaves_the_old(rules):
    before = rules(0.3, 0.2)
    for edited in [
        rules.with_term("Range", "Near", triangle=np.array([0, 0, 0.1])),
        rules.with_settings(reducer="nie-tan"),
        rules.with_rules(rules.words[:1]),
    ]:
        assert edited != rules and edited(0.3, 0.2) != before
    assert rules(0.3, 0.2) == before


def test_errors_name_their_place(rules, tmp_path):
    with pytest.raises(FileNotFoundError, match="none.fis"):
        sidestep.load(tmp_path / "none.fis")
    (tmp_path / "bad.toml").write_text("\nsamples = ")
    with pytest.raises(ValueError, match="bad.toml, line 2"):
        sidestep.load(tmp_path / "bad.toml")
    with pytest.raises(ValueError, match="in: if range is vast"):
        rules.with_rules([rules.words[0], "if range is vast then speed is none"])
    with pytest.raises(KeyError, match="height"):
        rules.with_term("height", "low", triangle=[0, 0, 1])


def test_it_is_drawn_and_explained(rules):
    assert ElementTree.fromstring(
        rules.plot("range", {"direction": 0.2})._repr_svg_()
    ).tag.endswith("svg")
    assert "of 24 rules fired" in rules.explain(0.4, range=0.3)
    with pytest.raises(ValueError, match="no input `x`"):
        rules.plot("x")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_manuals_python_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"```python\n(.*?)```", (CHECKOUT / "docs/python.md").read_text(), re.DOTALL
    )
    exec("\n".join(blocks), {})  # noqa: S102
    assert (tmp_path / "tips.fis").is_file()
