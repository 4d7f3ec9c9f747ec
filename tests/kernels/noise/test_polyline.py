import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrfstudio.kernels.noise.polyline import Polyline


@given(st.integers(2, 1000), st.floats(0, 0.04), st.floats(-20, 20), st.floats(-50, 50), st.booleans())
def test_a_polyline_is_numpys_interpolation(knots, growth, magnitude, offset, repeats):
    rng = np.random.default_rng(knots)
    gaps = np.exp(growth * np.arange(knots)) * (rng.random(knots) > 0.2 * repeats)
    xs, ys = (offset + gaps.cumsum()) * 10**magnitude, rng.normal(size=knots)
    ys = ys[np.searchsorted(xs, xs)]  # a repeated knot has one value
    x = np.r_[xs, rng.uniform(xs[:-1], xs[1:]), np.nextafter(xs, -np.inf), xs[0] - 1e30, xs[-1] + 1e30]
    np.testing.assert_allclose(Polyline(xs, ys)(x), np.interp(x, xs, ys), atol=1e-9)


def test_a_polyline_goes_on_at_the_slopes_given():
    line = Polyline(np.array([1.0, 2, 4]), np.array([0.0, 3, 4]), (2, 10))
    assert line(np.array([[-1, 3], [5, np.inf]])) == pytest.approx(np.array([[-4, 3.5], [14, np.inf]]))


def test_knots_that_rounding_has_made_one_still_give_a_line():
    line = Polyline(np.full(5, 1e30), np.full(5, 7.0))
    assert line(np.array([0, 1e30, 2e30])).tolist() == [7, 7, 7]
