"""Counter-based random numbers: a draw depends on a key and a counter, never on what was drawn before."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from mrfstudio.kernels.elementary import log, sqrt
from mrfstudio.kernels.jit import inline

f32, u32, u64 = np.float32, np.uint32, np.uint64


@inline
def subkey(key: int, index: int) -> np.uint64:
    """An independent key for each index (splitmix64)."""
    z = u64(key) + (u64(index) + u64(1)) * u64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return z ^ (z >> u64(31))


@intrinsic
def _scramble(_: Any, counter: Any, low: Any, high: Any) -> Any:
    """In LLVM's terms, because numba widens to 64 bits, which AVX2 cannot multiply."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, low, high = arguments
        for multiplier, addend, shift in (
            (0x9E3779B9, low, 16),
            (0x21F0AAAD, high, 15),
            (0x735A2D97, None, 15),
        ):
            x = builder.mul(x, x.type(multiplier))
            x = x if addend is None else builder.add(x, addend)
            x = builder.xor(x, builder.lshr(x, x.type(shift)))
        return x

    return types.uint32(types.uint32, types.uint32, types.uint32), generate


@inline
def bits(key: int, counter: int) -> np.uint32:
    """32 random bits."""
    return _scramble(u32(counter), u32(key), u32(u64(key) >> u64(32)))


@inline
def uniform(key: int, counter: int) -> np.float32:
    """Uniform on the open interval (0, 1), and symmetric about a half."""
    return (f32(np.int32(bits(key, counter) >> u32(9))) + f32(0.5)) * f32(2.0**-23)


@inline
def normal(key: int, counter: int) -> np.float32:
    u = uniform(key, counter)
    return normal_quantile(u, tail_depth(u))


@inline
def tail_depth(u: np.float32) -> np.float32:
    return -log(f32(4) * u * (f32(1) - u))


@inline
def normal_quantile(u: np.float32, w: np.float32) -> np.float32:
    """Φ⁻¹(u), where w is u's `tail_depth`, by the inverse error function of Giles (2010)."""
    c = w - f32(2.5)
    centre = f32(2.81022636e-08) * c + f32(3.43273939e-07)
    centre = (centre * c - f32(3.5233877e-06)) * c - f32(4.39150654e-06)
    centre = (centre * c + f32(0.00021858087)) * c - f32(0.00125372503)
    centre = ((centre * c - f32(0.00417768164)) * c + f32(0.246640727)) * c + f32(1.50140941)
    t = sqrt(abs(w)) - f32(3)
    tail = f32(-0.000200214257) * t + f32(0.000100950558)
    tail = (tail * t + f32(0.00134934322)) * t - f32(0.00367342844)
    tail = (tail * t + f32(0.00573950773)) * t - f32(0.0076224613)
    tail = ((tail * t + f32(0.00943887047)) * t + f32(1.00167406)) * t + f32(2.83297682)
    return (centre if w < f32(5) else tail) * (u - f32(0.5)) * f32(2 * 2**0.5)
