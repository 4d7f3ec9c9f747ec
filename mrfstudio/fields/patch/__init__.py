"""The patch field: a Gaussian scale mixture on patch-sized cliques."""
