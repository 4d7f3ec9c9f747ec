"""What is believed about an image: lattices, noise, priors and their energies."""
