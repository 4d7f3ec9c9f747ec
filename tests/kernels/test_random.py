import numba
import numpy as np
from scipy import stats

from mrfstudio.kernels.elementary import exp, log
from mrfstudio.kernels.random import normal, subkey, uniform


@numba.njit
def draws(sweeps, count):
    uniforms, normals = np.empty((2, sweeps, count))
    for sweep in range(sweeps):
        for counter in range(count):
            uniforms[sweep, counter] = uniform(subkey(0, sweep), counter)
            normals[sweep, counter] = normal(subkey(0, sweep), counter)
    return uniforms, normals


@numba.njit
def logs_and_exps(x):
    return np.array([log(value) for value in x]), np.array([exp(-value) for value in x])


def test_draws_are_uniform_and_independent_along_counters_and_keys():
    u, z = draws(512, 2048)
    np.testing.assert_allclose(z, stats.norm.ppf(u), atol=2e-5)
    for a, b in ((u[:, :-1:2], u[:, 1::2]), (u[::2], u[1::2]), (u[:, :1024], u[:, 1024:])):
        counts = np.histogram2d(a.ravel(), b.ravel(), 32, [(0, 1), (0, 1)])[0]
        assert 1e-3 < stats.chisquare(counts.ravel()).pvalue < 1 - 1e-3


def test_polynomials_match_the_library():
    x = np.geomspace(1e-7, 59, 5000, dtype=np.float32)
    logs, exps = logs_and_exps(x)
    np.testing.assert_allclose(logs, np.log(x.astype(float)), atol=2e-6)
    np.testing.assert_allclose(exps, np.exp(-x.astype(float)), rtol=1e-5)
