"""Inner loops of the patch field."""
