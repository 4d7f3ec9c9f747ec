"""Looking inside a chain: one pixel's conditional, the line process, and convergence."""
