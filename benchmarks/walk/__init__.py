"""A seeded random walk through the real window, which fails on any fault, hang, leftover thread or leak."""
