"""Draws a model's grid, agents and edges."""

import numpy as np
from PIL import Image, ImageDraw

from henad.errors import HenadError
from henad.kernels.kernel import View
from henad.model.base import DEFAULT_COLORS
from henad.model.stats import Color

_BACKGROUND = (21, 21, 21)
_SHADES = ((0, 34, 78), (124, 123, 120), (254, 232, 56))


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
        is_on_cells = view.grid is not None and not (view.points % 1).any()
        pixels = (view.points + 0.5 * is_on_cells) / view.extent * image.size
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
    holds_states = palette or (cells.dtype.kind != "f" and cells.min() >= 0 and cells.max() < len(DEFAULT_COLORS))
    image = Image.fromarray(np.ascontiguousarray(_colors(palette, cells)[..., :3] if holds_states else _shaded(cells)))
    return image.resize((image.width * zoom, image.height * zoom), Image.Resampling.NEAREST)


def _shaded(cells: np.ndarray) -> np.ndarray:
    """From dark blue for the least value to yellow for the greatest."""
    finite = np.isfinite(cells)
    low, high = (float(cells[finite].min()), float(cells[finite].max())) if finite.any() else (0.0, 0.0)
    stops = np.linspace(low, high, len(_SHADES))
    channels = np.stack([np.interp(cells, stops, channel) for channel in zip(*_SHADES, strict=True)], axis=2)
    return np.where(finite[..., None], channels, _BACKGROUND).astype(np.uint8)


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
