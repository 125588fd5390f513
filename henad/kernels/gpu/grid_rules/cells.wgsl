// How a compiled rule reads the cells of cell_grid.wgsl.

fn grid_begin_run() {}

fn is_at_edge(position: u32, way: i32, size: u32) -> bool {
    return (way < 0 && position == 0u) || (way > 0 && position + 1u == size);
}

fn beside(position: u32, way: i32, size: u32) -> u32 {
    return select(position + bitcast<u32>(way), size - 1u - position, is_at_edge(position, way, size));
}

fn near(column: u32, down: i32, across: i32, outside: u32) -> u32 {
    let sides = grid_run.sides;
    let stored = grid_load(column, beside(cell_y, down, sides.y), beside(cell_x, across, sides.x));
    let is_outside = is_at_edge(cell_y, down, sides.y) || is_at_edge(cell_x, across, sides.x);
    return select(stored, outside, WRAPS == 0u && is_outside);
}

// `place` is the CPU's index. On a way that the rule does not take, it may be anything.
fn far(column: u32, place: u32) -> u32 {
    return current[grid_column_start(column) + min(place, grid_run.column_words - 1u)];
}
