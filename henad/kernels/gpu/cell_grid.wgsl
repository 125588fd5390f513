// The kernels around a grid's rule, with a thread for each few cells. A model that is written in WGSL shares this
// module, so names start with `grid_`, to stay out of its way.
//
// A rule supplies these, for the cell at `cell_x` and `cell_y`. The first three call `grid_store`.
//   fn grid_first(tick: u64, key: u64)
//   fn grid_stepped(tick: u64, key: u64)
//   fn grid_acted(action: u32, tick: u64, key: u64)
//   fn grid_add_terms(tick: u64), which adds to `grid_sums`

var<private> cell_x: u32;
var<private> cell_y: u32;
var<private> grid_cell_number: u32;
// Only a step keeps the old grid while it writes the new one.
var<private> grid_works_in_place: bool;

fn grid_sides() -> vec2<u32> { return vec2(settings[run_slot].width, settings[run_slot].height); }
fn grid_row_words() -> u32 { return (grid_sides().x + GRID_CELLS_IN_WORD - 1u) / GRID_CELLS_IN_WORD; }
fn grid_row_stride() -> u32 { return grid_row_words() + 2u * GRID_BORDER; }
fn grid_column_words() -> u32 { return grid_row_stride() * (grid_sides().y + 2u * GRID_BORDER); }
fn grid_column_start(column: u32) -> u32 { return (run_slot * GRID_COLUMNS + column) * grid_column_words(); }

fn grid_index(column: u32, y: u32, x: u32) -> u32 {
    return grid_column_start(column) + (y + GRID_BORDER) * grid_row_stride() + x / GRID_CELLS_IN_WORD + GRID_BORDER;
}

fn grid_load(column: u32, y: u32, x: u32) -> u32 {
    let word = current[grid_index(column, y, x)];
    return select((word >> (8u * (x % 4u))) & 0xFFu, word, GRID_CELLS_IN_WORD == 1u);
}

fn grid_ends_word() -> bool {
    return (cell_x + 1u) % GRID_CELLS_IN_WORD == 0u || cell_x + 1u == grid_sides().x;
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
var<private> grid_word_number: u32;
var<private> grid_words_left: u32;

fn grid_enter_word() -> bool {
    cell_y = grid_word_number / grid_row_words();
    cell_x = (grid_word_number - cell_y * grid_row_words()) * GRID_CELLS_IN_WORD;
    grid_cell_number = cell_y * grid_sides().x + cell_x;
    return grid_words_left > 0u && cell_y < grid_sides().y;
}

fn grid_first_cell(group: u32, thread: u32, cells: u32) -> bool {
    grid_words_left = cells / GRID_CELLS_IN_WORD;
    grid_word_number = group * grid_words_left * GRID_THREADS + thread;
    return grid_enter_word();
}

fn grid_next_cell() -> bool {
    if !grid_ends_word() {
        cell_x++;
        grid_cell_number++;
        return true;
    }
    grid_words_left--;
    grid_word_number += GRID_THREADS;
    return grid_enter_word();
}

fn grid_init(group: u32, thread: u32) {
    grid_works_in_place = true;
    let key = initial_key();
    for (var more = grid_first_cell(group, thread, GRID_CELLS); more; more = grid_next_cell()) {
        grid_first(call.tick, key);
    }
}

fn grid_step(group: u32, thread: u32) {
    let key = step_key(call.tick);
    for (var more = grid_first_cell(group, thread, GRID_CELLS); more; more = grid_next_cell()) {
        grid_stepped(call.tick, key);
    }
}

fn grid_act(group: u32, thread: u32) {
    grid_works_in_place = true;
    let key = action_key(call.argument);
    for (var more = grid_first_cell(group, thread, GRID_CELLS); more; more = grid_next_cell()) {
        grid_acted(call.argument, call.tick, key);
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
    for (var more = grid_first_cell(group, thread, GRID_COUNTED_CELLS); more; more = grid_next_cell()) {
        grid_add_terms(call.tick);
    }
    grid_add_sums_to_group();
    workgroupBarrier();
    if thread < GRID_SUMS {
        let low = atomicLoad(&grid_totals[2u * thread]);
        let before = atomicAdd(&samples[sample_offset + 1u + 2u * thread], low);
        add_to_sample(2u * thread + 1u, atomicLoad(&grid_totals[2u * thread + 1u]) + grid_carried(before, low));
    }
}
