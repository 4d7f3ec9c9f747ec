"""Runs side by side: their list, curves and pictures, the race, and the true minimum."""
