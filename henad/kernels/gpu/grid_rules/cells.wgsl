// The kernels around a grid model's rule, with a thread for each few cells.
//
// A field takes one word for each cell, or two. Each of those lies in a column of its own, in the CPU's order, whose
// border is not used here. The generated functions work on the cell at `cell_x` and `cell_y`.

fn grid_width() -> u32 { return settings[run_slot].width; }
fn grid_height() -> u32 { return settings[run_slot].height; }
fn cell_count() -> u32 { return grid_width() * grid_height(); }
fn column_words() -> u32 { return (grid_width() + 2u) * (grid_height() + 2u); }
fn place_of(y: u32, x: u32) -> u32 { return (y + 1u) * (grid_width() + 2u) + x + 1u; }
fn column_start(column: u32) -> u32 { return (run_slot * COLUMNS + column) * column_words(); }

fn enter_cell(number: u32) -> bool {
    cell_number = number;
    cell_y = number / grid_width();
    cell_x = number - cell_y * grid_width();
    return number < cell_count();
}

fn is_at_edge(position: u32, way: i32, size: u32) -> bool {
    return (way < 0 && position == 0u) || (way > 0 && position + 1u == size);
}

fn beside(position: u32, way: i32, size: u32) -> u32 {
    return select(position + bitcast<u32>(way), size - 1u - position, is_at_edge(position, way, size));
}

fn near(column: u32, down: i32, across: i32, outside: u32) -> u32 {
    let place = place_of(beside(cell_y, down, grid_height()), beside(cell_x, across, grid_width()));
    let is_outside = is_at_edge(cell_y, down, grid_height()) || is_at_edge(cell_x, across, grid_width());
    return select(current[column_start(column) + place], outside, WRAPS == 0u && is_outside);
}

// On a way that the rule does not take, `place` may be anything.
fn far(column: u32, place: u32) -> u32 {
    return current[column_start(column) + min(place, column_words() - 1u)];
}

fn set_current(column: u32, word: u32) { current[column_start(column) + place_of(cell_y, cell_x)] = word; }
fn set_upcoming(column: u32, word: u32) { upcoming[column_start(column) + place_of(cell_y, cell_x)] = word; }

fn init(group: u32, thread: u32) {
    let key = initial_key();
    for (var turn = 0u; turn < CELLS; turn++) {
        if enter_cell((group * CELLS + turn) * THREADS + thread) {
            first(call.tick, key);
        }
    }
}

fn advance(group: u32, thread: u32) {
    let key = step_key(call.tick);
    for (var turn = 0u; turn < CELLS; turn++) {
        if enter_cell((group * CELLS + turn) * THREADS + thread) {
            stepped(call.tick, key);
        }
    }
}

fn act(group: u32, thread: u32) {
    let key = action_key(call.argument);
    for (var turn = 0u; turn < CELLS; turn++) {
        if enter_cell((group * CELLS + turn) * THREADS + thread) {
            acted(call.argument, call.tick, key);
        }
    }
}

// A sample has two words for each sum: those of whole numbers, and then those of floats.

var<private> whole_sums: array<u64, WHOLE_SUMS + 1u>;
var<workgroup> totals: array<atomic<u32>, 2u * WHOLE_SUMS + 1u>;

fn carried(before: u32, added: u32) -> u32 { return u32(before + added < added); }

fn add_to_group(sum: u32) {
    let mine = whole_sums[sum];
    let rest = high(mine) + carried(atomicAdd(&totals[2u * sum], u32(mine)), u32(mine));
    if rest != 0u {
        atomicAdd(&totals[2u * sum + 1u], rest);
    }
}

fn count(group: u32, thread: u32) {
    if thread < 2u * WHOLE_SUMS {
        atomicStore(&totals[thread], 0u);
    }
    workgroupBarrier();
    for (var turn = 0u; turn < COUNTED_CELLS; turn++) {
        if enter_cell((group * COUNTED_CELLS + turn) * THREADS + thread) {
            add_whole_terms(call.tick);
        }
    }
    add_sums_to_group();
    workgroupBarrier();
    if thread < WHOLE_SUMS {
        let low = atomicLoad(&totals[2u * thread]);
        let before = atomicAdd(&samples[sample_offset + 1u + 2u * thread], low);
        add_to_sample(2u * thread + 1u, atomicLoad(&totals[2u * thread + 1u]) + carried(before, low));
    }
}

var<workgroup> terms: array<array<f64, THREADS>, max(FLOAT_SUMS, 1u)>;

// A sum of floats keeps the cells' order, so it has one thread. The others work out its terms. Each dispatch goes on
// from the cell `call.argument`.
fn add_floats(group: u32, thread: u32) {
    let word = sample_offset + 1u + 2u * (WHOLE_SUMS + thread);
    var total = 0.0lf;
    if thread < FLOAT_SUMS {
        total = bitcast<f64>(joined(vec2(atomicLoad(&samples[word]), atomicLoad(&samples[word + 1u]))));
    }
    let stop = min(call.argument + ADDED_CELLS, cell_count());
    for (var start = call.argument; start < stop; start += THREADS) {
        if enter_cell(start + thread) {
            set_float_terms(thread, call.tick);
        }
        workgroupBarrier();
        if thread < FLOAT_SUMS {
            let cells = min(THREADS, stop - start);
            var cell = 0u;
            for (; cell + 4u <= cells; cell += 4u) {
                total = opaque_f64(opaque_f64(total + terms[thread][cell]) + terms[thread][cell + 1u]);
                total = opaque_f64(opaque_f64(total + terms[thread][cell + 2u]) + terms[thread][cell + 3u]);
            }
            for (; cell < cells; cell++) {
                total = opaque_f64(total + terms[thread][cell]);
            }
        }
        workgroupBarrier();
    }
    if thread < FLOAT_SUMS {
        atomicStore(&samples[word], u32(bitcast<u64>(total)));
        atomicStore(&samples[word + 1u], high(bitcast<u64>(total)));
    }
}
