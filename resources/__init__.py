"""Icons, samples and the fitted prior."""
