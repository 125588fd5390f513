import henad


class Fire(henad.GpuGridModel):
    """Fire spreading through a forest."""

    id = "fire"
    grid_width = grid_height = 64
    states = ["TREE", "FIRE", "ASH"]
    spread = henad.Float(0.4, min=0, max=1)
    stats = {"Burning": henad.count("FIRE"), "Burnt": henad.count("ASH")}
    shader = """
    fn init() -> u32 {
        return select(TREE, FIRE, chance(0.002));
    }

    fn step(cell: u32) -> u32 {
        if cell == TREE && neighbours_in(FIRE) > 0 && chance(params.spread) {
            return FIRE;
        }
        return select(cell, ASH, cell == FIRE);
    }
    """
