"""Random fields of discrete variables on any graph."""
