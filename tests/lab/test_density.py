import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

from mrfstudio import SettingError
from mrfstudio.lab.density import Density


def p(x):
    return np.exp(0.4 * (x - 0.4) ** 2 - 0.008 * x**4)


def test_the_default_matches_quadrature_over_the_whole_line():
    density, z = Density(), quad(p, -30, 30, points=[-5, 5])[0]
    assert density.z == pytest.approx(z, rel=1e-9)
    assert density.mean == pytest.approx(quad(lambda x: x * p(x), -30, 30, points=[-5, 5])[0] / z, rel=1e-9)
    roots = np.sort(np.roots([-0.032, 0, 0.8, -0.32]))
    assert density.maxima == pytest.approx(roots[[0, 2]], abs=1e-4)
    assert not density.is_cut_off


@pytest.mark.parametrize(
    ("formula", "low", "high", "z", "law"),
    [
        ("exp(-x^2/2)", -9, 9, np.sqrt(2 * np.pi), stats.norm()),
        ("exp(-(x - 1.2345)^2 / 2e-8)", -10, 10, np.sqrt(2 * np.pi) * 1e-4, stats.norm(1.2345, 1e-4)),
        ("x^2 e^-x (x > 0)", -5, 50, 2, stats.gamma(3)),
        ("exp(-8 ln(x)^2)/x", -1, 12, np.sqrt(np.pi / 8), stats.lognorm(0.25)),
        ("sqrt(1 - x^2)", -2, 3, np.pi / 2, stats.semicircular()),
        ("0.123 < x < 2.123", -10, 10, 2, stats.uniform(0.123, 2)),
    ],
)
def test_closed_forms(formula, low, high, z, law):
    density, shares = Density(formula, low, high), np.linspace(0.01, 0.99, 9)
    assert (density.z, density.deviation) == pytest.approx((z, law.std()), rel=1e-6)
    assert density.cdf(law.ppf(shares)) == pytest.approx(shares, abs=5e-4)
    assert law.cdf(density.quantile(shares)) == pytest.approx(shares, abs=5e-4)
    assert density.pdf(law.ppf(shares)) == pytest.approx(law.pdf(law.ppf(shares)), rel=1e-6)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("x e^-x", "negative"),
        ("0", "0 or undefined"),
        ("exp(-(x-100)^2)", "0 or undefined"),
        ("exp(x^4)", "minus missing"),
        ("1/x^2", "infinite at x = 0"),
        ("1/(x-0.1234)^2", "near x = 0.1234"),
    ],
)
def test_what_is_no_density(formula, cause):
    with pytest.raises(SettingError, match=cause):
        Density(formula)
