import numpy as np
import pytest
import tifffile

from mrfstudio import Recipe
from mrfstudio.restore.batch.run import denoise_files


@pytest.fixture
def quick():
    return Recipe(model="tv", schedule="geometric:1,0.05,8")


@pytest.fixture
def noisy():
    """Save a smooth picture with Gaussian noise as a 16-bit TIFF, and return its path."""

    def save(path, sigma=20.0, seed=0, shape=(48, 48), axes="YX"):
        rows, columns = np.indices(shape[-2:])
        clean = 1000 + 200 * np.sin(rows / 14) * np.cos(columns / 17)
        pixels = np.rint(clean + np.random.default_rng(seed).normal(0, sigma, shape)).astype(np.uint16)
        path.parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(path, pixels, imagej=True, metadata={"axes": axes})
        return path

    return save


@pytest.fixture
def raw(tmp_path, noisy):
    for seed, name in enumerate("abc"):
        noisy(tmp_path / "raw" / f"{name}.tif", seed=seed)
    return tmp_path / "raw"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(quick, out):
    return lambda inputs, out=out, **options: denoise_files(inputs, out, recipe=quick, **options)


@pytest.fixture
def statuses():
    return lambda report: [outcome.status for outcome in report.outcomes]


@pytest.fixture
def stamps():
    """What identifies each result in a folder, and changes if it is written again."""
    return lambda folder: {
        path.name: (path.stat().st_ino, path.stat().st_mtime_ns, path.read_bytes())
        for path in folder.glob("*.tif")
    }
