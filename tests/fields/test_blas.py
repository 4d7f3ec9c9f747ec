import numpy as np
from threadpoolctl import threadpool_limits

from mrfstudio.fields.noise.measure import measure


def test_the_measured_noise_does_not_depend_on_the_threads_of_blas():
    pixels = np.random.default_rng(0).poisson(np.linspace(5, 200, 512), (1, 1, 512, 512))
    with threadpool_limits(1):
        alone = measure(pixels)
    with threadpool_limits(4):
        assert measure(pixels) == alone
