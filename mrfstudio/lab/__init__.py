"""Small Monte Carlo experiments, each with its exact answer. They are the Learn pages, without the window."""
