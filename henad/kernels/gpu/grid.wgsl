// What a grid model that is written in WGSL may use, as docs/gpu.md lists it, and its way into cell_grid.wgsl.

var<private> params: Params;
var<private> tick: u64;

// The state before this step of the cell at an offset, around the torus.
fn neighbour(dx: i32, dy: i32) -> u32 {
    if grid_works_in_place {
        report_fault(FAULT_NO_NEIGHBOURS);
    }
    return grid_load(0u, grid_wrapped(i32(cell_y) + dy, grid_run.sides.y), grid_wrapped(i32(cell_x) + dx, grid_run.sides.x));
}

fn neighbours_in(state: u32) -> u32 {
    let sides = vec4(neighbour(0, -1), neighbour(-1, 0), neighbour(1, 0), neighbour(0, 1));
    var found = vec4<u32>(sides == vec4(state));
    if GRID_HAS_CORNERS == 1u {
        let corners = vec4(neighbour(-1, -1), neighbour(1, -1), neighbour(-1, 1), neighbour(1, 1));
        found += vec4<u32>(corners == vec4(state));
    }
    return found.x + found.y + found.z + found.w;
}

// The 53-bit draw of `rng.random()`, rounded down. So it compares with an f32 as that draw does, however small.
fn random() -> f32 {
    next_bits();
    let draw = (stream_state * 0x2545F4914F6CDD1Dlu) >> 11u;
    let dropped = 32u - countLeadingZeros(u32(draw >> 24u));
    return f32(u32(draw >> dropped)) * bitcast<f32>((127u - 53u + dropped) << 23u);
}

fn chance(probability: f32) -> bool {
    return random() < probability;
}

fn next_index(count: u32) -> u32 {
    var product = u64(next_bits()) * u64(count);
    while u32(product) < count && u32(product) < (0u - count) % count {
        product = u64(next_bits()) * u64(count);
    }
    return u32(product >> 32u);
}

fn grid_wrapped(position: i32, size: u32) -> u32 {
    if u32(position) < size {
        return u32(position);
    }
    if position < 0 {
        return size - 1u - u32(-1 - position) % size;
    }
    return u32(position) % size;
}

fn grid_begin_run() {
    params = grid_params();
}

// Gives the cell's state.
fn grid_begin(leaving_tick: u64, key: u64) -> u32 {
    tick = leaving_tick;
    start_stream(key, grid_cell_number);
    return grid_load(0u, cell_y, cell_x);
}

fn grid_end(state: u32) {
    if state >= GRID_STATES {
        report_fault(FAULT_BAD_CELL);
    }
    grid_store(0u, state & 0xFFu);
}
