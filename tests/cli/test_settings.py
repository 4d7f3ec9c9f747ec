import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

from mrfstudio import Error, Recipe, Schedule
from mrfstudio.cli import settings
from mrfstudio.cli.parser import Parser
from mrfstudio.fields.noise.model import Noise

FIELDS = sorted(set(Recipe.model_fields) - {"format"})


def parsed(*words):
    parser = Parser("test", "")
    settings.declare_settings(parser)
    return settings.recipe_from(parser.read(list(words)))


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("", {}),
        ("--model TV --neighbours 8 --seed=7", {"model": "tv", "neighbours": 8, "seed": 7}),
        ("--sigma 3,5 --strength 1e-1", {"sigma": (3, 5), "strength": 0.1}),
        ("--sigma auto,5", {"sigma": (None, 5)}),
        ("--sigma [3,5]", {"sigma": (3, 5)}),
        ("--flip_rate .2", {"flip_rate": 0.2}),
        ("--means 0,255/10,200", {"means": ((0, 255), (10, 200))}),
        ("--means 0,255", {"means": (0, 255)}),
        ("--bounds -5,5", {"bounds": (-5, 5)}),
        ("--skip 1", {"skip": (1,)}),
        ("--prior My/Cells,2.npz", {"prior": "My/Cells,2.npz"}),
        ("--schedule 20@2,50@0.5", {"schedule": Schedule.stages([(20, 2), (50, 0.5)])}),
        ('--noise {"sigma":5,"read":5}', {"noise": Noise(sigma=5, read=5)}),
    ],
)
def test_options_mean_what_keywords_mean(line, values):
    assert parsed(*line.split()) == Recipe(**values)


def test_options_override_a_recipe_and_auto_blanks_it(tmp_path):
    Recipe(model="tv", sigma=4, strength=2, seed=3).save(tmp_path / "r.json")
    recipe = parsed("--seed", "0", "--recipe", str(tmp_path / "r.json"), "--sigma", "auto")
    assert recipe == Recipe(model="tv", strength=2)


def test_every_field_is_an_option(cli):
    shown = cli("denoise --help").out
    assert all(
        f"--{name.replace('_', '-')} " in shown or f"--{name.replace('_', '-')}," in shown for name in FIELDS
    )


def test_a_new_field_becomes_an_option(monkeypatch):
    class Later(Recipe):
        extra_weights: tuple[float, ...] = Field((), title="Weights", description="Up to 100 %.")
        careful: bool = Field(False, title="Careful", description="Go slowly.")

        def given(self):
            return []

    monkeypatch.setattr(settings, "Recipe", Later)
    assert parsed("--extra-weights", "1,2", "--careful") == Later(extra_weights=(1, 2), careful=True)


@given(st.sampled_from(FIELDS), st.text('0123-.,/e[]{}"@: nauto', max_size=8))
def test_any_text_gives_a_recipe_or_a_one_line_refusal(name, text):
    try:
        outcome = parsed(f"--{name}={text}")
    except Error as error:
        outcome = len(str(error).splitlines())
    assert isinstance(outcome, Recipe) or outcome == 1
