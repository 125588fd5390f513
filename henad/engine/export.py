"""A model's state as the text of `--export`."""

from collections.abc import Iterator

import numpy as np

from henad.kernels.kernel import View
from henad.text import f32_text, number_text


def state_lines(view: View) -> Iterator[str]:
    if view.grid is not None:
        height, width = view.grid.shape
        yield f"# grid {width}x{height}\n"
        yield from (",".join(map(str, row.tolist())) + "\n" for row in view.grid)
    if view.points is not None:
        text = f32_text if view.points.dtype == np.float32 else number_text
        columns = [map(text, view.points[:, axis].tolist()) for axis in (0, 1)]
        if view.point_colors is not None:
            columns.append(map(str, view.point_colors.tolist()))
        yield f"# points {len(view.points)}\n"
        yield "x,y\n" if view.point_colors is None else "x,y,color\n"
        yield from (",".join(cells) + "\n" for cells in zip(*columns, strict=True))
    if view.edges is not None:
        yield f"# edges {len(view.edges)}\n"
        yield "src,dst,color\n"
        yield from (f"{src},{dst},{color}\n" for src, dst, color in view.edges.tolist())
