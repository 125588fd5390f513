"""`sir` as a rule in WGSL, with the same results."""

import henad
from henad.builtin.sir import Sir


class WgslSir(henad.GpuGridModel):
    id = "wgsl_sir"
    infection_rate, recovery_rate = Sir.infection_rate, Sir.recovery_rate
    initial_infected_pct = Sir.initial_infected_pct
    states = ["SUSCEPTIBLE", "INFECTED", "RECOVERED"]
    stats = {state.capitalize(): henad.count(state) for state in states}
    actions = {"seed_outbreak": "Seed outbreak"}
    shader = """
    fn init() -> u32 { return u32(next_bits() < u32(params.initial_infected_pct * 4294967296.0)); }

    fn seed_outbreak(cell: u32) -> u32 { return select(cell, init(), cell == SUSCEPTIBLE); }

    fn step(cell: u32) -> u32 {
        let draw = next_float(1.0);
        if cell != SUSCEPTIBLE {
            return select(cell, RECOVERED, draw < params.recovery_rate);
        }
        var escape = 1.0;
        var power = 1.0 - params.infection_rate;
        for (var contacts = neighbours_in(INFECTED); contacts > 0u; contacts /= 2u) {
            escape *= select(1.0, power, contacts % 2u == 1u);
            power *= power;
        }
        return u32(draw >= escape);
    }
    """
