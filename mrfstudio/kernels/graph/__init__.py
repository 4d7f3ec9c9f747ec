"""Sweeps of a field on a graph, many chains abreast."""
