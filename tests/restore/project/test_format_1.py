"""A project as the first release wrote it. Every later release must open it whole: never edit this example."""

import struct
import zipfile

import numpy as np

from mrfstudio import Recipe, Schedule
from mrfstudio.restore.project import archive, source

IMAGE = b"P5 3 2 255\n\x00\x10\x20\x30\x40\x50"
DESCRIPTION = """{
"application": "MRF Studio", "version": "0.1.0", "format": 1, "name": "cells.pgm", "axes": "YX", "shape": [2, 3],
"source": {"path": "D:\\\\lab\\\\raw\\\\cells.pgm", "relative": "raw/cells.pgm", "size": 17,
  "sha256": "6fe94270f6829946ccc2d3bb15bebe2726bd4529a1c32ebf25ef1e40cce7cc18",
  "companions": [], "series": 0, "partial": false},
"picture": null,
"clean": {"member": "array-0.npy", "type": "uint8", "shape": [2, 3]},
"recipe": {"format": 1, "model": "tv", "preset": "best", "strength": 1.5, "borders": "free",
  "scan": "checkerboard", "start": "input", "seed": 7, "skip": []},
"mask": {"top": 1, "left": 1, "pixels": {"member": "array-1.npy", "type": "bool", "shape": [1, 2]}},
"region": {"top": 0, "left": 1, "height": 2, "width": 2},
"shapes": [{"kind": "line", "name": "Line 1", "x0": 0, "y0": 0, "x1": 2, "y1": 1, "width": 1},
  {"kind": "rectangle", "name": "Cell", "x": 0, "y": 0, "width": 2, "height": 1},
  {"kind": "ellipse", "name": "Nucleus", "x": 1, "y": 0, "width": 2, "height": 2}],
"at": {},
"contrasts": [{"colour": "#00ff00", "levels": [4.0, 70.0], "extent": [0.0, 255.0], "visible": true}],
"composite": false,
"runs": [{"number": 2, "recipe": {"format": 1, "model": "tv"},
  "resolved": {"format": 1, "model": "tv", "sigma": 3.0, "estimate": "mean",
    "schedule": {"knots": [{"sweep": 0, "temperature": 1.0, "curve": "constant"},
      {"sweep": 1, "temperature": 1.0, "curve": "constant"}]}},
  "image": {"member": "array-2.npy", "type": "float32", "shape": [2, 3]},
  "std": {"member": "array-3.npy", "type": "float32", "shape": [2, 3]},
  "energy": 12.5, "trace": {"member": "array-4.npy", "type": "float64", "shape": [5, 2]},
  "complete": false, "notes": ["A note."],
  "chains": {"series": {"Energy": {"member": "array-5.npy", "type": "float64", "shape": [1, 2]}},
    "first_sweep": 0, "temperature": 1.0, "burn_in": 1},
  "seconds": 0.25, "raced": true,
  "missing": {"top": 0, "left": 0, "pixels": {"member": "array-1.npy", "type": "bool", "shape": [1, 2]}},
  "start": 1}],
"chosen": 2
}"""
WITH_PICTURE = """{
"application": "MRF Studio", "version": "0.1.0", "format": 1, "name": "Pasted", "axes": "CYX", "shape": [1, 2, 3],
"picture": {"pixels": {"member": "array-0.npy", "type": "uint8", "shape": [1, 2, 3]}, "pixel_size": {"X": 0.5},
  "frame_interval": 2.0, "channel_names": ["DNA"], "channel_colours": ["#0000ff"]},
"at": {"C": 0}
}"""


def npy(kind, shape, content):
    header = f"{{'descr': '{kind}', 'fortran_order': False, 'shape': {shape}, }}".ljust(117) + "\n"
    return b"\x93NUMPY\x01\x00\x76\x00" + header.encode() + content


def build(path, description, *arrays):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("project.json", description, zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            file.writestr(f"array-{number}.npy", npy(*array))


def test_a_project_with_a_source_opens_whole(path):
    (path.parent / "raw").mkdir()
    (path.parent / "raw" / "cells.pgm").write_bytes(IMAGE)
    build(
        path,
        DESCRIPTION,
        ("|u1", (2, 3), bytes(range(6))),
        ("|b1", (1, 2), b"\x01\x01"),
        ("<f4", (2, 3), struct.pack("<6f", 1, 15, 33, 47, 64.5, 79)),
        ("<f4", (2, 3), struct.pack("<6f", *[0.5] * 6)),
        ("<f8", (5, 2), struct.pack("<10d", 1, 1, 9, 8, 5, 4.5, 0.75, 0.5, 0.1, 0.2)),
        ("<f8", (1, 2), struct.pack("<2d", 14, 12.5)),
    )
    project = archive.load(path)
    image = source.input_of(project, source.find(archive.source_of(path), path))
    assert image.data.tolist() == [[0, 16, 32], [48, 64, 80]]
    assert project.clean.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert project.recipe == Recipe(model="tv", preset="best", strength=1.5, seed=7)
    assert project.mask.mask((2, 3)).tolist() == [[False] * 3, [False, True, True]]
    assert dict(project.region) == {"top": 0, "left": 1, "height": 2, "width": 2}
    assert [shape["name"] for shape in project.shapes] == ["Line 1", "Cell", "Nucleus"]
    assert (project.contrasts[0].colour, project.contrasts[0].levels) == ("#00ff00", (4, 70))
    (run,) = project.runs
    assert (run.number, run.seconds, run.start, project.chosen) == (2, 0.25, 1, 2)
    assert run.raced
    assert run.missing.mask((2, 3)).tolist() == [[True, True, False], [False] * 3]
    result = run.result(image)
    assert result.image.tolist() == [[1, 15, 33], [47, 64.5, 79]]
    assert np.all(result.std == 0.5)
    assert (result.energy, result.complete, result.notes) == (12.5, False, ("A note.",))
    assert result.resolved == Recipe(model="tv", sigma=3, estimate="mean", schedule=Schedule.constant(1, 2))
    trace = result.trace
    assert np.array([trace.temperature, trace.energy, trace.acceptance, trace.seconds]).tolist() == [
        [1, 1],
        [14, 12.5],
        [0.75, 0.5],
        [0.1, 0.2],
    ]
    assert (result.convergence.series["Energy"].tolist(), result.convergence.burn_in) == ([[14, 12.5]], 1)


def test_a_project_with_its_own_picture_opens_whole(path):
    build(path, WITH_PICTURE, ("|u1", (1, 2, 3), bytes(range(6))))
    assert archive.source_of(path) is None
    image = source.input_of(archive.load(path), None)
    assert (image.data.tolist(), image.axes) == ([[[0, 1, 2], [3, 4, 5]]], "CYX")
    assert (image.pixel_size, image.frame_interval) == ({"X": 0.5}, 2)
    assert (image.channel_names, image.channel_colours) == (("DNA",), ("#0000ff",))
