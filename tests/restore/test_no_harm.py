"""What the default restoration must never do to an image."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw
from scipy import ndimage

import mrfstudio

SIDE = 128


def psnr(a, b):
    return 10 * np.log10(255**2 / (np.mean((a.astype(float) - b) ** 2) + 1e-12))


def restored(pixels):
    return mrfstudio.denoise(pixels, threads=1).image


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.fixture(scope="module")
def cells():
    """Soft discs on a dark ground, from 0 to 1."""
    rows, columns = np.mgrid[:SIDE, :SIDE]
    discs = [(30, 30, 22, 1.0), (90, 40, 18, 0.6), (60, 95, 26, 0.35)]
    picture = sum(level * (np.hypot(rows - r, columns - c) < radius) for r, c, radius, level in discs)
    return ndimage.gaussian_filter(picture, 1.2)


def test_a_clean_picture_is_all_but_unchanged(cells, rng):
    detail = sum(
        width * ndimage.gaussian_filter(rng.normal(size=cells.shape), width) for width in (1, 2, 4, 8)
    )
    clean = (60 + cells * (120 + 25 * detail)).round().astype(np.uint8)
    assert psnr(clean, restored(clean)) > 45


@pytest.mark.parametrize(
    "name",
    [
        "set12/01.png",
        "set12/08.png",
        "set12/10.png",
        "train/photos/skimage_gravel.png",
        "train/photos/gb82_grass.png",
    ],
)
def test_a_clean_photograph_is_all_but_unchanged(data, name):
    clean = np.asarray(Image.open(data / name))[-256:, :256]
    assert psnr(clean, restored(clean)) > 40


def test_a_drawing_is_unchanged():
    page = Image.new("RGB", (96, 64))
    draw = ImageDraw.Draw(page)
    draw.fontmode = "1"
    for line, ground in enumerate(("red", "green", "blue", "black")):
        draw.rectangle((0, 16 * line, 95, 16 * line + 15), ground)
        draw.text((2, 16 * line + 2), "Thin white letters", "white", font_size=11)
    assert np.abs(restored(np.asarray(page)) - np.asarray(page)).max() < 0.5


@pytest.mark.parametrize("photons", [0.05, 0.5, 5])
def test_large_regions_keep_their_mean(rng, photons):
    counts = rng.poisson(photons * np.repeat([1, 4], 192) * np.ones((192, 1))).astype(np.uint8)
    result = restored(counts)
    assert np.diff(result).std() < 0.3 * np.diff(counts.astype(float)).std()
    for region in (np.s_[:, :176], np.s_[:, 208:]):
        assert result[region].mean(dtype=float) == pytest.approx(counts[region].mean(), rel=0.02)


def test_the_saved_file_keeps_the_light(rng, tmp_path):
    counts = rng.poisson(0.05, (SIDE, SIDE)).astype(np.uint8)
    mrfstudio.denoise(counts).save(tmp_path / "dim.tif")
    assert tifffile.imread(tmp_path / "dim.tif").mean(dtype=float) == pytest.approx(counts.mean(), rel=0.005)


def test_a_real_dim_channel_keeps_its_light(data):
    counts = np.asarray(mrfstudio.read(data / "labfiles" / "zeiss_3ch.lsm").data[2])
    result = restored(counts)
    assert np.std(np.diff(result)) < 0.3 * np.std(np.diff(counts.astype(float)))
    before, after = (
        plane.reshape(2, 256, 2, 256).mean(axis=(1, 3), dtype=float) for plane in (counts, result)
    )
    assert after == pytest.approx(before, rel=0.02)


@pytest.mark.parametrize("photon_noise", [False, True])
@pytest.mark.parametrize(
    ("dtype", "scale", "shift"),
    [("uint16", 16, 0), ("int32", 1, 2_000_000_000), ("float32", 1e-6, 0), ("int16", 2, -1000)],
)
def test_the_result_follows_scale_and_offset(cells, rng, photon_noise, dtype, scale, shift):
    noisy = 2 * rng.poisson(3 + 70 * cells) if photon_noise else rng.normal(60 + 120 * cells, 10).round()
    moved = restored((scale * noisy + shift).astype(dtype)).astype(float)
    assert np.std((moved - shift) / scale - restored(noisy.astype(np.uint8))) < 0.1
    assert np.mean((moved - shift) / scale) == pytest.approx(noisy.mean(), abs=0.1)


def test_saturated_regions_stay_saturated(cells, rng):
    noisy = np.minimum(2 * rng.poisson(10 + 200 * cells), 255).astype(np.uint8)
    result = restored(noisy)
    assert np.all(result[ndimage.binary_erosion(noisy == 255, iterations=2)] == 255)
    assert result.max() == 255


def test_removed_noise_shows_no_grid_or_border(rng):
    noisy = rng.poisson(20, (256, 256)).astype(np.uint8)
    result = restored(noisy)
    removed = noisy - result
    for axis in (0, 1):
        # What is left of the noise must be no rougher between some rows than between others.
        roughness = np.mean(np.diff(result, axis=axis) ** 2, axis=1 - axis)[:240]
        for period in (8, 10, 12):
            by_phase = np.sqrt(roughness.reshape(-1, period).mean(axis=0))
            assert np.ptp(by_phase) < 0.01 * noisy.std()
        assert np.abs(result.mean(axis=axis)[[0, 1, -2, -1]] - 20).max() < 0.5
        assert removed.std(axis=axis)[[0, -1]] == pytest.approx(20**0.5, rel=0.15)


def test_hot_pixels_are_filled_and_leave_no_glow(cells, rng):
    clean = 200 + 400 * cells
    noisy = rng.poisson(clean).astype(np.uint16)
    noisy[10::25, 7::25] = 60000
    assert np.abs(restored(noisy) - clean)[10::25, 7::25].max() < 40


def test_a_noisy_jpeg_improves(cells, rng):
    clean = 60 + np.dstack([120 * cells, 90 * cells.T, 100 * cells[::-1]])
    stored = io.BytesIO()
    Image.fromarray(rng.normal(clean, 15).clip(0, 255).astype(np.uint8)).save(stored, "JPEG", quality=85)
    saved = np.asarray(Image.open(stored))
    assert psnr(clean, restored(saved)) > psnr(clean, saved) + 6
