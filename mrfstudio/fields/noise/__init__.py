"""The noise in an image: its model, its measurement, and the domain in which it is even."""
