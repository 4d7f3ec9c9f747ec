"""Images to and from disk."""
