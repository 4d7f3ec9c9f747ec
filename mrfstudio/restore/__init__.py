"""From an image and a recipe to a result."""
