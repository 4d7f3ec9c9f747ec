"""One module a format: `read(source)` gives an Image, and `write(output)` gives notes for the user."""
