"""The page on which one draws a field on a graph."""
