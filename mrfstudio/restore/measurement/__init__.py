"""Measurements in a restored image, each with an interval and beside the raw image's figure."""
