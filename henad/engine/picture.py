"""Draws a model's grid, agents and edges."""

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from henad.errors import HenadError
from henad.kernels.kernel import View
from henad.model.base import DEFAULT_COLORS
from henad.model.stats import Color

_BACKGROUND = (21, 21, 21)


class NothingToDraw(HenadError):
    """The model has no view, as a plain model may not."""


def draw(view: View, size: int) -> Image.Image:
    """An image whose longer side is about `size` pixels."""
    if view.grid is None and view.points is None:
        raise NothingToDraw("this model has no grid and no agents to draw")
    if view.grid is None:
        scale = size / max(view.extent)
        image = Image.new(
            "RGB", (max(1, round(view.extent[0] * scale)), max(1, round(view.extent[1] * scale))), _BACKGROUND
        )
    else:
        image = _grid_image(view.grid, view.grid_palette, size)
    if view.points is not None:
        pixels = (view.points + 0.5 * view.is_on_cells) / view.extent * image.size
        if view.edges is not None:
            _draw_edges(image, pixels, view.edges, view.edge_palette)
        colors = np.zeros(len(pixels), int) if view.point_colors is None else view.point_colors
        image = _with_points(image, pixels, _colors(view.point_palette, colors)[:, :3])
    return image


def _colors(palette: tuple[Color, ...], indices: np.ndarray) -> np.ndarray:
    colors: np.ndarray = np.array(palette or DEFAULT_COLORS, np.uint8).take(
        indices.astype(np.intp), axis=0, mode="wrap"
    )
    return colors


def _grid_image(grid: np.ndarray, palette: tuple[Color, ...], size: int) -> Image.Image:
    """Whole pixels a cell, or whole cells a pixel, so that every cell has the same size."""
    stride, zoom = -(-max(grid.shape) // size), max(1, size // max(grid.shape))
    cells = grid[::stride, ::stride]
    image = Image.fromarray(np.ascontiguousarray(_colors(palette, cells)[..., :3])) if palette else _by_value(cells)
    return image.resize((image.width * zoom, image.height * zoom), Image.Resampling.NEAREST)


def _by_value(cells: np.ndarray) -> Image.Image:
    """In the colours that the app gives them."""
    from henad.engine.coloring import Coloring  # which loads Bokeh

    shades, colors = Coloring().shades(cells)
    palette = np.array([ImageColor.getrgb(color)[:3] for color in colors["palette"]], np.uint8)
    return Image.fromarray(palette[shades])


def _draw_edges(image: Image.Image, pixels: np.ndarray, edges: np.ndarray, palette: tuple[Color, ...]) -> None:
    pen, colors = ImageDraw.Draw(image, "RGBA"), _colors(palette, edges[:, 2])
    # The more edges, the fainter, or a large network is one solid block.
    colors[:, 3] = np.maximum(colors[:, 3] * min(1.0, 1000 / max(len(edges), 1)), 2)
    for ends, color in zip(pixels[edges[:, :2]].reshape(-1, 4).tolist(), colors.tolist(), strict=True):
        pen.line(ends, tuple(color))


def _with_points(image: Image.Image, pixels: np.ndarray, colors: np.ndarray) -> Image.Image:
    canvas, placed = np.array(image), np.isfinite(pixels).all(axis=1)
    (x, y), colors = pixels[placed].astype(int).T, colors[placed]
    radius = int(np.clip(np.sqrt(image.width * image.height / max(len(x), 1)) / 3, 0, 4))
    for dy, dx in np.ndindex(2 * radius + 1, 2 * radius + 1):
        if np.hypot(dx - radius, dy - radius) <= radius + 0.3:
            canvas[(y + dy - radius).clip(0, image.height - 1), (x + dx - radius).clip(0, image.width - 1)] = colors
    return Image.fromarray(canvas)
