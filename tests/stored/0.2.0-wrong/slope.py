import henad


class Slope(henad.GridModel):
    """With a height of 1 or more, some cells lie outside the histogram's edges."""

    id = "slope"
    grid_width = grid_height = 4
    cell = float
    height = henad.Float(0.5, min=0, max=2)
    stats = {"Height": henad.histogram(lambda cell: cell, [0, 0.5, 1])}

    def init(self, x):
        return self.height * x / 3

    def step(self, cell):
        return cell
