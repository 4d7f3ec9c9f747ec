import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mrfstudio
from mrfstudio import Recipe, Schedule

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["tv", "", "8", "1@2", "mean"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["knots", "sweep", "sigma"]), inner)
    ),
    max_leaves=6,
)
# As the first release wrote it. Every later release must read this.
FORMAT_1 = """{"format": 1, "model": "line", "preset": "balanced", "strength": 1.0, "alpha": [25.0, 5.0], "beta": 1.0,
"cap": 200.0, "levels": 256, "bounds": [0.0, 255.0], "domain": "pixels", "neighbours": 4, "borders": "free",
"sampler": "metropolis", "scan": "checkerboard", "estimate": "map", "start": "input", "seed": 3, "skip": [],
"schedule": {"knots": [{"sweep": 0, "temperature": 8.0, "curve": "geometric"},
{"sweep": 3, "temperature": 1.0, "curve": "geometric"}]}}"""


def test_format_1_opens_whole():
    recipe = Recipe.from_json(FORMAT_1)
    assert json.loads(recipe.to_json()) == json.loads(FORMAT_1)
    assert recipe.schedule == Schedule.geometric(8, 1, 4)


@given(st.dictionaries(st.sampled_from(list(Recipe.model_fields)), VALUES, max_size=2))
def test_any_json_gives_a_recipe_that_round_trips_or_a_refusal(settings):
    try:
        recipe = Recipe.from_json(json.dumps(settings))
    except mrfstudio.SettingError:
        return
    assert Recipe.from_json(recipe.to_json()) == recipe


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_as_an_editor_saves_it(tmp_path, encoding):
    (tmp_path / "r.json").write_text('\r\n{"Model": " TV", "neighbours": "8", "burn-in": 2}\r\n', encoding)
    assert Recipe.load(tmp_path / "r.json") == Recipe(model="tv", neighbours=8, burn_in=2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "JSON"),
        ("[1]", "object"),
        ('{"format": 2}', "newer"),
        ("[" * 10**5, "JSON"),
        ('{"alpha": 1, "Alpha": 2}', "twice"),
    ],
    ids=["empty", "list", "future", "deep", "repeated"],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, cause):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(mrfstudio.SettingError, match=f"r.json.*{cause}"):
        Recipe.load(tmp_path / "r.json")


def test_numpy_values_and_stages_are_taken():
    recipe = Recipe(alpha=np.float32(0.5), sigma=np.array([1, 2]), schedule=[(2, 3.0), (np.int64(1), 1)])
    assert (recipe.alpha, recipe.sigma, list(recipe.schedule.temperatures())) == (0.5, (1, 2), [3, 3, 1])


def test_saving_does_not_replace_a_file_unasked(tmp_path):
    Recipe(seed=1).save(tmp_path / "r.json")
    with pytest.raises(mrfstudio.FileError):
        Recipe(seed=2).save(tmp_path / "r.json")
    assert Recipe.load(tmp_path / "r.json").seed == 1
