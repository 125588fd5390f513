// The kernels around a grid's rule, with a thread for each few cells. A model that is written in WGSL shares this
// module, so names start with `grid_`, to stay out of its way.
//
// A rule supplies these, for the cell at `cell_x` and `cell_y`. The first three call `grid_store`.
//   fn grid_first(tick: u64, key: u64)
//   fn grid_stepped(tick: u64, key: u64)
//   fn grid_acted(action: u32, tick: u64, key: u64)
//   fn grid_add_terms(tick: u64), which adds to `grid_sums`
//   fn grid_begin_run(), before a thread's first cell

var<private> cell_x: u32;
var<private> cell_y: u32;
var<private> grid_cell_number: u32;
// Only a step keeps the old grid while it writes the new one.
var<private> grid_works_in_place: bool;

struct GridRun {
    sides: vec2<u32>,
    row_words: u32,
    row_stride: u32,
    column_words: u32,
    start: u32,
}
var<private> grid_run: GridRun;

fn grid_enter_run() {
    let sides = vec2(settings[run_slot].width, settings[run_slot].height);
    let row_words = (sides.x + GRID_CELLS_IN_WORD - 1u) / GRID_CELLS_IN_WORD;
    let stride = row_words + 2u * GRID_BORDER;
    let column_words = stride * (sides.y + 2u * GRID_BORDER);
    grid_run = GridRun(sides, row_words, stride, column_words, run_slot * GRID_COLUMNS * column_words);
    grid_begin_run();
}

fn grid_column_start(column: u32) -> u32 { return grid_run.start + column * grid_run.column_words; }

fn grid_index(column: u32, y: u32, x: u32) -> u32 {
    return grid_column_start(column) + (y + GRID_BORDER) * grid_run.row_stride + x / GRID_CELLS_IN_WORD + GRID_BORDER;
}

fn grid_load(column: u32, y: u32, x: u32) -> u32 {
    let word = current[grid_index(column, y, x)];
    return select((word >> (8u * (x % 4u))) & 0xFFu, word, GRID_CELLS_IN_WORD == 1u);
}

fn grid_ends_word() -> bool {
    return (cell_x + 1u) % GRID_CELLS_IN_WORD == 0u || cell_x + 1u == grid_run.sides.x;
}

var<private> grid_unstored: u32;

fn grid_store(column: u32, bits: u32) {
    grid_unstored |= bits << (8u * (cell_x % GRID_CELLS_IN_WORD));
    if grid_ends_word() {
        if grid_works_in_place {
            current[grid_index(column, cell_y, cell_x)] = grid_unstored;
        } else {
            upcoming[grid_index(column, cell_y, cell_x)] = grid_unstored;
        }
        grid_unstored = 0u;
    }
}

// A workgroup has a run of words, of which its threads take one each in turn.
fn grid_enter_word(group: u32, thread: u32, turn: u32, cells: u32) -> bool {
    let number = (group * (cells / GRID_CELLS_IN_WORD) + turn) * GRID_THREADS + thread;
    cell_y = number / grid_run.row_words;
    cell_x = (number - cell_y * grid_run.row_words) * GRID_CELLS_IN_WORD;
    grid_cell_number = cell_y * grid_run.sides.x + cell_x;
    return turn < cells / GRID_CELLS_IN_WORD && cell_y < grid_run.sides.y;
}

fn grid_next_cell() -> bool {
    let more = !grid_ends_word();
    cell_x++;
    grid_cell_number++;
    return more;
}

fn grid_init(group: u32, thread: u32) {
    grid_works_in_place = true;
    let key = initial_key();
    grid_enter_run();
    for (var turn = 0u; grid_enter_word(group, thread, turn, GRID_CELLS); turn++) {
        for (var more = true; more; more = grid_next_cell()) {
            grid_first(call.tick, key);
        }
    }
}

fn grid_step(group: u32, thread: u32) {
    let key = step_key(call.tick);
    grid_enter_run();
    for (var turn = 0u; grid_enter_word(group, thread, turn, GRID_CELLS); turn++) {
        for (var more = true; more; more = grid_next_cell()) {
            grid_stepped(call.tick, key);
        }
    }
}

fn grid_act(group: u32, thread: u32) {
    grid_works_in_place = true;
    let key = action_key(call.argument);
    grid_enter_run();
    for (var turn = 0u; grid_enter_word(group, thread, turn, GRID_CELLS); turn++) {
        for (var more = true; more; more = grid_next_cell()) {
            grid_acted(call.argument, call.tick, key);
        }
    }
}

// A sample has two words for each sum.

var<private> grid_sums: array<u64, GRID_SUMS + 1u>;
var<workgroup> grid_totals: array<atomic<u32>, 2u * GRID_SUMS + 1u>;

fn grid_carried(before: u32, added: u32) -> u32 { return u32(before + added < added); }

fn grid_add_to_group(sum: u32) {
    let low = u32(grid_sums[sum]);
    let rest = u32(grid_sums[sum] >> 32u) + grid_carried(atomicAdd(&grid_totals[2u * sum], low), low);
    if rest != 0u {
        atomicAdd(&grid_totals[2u * sum + 1u], rest);
    }
}

fn grid_count(group: u32, thread: u32) {
    if thread < GRID_SUMS {
        atomicStore(&grid_totals[2u * thread], 0u);
        atomicStore(&grid_totals[2u * thread + 1u], 0u);
    }
    workgroupBarrier();
    grid_enter_run();
    for (var turn = 0u; grid_enter_word(group, thread, turn, GRID_COUNTED_CELLS); turn++) {
        for (var more = true; more; more = grid_next_cell()) {
            grid_add_terms(call.tick);
        }
    }
    grid_add_sums_to_group();
    workgroupBarrier();
    if thread < GRID_SUMS {
        let low = atomicLoad(&grid_totals[2u * thread]);
        let before = atomicAdd(&samples[sample_offset + 1u + 2u * thread], low);
        add_to_sample(2u * thread + 1u, atomicLoad(&grid_totals[2u * thread + 1u]) + grid_carried(before, low));
    }
}
