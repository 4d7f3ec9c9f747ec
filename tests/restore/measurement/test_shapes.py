import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrfstudio import SettingError
from mrfstudio.restore.measurement.shapes import Ellipse, Line, Rectangle, shapes_from, tiles_of

PLANE = (600, 1100)
rows, columns = (st.integers(0, size - 1) for size in PLANE)
lines = st.builds(Line, columns, rows, columns, rows, width=st.integers(1, 51), name=st.text(max_size=9))
boxes = st.builds(Rectangle, columns, rows, st.integers(1, 1500), st.integers(1, 900))


def painted(region):
    counts = np.zeros(PLANE, int)
    for tile in tiles_of(region, PLANE):
        counts[tile.rows, tile.columns] += tile.inside
    return counts


@given(boxes)
def test_tiles_hold_each_pixel_of_a_rectangle_or_its_mask_once(box):
    mask = np.zeros(PLANE, bool)
    mask[box.y : box.y + box.height, box.x : box.x + box.width] = True
    assert (painted(box) == mask).all()
    assert (painted(mask.astype(np.uint8) * 255) == mask).all()


@given(lines)
def test_a_line_steps_from_end_to_end_without_a_gap(line):
    points = line.points(PLANE)
    assert points[[0, -1]].tolist() == [[line.y0, line.x0], [line.y1, line.x1]]
    assert (abs(np.diff(points, axis=0)).max(axis=1) == 1).all()
    assert painted(line)[*points.T].all()
    assert (abs(line.across() @ (points[-1] - points[0])) <= 0.71 * line.length()).all()


def test_an_ellipse_has_its_area_and_is_symmetric():
    inside = painted(Ellipse(100, 10, 801, 500))[10:510, 100:901]
    assert inside.sum() == pytest.approx(np.pi / 4 * 801 * 500, rel=1e-3)
    assert (inside == inside[::-1, ::-1]).all()


@given(st.lists(lines | boxes, max_size=4))
def test_shapes_come_back_from_json(shapes):
    assert shapes_from(json.loads(json.dumps([shape.model_dump() for shape in shapes]))) == shapes


@pytest.mark.parametrize(
    "described",
    [
        None,
        [3],
        [{"kind": "star"}],
        [{"kind": "line", "x0": 1}],
        [Rectangle(0, 0, 1, 1).model_dump() | {"width": 0}],
    ],
)
def test_malformed_shapes_are_refused(described):
    with pytest.raises(SettingError):
        shapes_from(described)
