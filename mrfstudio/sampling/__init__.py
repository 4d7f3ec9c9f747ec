"""Schedules, samplers, and the one loop that runs them."""
