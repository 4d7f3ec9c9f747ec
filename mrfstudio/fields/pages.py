"""Telling a page of writing from other pictures."""

import numpy as np
from scipy import ndimage

from mrfstudio.fields.paper import flatten

_WINDOW = 15
_INK, _BLANK = 0.7, 0.85
"""Of the paper's brightness: darker than the first is ink, and brighter than the second is blank."""
_SMALLEST_MARK, _FEWEST_MARKS = 8, 30


def looks_like_a_page(pixels: np.ndarray) -> bool:
    """Many small, crisp, dark marks on bright, even paper. `pixels` is (colour, row, column), of about a megapixel."""
    grey = ndimage.uniform_filter(np.nan_to_num(pixels.mean(0, dtype=np.float32), posinf=0, neginf=0), 2)
    flat = flatten(grey[None, None], _WINDOW)[0, 0]
    ink, blank = flat < _INK, flat > _BLANK
    if blank.mean() < 0.74 or (~ink & ~blank).mean() > 1.5 * ink.mean():
        return False
    dim, bright = np.percentile(grey[blank], (10, 98))
    sizes = np.bincount(ndimage.label(ink)[0].ravel())[1:]
    return bool(dim > 0.57 * bright and (sizes >= _SMALLEST_MARK).sum() >= _FEWEST_MARKS)
