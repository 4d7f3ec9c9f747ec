"""Exact and sampled answers for a field on a graph."""
