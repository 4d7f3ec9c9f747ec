"""Pictures of labels, drawn from a seed, and the exact minimum of the two-valued energy."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage, spatial

_WORDS = [
    "the",
    "quick",
    "brown",
    "fox",
    "jumps",
    "over",
    "a",
    "lazy",
    "dog",
    "while",
    "random",
    "fields",
    "cool",
    "slowly",
    "0123",
    "ANNEAL",
]


def blobs(side: int, scale: float, seed: int) -> np.ndarray:
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), scale) > 0


def shapes(side: int, count: int, seed: int) -> np.ndarray:
    rng, picture = np.random.default_rng(seed), Image.new("1", (side, side))
    draw = ImageDraw.Draw(picture)
    for index in range(count):
        corner, size = rng.uniform(0, 0.85 * side, 2), rng.uniform(0.05, 0.3, 2) * side
        box, fill = [*corner, *(corner + size)], int(index % 4 < 3)
        if index % 3 == 2:
            draw.polygon(list((corner + rng.random((3, 2)) * size).ravel()), fill)
        else:
            (draw.ellipse, draw.rectangle)[index % 3](box, fill)
    return np.array(picture)


def text(side: int, size: int, seed: int, bold: bool = False) -> np.ndarray:
    rng, picture = np.random.default_rng(seed), Image.new("L", (side, side))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(size)
    for top in range(0, side, size * 5 // 4):
        draw.text((4, top), " ".join(rng.choice(_WORDS, 20)), 255, font, stroke_width=bold * size // 24)
    return np.array(picture) > 127


def voronoi(side: int, cells: int, classes: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    nearest = spatial.KDTree(rng.random((cells, 2)) * side).query(np.indices((side, side)).reshape(2, -1).T)[
        1
    ]
    return rng.integers(classes, size=cells)[nearest].reshape(side, side)


def leaves(side: int, smallest: float, seed: int) -> np.ndarray:
    """Overlapping discs of random shades, many small and a few large, as in a photograph."""
    rng, picture = np.random.default_rng(seed), Image.new("L", (side, side), 128)
    draw, count = ImageDraw.Draw(picture), side**2 // round(8 * smallest**2) + 4
    radii = np.minimum(smallest / np.sqrt(rng.random(count)), 120)
    for centre, radius, shade in zip(
        rng.random((count, 2)) * side, radii, rng.integers(256, size=count), strict=True
    ):
        draw.ellipse([*(centre - radius), *(centre + radius)], int(shade))
    return np.array(picture)


def flipped(picture: np.ndarray, rate: float, seed: int = 0) -> np.ndarray:
    return picture ^ (np.random.default_rng(seed).random(picture.shape) < rate)


def minimum_cut(y: np.ndarray, alpha: float, beta: float) -> np.ndarray:
    import maxflow

    graph = maxflow.Graph[float](y.size, y.ndim * y.size)
    nodes = graph.add_grid_nodes(y.shape)
    graph.add_grid_edges(nodes, alpha, maxflow.vonNeumann_structure(y.ndim, directed=True), symmetric=True)
    graph.add_grid_tedges(nodes, beta * ~y, beta * y)
    graph.maxflow()
    return graph.get_grid_segments(nodes)
