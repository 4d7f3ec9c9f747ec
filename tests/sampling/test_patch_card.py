"""The patch sampler on a card: its results in the simulator, and its kernels as an H100's machine code."""

import sys
from unittest import mock

import numpy as np
import pytest

import mrfstudio
from mrfstudio.fields.patch.presets import default_sweeps
from mrfstudio.restore import job
from mrfstudio.sampling.loop import finish
from tests.card_support import building, simulated
from tests.sampling.test_patch import noised, rms, sampler_for, scene

SIGMA = 20.0
PICTURE = scene()[30:101, 20:107]
CASES = {
    "grey": (PICTURE, {}),
    "colour, with correlated noise and holes": (
        np.stack([2 * PICTURE, 0.3 * PICTURE, -0.3 * PICTURE])[:, None, :29, :43],
        {
            "colour": True,
            "preset": "fast",
            "correlation": np.outer([0.2, 1, 0.2], [0.3, 1, 0.3]),
            "missing": np.tile(np.random.default_rng(0).random((29, 43)) < 0.2, (3, 1, 1)),
        },
    ),
    "stack": (np.stack([PICTURE[z : z + 25, :27] for z in range(3)]), {"wanted": slice(1, 3)}),
    "two channels, narrower than a patch": (
        np.stack([PICTURE[:3], PICTURE[3:6]])[:, None],
        {"preset": "fast"},
    ),
}


def outcome(case, on_card):
    clean, options = CASES[case]
    sampler, found = sampler_for(noised(clean), SIGMA, on_card=on_card, **options), {}
    figures = []
    for sweep in range(default_sweeps(options.get("preset", "balanced"))):
        figures.append(finish(sampler.step(sweep, np.ones(1), True)))
        if sweep == 1:
            found["live sample"] = sampler.read("sample", slice(1, None, 2), slice(3, 40, 3))
            found["live mean"] = sampler.read("mean", slice(None, None, 2))
    return found | {what: sampler.read(what) for what in ("mean", "std", "sample")}, np.vstack(figures)


def denoised(device):
    """A colour photograph with a scratch, from its pixels to its result."""
    pixels = (
        noised(np.stack([PICTURE, 0.8 * PICTURE, 0.5 * PICTURE], -1)[:40, :44]).clip(0, 255).astype(np.uint8)
    )
    with mock.patch.object(job, "try_card"):
        result = mrfstudio.denoise(pixels, model="patch", missing=np.eye(40, 44, dtype=bool), device=device)
    return np.stack([result.image, result.std])


def outcomes():
    sys.setswitchinterval(1e-4)  # the simulator waits for its threads in a busy loop
    from mrfstudio.sampling.patch_card import Card

    found = {case: outcome(case, True) for case in CASES} | {"again": outcome("grey", True)}
    with mock.patch.object(Card, "run", autospec=True, side_effect=Card.run) as spy:
        return found | {
            "denoised": denoised("gpu"),
            "kernels": {call.args[1].__name__ for call in spy.call_args_list},
        }


@pytest.fixture(scope="module")
def from_card():
    return simulated(outcomes)


@pytest.mark.parametrize("case", CASES)
def test_the_card_gives_what_the_processor_does(from_card, case):
    (readings, figures), (expected, expected_figures) = from_card[case], outcome(case, False)
    for what, reading in readings.items():
        assert reading.shape == expected[what].shape
        assert rms(reading - expected[what]) < 1e-3 * SIGMA, what
    np.testing.assert_allclose(figures, expected_figures, rtol=1e-3)


def test_denoise_runs_on_the_card_when_asked(from_card):
    assert from_card["kernels"] == {"impute", "sweep_cliques", "find_groups", "filter_groups"}
    assert rms(from_card["denoised"] - denoised("cpu")) < 1e-3 * SIGMA


def test_the_card_gives_the_same_bits_each_time(from_card):
    np.testing.assert_equal(from_card["again"], from_card["grey"])


def test_the_kernels_build_for_an_h100_and_keep_to_registers():
    with building() as built:
        for case in CASES:
            with np.errstate(all="ignore"):  # nothing runs, so all that comes back is zero
                outcome(case, True)
    kernels = "sweep_cliques impute find_groups filter_groups shrink blur enlarge operate settle"
    assert sorted(each.name for each in built) == sorted(kernels.split())
    assert max(each.local_bytes for each in built) < 256
