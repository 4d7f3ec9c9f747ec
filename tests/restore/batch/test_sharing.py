import numpy as np
import PIL.Image
import pytest
import tifffile

from mrfstudio import Recipe, SettingError, read
from mrfstudio.restore.batch.run import denoise_files


def used(outcome):
    return Recipe.load(outcome.saved).replace(bounds=None)


@pytest.fixture
def uneven(tmp_path, noisy):
    return [noisy(tmp_path / "raw" / f"{s}.tif", s, seed=s, shape=(96, 96)) for s in (16, 20, 24)]


def test_noise_is_measured_in_each_file_by_default(uneven, run):
    assert [used(outcome).sigma for outcome in run(uneven).outcomes] == pytest.approx([16, 20, 24], rel=0.08)


def test_one_measurement_serves_all_and_the_report_keeps_each_files_own(uneven, run):
    report = run(uneven, same_noise=True)
    (recipe,) = {used(outcome) for outcome in report.outcomes}
    assert recipe.sigma == pytest.approx(20, rel=0.15)
    assert [outcome.noise[0] for outcome in report.outcomes] == pytest.approx([16, 20, 24], rel=0.08)


def test_files_added_later_join_the_same_measurement(uneven, run, statuses):
    run(uneven[:1], same_noise=True)
    report = run(uneven, same_noise=True)
    assert statuses(report) == ["kept", "done", "done"]
    assert len({used(outcome) for outcome in report.outcomes}) == 1


def test_results_measured_apart_are_not_passed_off_as_alike(uneven, run):
    for path in uneven[:2]:
        run(path, same_noise=True)
    with pytest.raises(SettingError, match="measured apart"):
        run(uneven, same_noise=True)


def test_the_shared_curve_holds_for_dim_and_bright_samples(tmp_path, run):
    random, ramp = np.random.default_rng(0), np.linspace(1, 1.5, 128) * np.ones((128, 1))
    for photons in (10, 100, 1000):
        counts = [100 + gain * random.poisson(photons * ramp) for gain in (2, 5)]
        tifffile.imwrite(
            tmp_path / f"{photons}.tif", np.uint16(counts), imagej=True, metadata={"axes": "CYX"}
        )
    noises = used(run(tmp_path.glob("*.tif"), same_noise=True).outcomes[0]).noise
    for gain, noise in zip((2, 5), noises, strict=True):
        for photons in (12, 1200):
            assert noise.variance(100 + gain * photons) == pytest.approx(gain**2 * photons, rel=0.2)


def test_unlike_images_do_not_share(tmp_path, out, noisy):
    random, disc = np.random.default_rng(0), np.hypot(*np.indices((64, 64)) - 32) < 20
    folder = noisy(tmp_path / "raw" / "deep.tif").parent
    for white in (1, 255):
        flipped = disc ^ (random.random(disc.shape) < 0.1)
        PIL.Image.fromarray(np.uint8(white * flipped)).save(folder / f"mask {white}.png")
    for name, shape in (("photo", (40, 40, 3)), ("photo small", (36, 50, 3)), ("dot", (1, 1, 3))):
        PIL.Image.fromarray(np.uint8(random.normal(128, 9, shape))).save(folder / f"{name}.png")
    report = denoise_files(folder, out, same_noise=True, neighbours=4, preset="fast")
    assert not report.failed
    assert "each kind" in report.notes[0]
    assert Recipe.load(out / "deep.tif").sigma == pytest.approx(20, rel=0.15)
    assert Recipe.load(out / "photo.png").sigma == pytest.approx([9] * 3, rel=0.15)
    for white in (1, 255):
        assert np.mean(read(out / f"mask {white}.png").data != white * disc) < 0.02
