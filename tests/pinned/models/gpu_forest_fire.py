"""A GPU model of one's own. Try: henad-cli --models examples/gpu_forest_fire.py gpu_forest_fire --steps 500"""

import henad


class GpuForestFire(henad.GpuGridModel):
    """Lightning sets fire to a forest that grows back."""

    id = "gpu_forest_fire"
    states = ["TREE", "FIRE", "ASH"]
    palette = [(0, 158, 115, 255), (213, 94, 0, 255), (110, 110, 110, 255)]

    spread = henad.Float(0.4, min=0, max=1)
    regrowth = henad.Float(0.01, min=0, max=1)
    lightning = henad.Float(0.00001, min=0, max=1)

    stats = {"Trees": henad.count("TREE"), "Burning": henad.count("FIRE")}
    actions = {"cut_firebreaks": "Cut firebreaks"}

    shader = """
    fn init() -> u32 {
        return select(TREE, FIRE, chance(0.001));
    }

    fn step(cell: u32) -> u32 {
        if cell == FIRE {
            return ASH;
        }
        if cell == ASH {
            return select(ASH, TREE, chance(params.regrowth));
        }
        let risk = select(params.lightning, params.spread, neighbours_in(FIRE) > 0);
        return select(TREE, FIRE, chance(risk));
    }

    fn cut_firebreaks(cell: u32) -> u32 {
        return select(cell, ASH, cell_x % 32 == 0 || cell_y % 32 == 0);
    }
    """
