import csv

import numpy as np
import pytest

import mrfstudio
from mrfstudio import FileError, Image
from mrfstudio.restore.measurement.profiles import profile
from mrfstudio.restore.measurement.regions import measure
from mrfstudio.restore.measurement.shapes import Line, Rectangle
from mrfstudio.restore.measurement.table import save_measurements


def test_the_file_has_every_figure_and_no_formula(tmp_path):
    pixels = np.random.default_rng(0).normal(-50, 5, (2, 24, 24))
    image = Image(pixels, "CYX", {"X": 0.5, "Y": 0.5}, channel_names=("a", "@SUM(A1)"))
    result, path = mrfstudio.denoise(image, sigma=5), tmp_path / "table.csv"
    found = measure(result, Rectangle(2, 3, 4, 5, name="=1+1;-2"), {"C": 1})
    save_measurements(path, [found, profile(result, Line(0, 0, 2, 0), {"C": 0})])
    mean, total, *points = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    assert (mean["name"], mean["channel"], mean["C"]) == ("'=1+1;'-2", "'@SUM(A1)", "1")
    assert (mean["region_area"], mean["region_area_unit"]) == ("5", "µm²")
    assert mean["position"] == "x=2 y=3 width=4 height=5"
    assert {name: float(total[name]) for name in vars(found.sum)} == pytest.approx(vars(found.sum))
    assert [(point["name"], point["distance"]) for point in points] == [
        ("Line 2", d) for d in ("0", "0.5", "1")
    ]
    with pytest.raises(FileError, match="already exists"):
        save_measurements(path, [found])
    with pytest.raises(FileError, match=r"\.csv"):
        save_measurements(tmp_path / "image.tif", [found], overwrite=True)
