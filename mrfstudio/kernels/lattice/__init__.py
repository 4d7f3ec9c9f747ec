"""Sweeps of pairwise fields on a pixel lattice."""
