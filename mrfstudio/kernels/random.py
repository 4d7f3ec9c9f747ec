"""Counter-based random numbers: a draw depends on a key and a counter, never on what was drawn before."""

import numpy as np

from mrfstudio.kernels.elementary import log
from mrfstudio.kernels.jit import inline

f32, u32, u64 = np.float32, np.uint32, np.uint64


@inline
def subkey(key: int, index: int) -> np.uint64:
    """An independent key for each index (splitmix64)."""
    z = u64(key) + (u64(index) + u64(1)) * u64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return z ^ (z >> u64(31))


@inline
def bits(key: int, counter: int) -> np.uint32:
    """32 random bits. All arithmetic is 32 bits wide, since AVX2 cannot multiply 64-bit lanes."""
    x = u32(u32(counter) * u32(0x9E3779B9) + u32(key))
    x = u32(u32(x ^ (x >> u32(16))) * u32(0x21F0AAAD))
    x = u32(x + u32(u64(key) >> u64(32)))
    x = u32(u32(x ^ (x >> u32(15))) * u32(0x735A2D97))
    return u32(x ^ (x >> u32(15)))


@inline
def uniform(key: int, counter: int) -> np.float32:
    """Uniform on the open interval (0, 1), and symmetric about a half."""
    return (f32(np.int32(bits(key, counter) >> u32(9))) + f32(0.5)) * f32(2.0**-23)


@inline
def normal(key: int, counter: int) -> np.float32:
    """Standard normal, by the inverse error function of Giles (2010), which has no branch."""
    u = uniform(key, counter)
    w = -log(f32(4) * u * (f32(1) - u))
    c = w - f32(2.5)
    centre = f32(2.81022636e-08) * c + f32(3.43273939e-07)
    centre = (centre * c - f32(3.5233877e-06)) * c - f32(4.39150654e-06)
    centre = (centre * c + f32(0.00021858087)) * c - f32(0.00125372503)
    centre = ((centre * c - f32(0.00417768164)) * c + f32(0.246640727)) * c + f32(1.50140941)
    t = np.sqrt(abs(w)) - f32(3)
    tail = f32(-0.000200214257) * t + f32(0.000100950558)
    tail = (tail * t + f32(0.00134934322)) * t - f32(0.00367342844)
    tail = (tail * t + f32(0.00573950773)) * t - f32(0.0076224613)
    tail = ((tail * t + f32(0.00943887047)) * t + f32(1.00167406)) * t + f32(2.83297682)
    return (centre if w < f32(5) else tail) * (u - f32(0.5)) * f32(2 * 2**0.5)
