import henad


class Lamps(henad.GpuGridModel):
    id = "lamps"
    states = ["DARK", "LIT"]
    grid_width = grid_height = 8
    rate = henad.Float(0.5, min=0, max=1)
    stats = {"Lit": henad.count("LIT")}

    shader = """
    fn init() -> u32 {
        return DARK;
    }

    fn step(cell: u32) -> u32 {
        return select(DARK, LIT, chance(params.rate));
    }
    """
