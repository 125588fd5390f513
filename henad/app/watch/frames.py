"""Reduces a scene to what a viewport can show, as bytes for `canvas.js`.

A frame is the length of a JSON header in four bytes, that header, and the arrays that it lists.
"""

import functools
import math
from collections import defaultdict
from dataclasses import replace
from typing import Annotated, Any

import msgspec
import numpy as np

from henad.app.watch.placing import Placed, Placer, hex_cells
from henad.app.watch.scene import HIDDEN, OWN_COLORS, Focus, Layer, Scene
from henad.engine.coloring import Coloring, css_color

Pixels = Annotated[int, msgspec.Meta(ge=1, le=8000)]
Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]

SUBPIXELS, _MARGIN = 4, 8
_LEAST_RADIUS, _MOST_RADIUS, _PICK_RADIUS = 0.5, 40.0, 8
_LEAST_ARROW_RADIUS = 2.5
_LUMINANCE, _LIGHT = (0.299, 0.587, 0.114), 145
_MOST_POINTS, _MOST_EDGES, _MOST_EDGE_PIXELS = 150_000, 20_000, 600_000


class Viewport(msgspec.Struct, frozen=True):
    """`x` and `y` are its middle, as fractions of the world. At a `zoom` of 1 all the world fits."""

    width: Pixels
    height: Pixels
    x: Fraction = 0.5
    y: Fraction = 0.5
    zoom: Annotated[float, msgspec.Meta(ge=1, le=1e5)] = 1.0


