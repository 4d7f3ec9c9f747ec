"""Kernels for carrying pixels to the domain of even noise, and back."""
