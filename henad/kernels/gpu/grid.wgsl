// The kernels around a user's grid model, four cells to a word. docs/gpu.md lists what the model may use.
// Other names start with `grid_`, to stay out of the model's way.

var<private> params: Params;
var<private> cell_x: u32;
var<private> cell_y: u32;
var<private> tick: u64;
var<private> grid_works_in_place: bool;

// The state before this step of the cell at an offset, around the torus.
fn neighbour(dx: i32, dy: i32) -> u32 {
    // Only a step keeps the old grid while it writes the new one.
    if grid_works_in_place {
        report_fault(FAULT_NO_NEIGHBOURS);
    }
    let x = grid_wrapped(i32(cell_x) + dx, params.grid_width);
    return grid_cell(current[grid_index(x / 4u, grid_wrapped(i32(cell_y) + dy, params.grid_height))], x % 4u);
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

fn grid_row_words() -> u32 {
    return (params.grid_width + 3u) / 4u;
}

fn grid_index(word: u32, y: u32) -> u32 {
    return (run_slot * params.grid_height + y) * grid_row_words() + word;
}

fn grid_cell(word: u32, place: u32) -> u32 {
    return (word >> (8u * place)) & 0xFFu;
}

const GRID_INIT = 0u;
const GRID_STEP = 1u;
const GRID_ACT = 2u;

fn grid_update(job: u32, number: u32, key: u64) {
    params = grid_params();
    tick = call.tick;
    grid_works_in_place = job != GRID_STEP;
    cell_y = number / grid_row_words();
    if cell_y >= params.grid_height {
        return;
    }
    let word = number % grid_row_words();
    let before = current[grid_index(word, cell_y)];
    var after = 0u;
    for (var place = 0u; place < min(4u, params.grid_width - 4u * word); place++) {
        cell_x = 4u * word + place;
        start_stream(key, cell_y * params.grid_width + cell_x);
        let state = grid_rule(job, grid_cell(before, place));
        if state >= GRID_STATES {
            report_fault(FAULT_BAD_CELL);
        }
        after |= (state & 0xFFu) << (8u * place);
    }
    if job == GRID_STEP {
        upcoming[grid_index(word, cell_y)] = after;
    } else {
        current[grid_index(word, cell_y)] = after;
    }
}

fn grid_init(group: u32, thread: u32) {
    grid_update(GRID_INIT, group * GRID_THREADS + thread, initial_key());
}

fn grid_step(group: u32, thread: u32) {
    grid_update(GRID_STEP, group * GRID_THREADS + thread, step_key(call.tick));
}

fn grid_act(group: u32, thread: u32) {
    grid_update(GRID_ACT, group * GRID_THREADS + thread, action_key(call.argument));
}

var<workgroup> grid_totals: array<atomic<u32>, 256>;

// Counts the cells in each state that a stat asks for.
fn grid_count(group: u32, thread: u32) {
    params = grid_params();
    atomicStore(&grid_totals[thread], 0u);
    workgroupBarrier();
    var counts = array<u32, GRID_COUNTS>();
    let stop = min((group + 1u) * GRID_COUNTED_WORDS, grid_row_words() * params.grid_height);
    for (var number = group * GRID_COUNTED_WORDS + thread; number < stop; number += GRID_THREADS) {
        let cells = unpack4xU8(current[grid_index(number, 0u)]);
        let inside = vec4(0u, 1u, 2u, 3u) + 4u * (number % grid_row_words()) < vec4(params.grid_width);
        for (var counted = 0u; counted < GRID_COUNTS; counted++) {
            let found = vec4<u32>(inside & (cells == vec4(GRID_COUNTED_STATES[counted])));
            counts[counted] += found.x + found.y + found.z + found.w;
        }
    }
    for (var counted = 0u; counted < GRID_COUNTS; counted++) {
        atomicAdd(&grid_totals[counted], counts[counted]);
    }
    workgroupBarrier();
    if thread < GRID_COUNTS {
        add_to_sample(thread, atomicLoad(&grid_totals[thread]));
    }
}