class Projection(msgspec.Struct, frozen=True):
    """A place in the world is at the pixel `origin + scale * place`."""

    viewport: Viewport
    scale: float
    origin: tuple[float, float]

    @staticmethod
    def of(viewport: Viewport, extent: tuple[float, float]) -> "Projection":
        room = (max(1, side - 2 * _MARGIN) for side in (viewport.width, viewport.height))
        scale = viewport.zoom * min(side / size for side, size in zip(room, extent, strict=True))
        origin = (
            viewport.width / 2 - viewport.x * extent[0] * scale,
            viewport.height / 2 - viewport.y * extent[1] * scale,
        )
        return Projection(viewport, scale, origin)

    def pixels(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return points[:, 0] * self.scale + self.origin[0], points[:, 1] * self.scale + self.origin[1]


class Painter:
    """Makes the frames of one run for one page."""

    def __init__(self) -> None:
        self.placer = Placer()
        self._colorings: defaultdict[tuple[str, str], Coloring] = defaultdict(Coloring)
        self._last: tuple[Scene, Placed, Projection] | None = None

    def frame(
        self, scene: Scene, viewport: Viewport, focus: Focus, *, by_links: bool, follows: bool, **header: Any
    ) -> bytes:
        placed, arrays = self.placer.placed(scene, by_links=by_links), dict[str, np.ndarray]()
        chosen = placed.points[scene.ids == focus.agent] if focus.agent is not None and len(placed.points) else None
        if follows and chosen is not None and len(chosen) and np.isfinite(chosen).all() and viewport.zoom > 1:
            x, y = (chosen[0] / placed.extent).clip(0, 1).tolist()
            viewport, header["is_following"] = msgspec.structs.replace(viewport, x=x, y=y), True
        projection = Projection.of(viewport, placed.extent)
        self._last, size = (scene, placed, projection), [side * projection.scale for side in placed.extent]
        header |= {"viewport": viewport, "world": [*projection.origin, *size], "inspected": scene.inspected}
        header |= {"ground": _ground(scene, placed), "is_empty": not scene.cells and not len(scene.ids)}
        if scene.cells and scene.cells.shown != HIDDEN and placed.is_world:
            header["cells"], arrays["cells"] = self._cells(scene.cells, scene.is_hex, placed, projection)
            header["cells"]["is_pale"] = bool(scene.agents and scene.agents.shown != HIDDEN and not scene.cells.palette)
        x, y = projection.pixels(placed.points)
        radius = min(max(placed.radius * projection.scale, _LEAST_RADIUS), _MOST_RADIUS)
        if not scene.is_on_cells and placed.radius < 0.42:  # these would cover as much at any zoom
            radius = max(radius / math.sqrt(viewport.zoom), min(radius, 3))
        if scene.edges is not None and len(x):
            header["edges"], arrays["edges"], arrays["edge_shades"] = _edges(scene, x, y, viewport)
            header["edges"]["arrow_gap"] = radius if scene.is_directed and radius >= _LEAST_ARROW_RADIUS else None
        if scene.agents and scene.agents.shown != HIDDEN and len(x):
            header["agents"], arrays["points"], arrays["shades"] = self._agents(scene.agents, x, y, radius, viewport)
        if chosen is not None and len(chosen):
            header["mark"] = [*(float(axis[0]) for axis in projection.pixels(chosen)), radius]
        elif focus.cell and scene.cell_counts and placed.is_world:
            header["mark"] = self._cell_mark(scene, focus.cell, projection)
        return encoded(header, arrays)

    def _cells(self, layer: Layer, is_hex: bool, placed: Placed, projection: Projection) -> tuple[dict, np.ndarray]:
        (rows, columns), viewport = layer.values.shape, projection.viewport
        if is_hex:
            cells, is_inside = _hex_pixels(projection, columns, rows)
            shades, colors = self._shades("cells", layer, layer.values.ravel()[cells])
            box = {"box": [0, 0, viewport.width, viewport.height], "width": viewport.width, "outside": 254}
            return box | colors, np.where(is_inside, np.where(shades == 254, np.uint8(253), shades), np.uint8(254))
        sides = zip(projection.origin, placed.extent, (columns, rows), (viewport.width, viewport.height), strict=True)
        (xs, left, width), (ys, top, height) = (
            _cells_in_sight(origin, size * projection.scale / count, count, pixels)
            for origin, size, count, pixels in sides
        )
        shades, colors = self._shades("cells", layer, layer.values.take(ys, axis=0).take(xs, axis=1))
        return {"box": [left, top, width, height], "width": len(xs)} | colors, shades

    def _agents(
        self, layer: Layer, x: np.ndarray, y: np.ndarray, radius: float, viewport: Viewport
    ) -> tuple[dict, np.ndarray, np.ndarray]:
        values, is_seen = (
            layer.values,
            (x > -radius) & (x < viewport.width + radius) & (y > -radius) & (y < viewport.height + radius),
        )
        if not is_seen.all():
            x, y, values = x[is_seen], y[is_seen], values[is_seen]
        if len(x) > _MOST_POINTS:  # only the one on top in each square can be seen
            side = max(1, math.ceil(math.sqrt(viewport.width * viewport.height / _MOST_POINTS)))
            across = int(viewport.width + 2 * radius) // side + 1
            on_top = np.full(across * (int(viewport.height + 2 * radius) // side + 1), -1, np.int32)
            on_top[((y + radius) / side).astype(np.int32) * across + ((x + radius) / side).astype(np.int32)] = (
                np.arange(len(x), dtype=np.int32)
            )
            on_top = on_top[on_top >= 0]
            x, y, values, radius = x[on_top], y[on_top], values[on_top], max(radius, side / 2)
        points = np.empty((len(x), 2), np.int16)
        points[:, 0], points[:, 1] = x * SUBPIXELS, y * SUBPIXELS
        shades, colors = self._shades("agents", layer, values)
        return {"radius": radius} | colors, points, shades

    def _shades(self, table: str, layer: Layer, values: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        title = "" if layer.shown == OWN_COLORS else layer.shown
        return self._colorings[table, layer.shown].shades(values, title, layer.levels, layer.palette)

    def _cell_mark(self, scene: Scene, cell: tuple[int, int], projection: Projection) -> list[float]:
        alone = replace(scene, points=np.array([cell]), ids=np.zeros(1), edges=None, is_on_cells=True)
        x, y = projection.pixels(Placer().placed(alone, by_links=False).points)
        return [float(x[0]), float(y[0]), projection.scale / 2]

    def picked(self, focus: Focus, x: float, y: float) -> Focus:
        """With the agent and the cell at this pixel of the last frame."""
        if self._last is None:
            return focus
        (scene, placed, projection), agent, cell = self._last, None, None
        if scene.agents and scene.agents.shown != HIDDEN and len(placed.points):
            xs, ys = projection.pixels(placed.points)
            distances = np.nan_to_num(np.hypot(xs - x, ys - y), nan=np.inf)
            if distances.min() <= max(_PICK_RADIUS, placed.radius * projection.scale):
                agent = int(scene.ids[distances.argmin()])
        if scene.cell_counts and placed.is_world:
            place = (np.array([x, y]) - projection.origin) / projection.scale
            found = hex_cells(*place) if scene.is_hex else np.floor(place / placed.extent * scene.cell_counts)
            column, row = map(int, found)
            cell = (column, row) if 0 <= column < scene.cell_counts[0] and 0 <= row < scene.cell_counts[1] else None
        return replace(focus, agent=agent, cell=cell)


def _ground(scene: Scene, placed: Placed) -> str | None:
    """Dark where the model has chosen light colours for its agents."""
    palette = scene.agents.palette if scene.agents else ()
    if palette and np.mean(np.array(palette)[:, :3] @ _LUMINANCE) > _LIGHT:
        return "#151515"
    return "#fff" if placed.is_world and not scene.is_hex and (scene.cells or scene.agents) else None


def _cells_in_sight(origin: float, cell_pixels: float, count: int, pixels: int) -> tuple[np.ndarray, float, float]:
    """Along one axis: the cells to send, at most one a pixel, and the start and length of the pixels that they fill."""
    first = min(max(0, math.floor(-origin / cell_pixels)), count - 1)
    stop = max(min(count, math.ceil((pixels - origin) / cell_pixels)), first + 1)
    length = (stop - first) * cell_pixels
    sent = min(stop - first, math.ceil(length))
    return (
        first + ((np.arange(sent) + 0.5) * ((stop - first) / sent)).astype(np.intp),
        origin + first * cell_pixels,
        length,
    )


@functools.lru_cache(2)
def _hex_pixels(projection: Projection, columns: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the index of its cell, and whether it has one."""
    viewport, (left, top) = projection.viewport, projection.origin
    y, x = np.ogrid[: viewport.height, : viewport.width]
    column, row = hex_cells((x + 0.5 - left) / projection.scale, (y + 0.5 - top) / projection.scale)
    is_inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
    return np.where(is_inside, row * columns + column, 0), is_inside


def _edges(scene: Scene, x: np.ndarray, y: np.ndarray, viewport: Viewport) -> tuple[dict, np.ndarray, np.ndarray]:
    """One in `stride` of those that may cross the viewport, where drawing all would be slow and show no more."""
    assert scene.edges is not None
    sides = (x < 0) + 2 * (x > viewport.width) + 4 * (y < 0) + 8 * (y > viewport.height)
    edges = scene.edges[sides[scene.edges[:, 0]] & sides[scene.edges[:, 1]] == 0] if sides.any() else scene.edges
    stride = max(1, math.ceil(len(edges) / _MOST_EDGES))
    ends = edges[::stride, :2]
    lines = np.stack([x[ends], y[ends]], axis=2).astype(np.float32)
    pixels = np.nansum(np.hypot(*(lines[:, 0] - lines[:, 1]).T).clip(max=viewport.width))
    thinning = max(1, math.ceil(pixels / _MOST_EDGE_PIXELS))
    opacity = min(1.0, viewport.width * viewport.height / max(1, 6 * pixels / thinning))
    header = {
        "palette": list(map(css_color, scene.edge_palette)),
        "stride": stride * thinning,
        "opacity": float(opacity),
    }
    return header, lines[::thinning], edges[:: stride * thinning, 2].astype(np.uint8)


def encoded(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> bytes:
    """Each part starts at a multiple of four bytes, as typed arrays need."""
    bits = {name: _bits_needed(array) for name, array in arrays.items()}
    listed = [(name, array.dtype.name, array.size, bits[name]) for name, array in arrays.items()]
    text = msgspec.json.encode(header | {"arrays": listed})
    parts = [len(text).to_bytes(4, "little"), text, *(_packed(array, bits[name]) for name, array in arrays.items())]
    return b"".join(each for part in parts for each in (part, bytes(-len(part) % 4)))


def _bits_needed(array: np.ndarray) -> int:
    if array.dtype != np.uint8:
        return 8 * array.itemsize
    largest = int(array.max(initial=0))
    return next(bits for bits in (1, 2, 4, 8) if largest < 1 << bits)


def _packed(array: np.ndarray, bits: int) -> bytes:
    """Most models have few colours, and a tunnel is slow. Of equal parts of the array, the first gets the low bits."""
    if bits >= 8:
        return array.tobytes()
    items, packed = array.ravel(), np.zeros(-(-array.size * bits // 8), np.uint8)
    for number in range(8 // bits):
        part = items[number * len(packed) : (number + 1) * len(packed)]
        packed[: len(part)] |= part * np.uint8(1 << number * bits)
    return packed.tobytes()
