// A grid with 32 cells to a word, in up to four planes of bits.
//
// A rule supplies these, over the bits of one word. `Sums` is whatever it keeps of a row for the rows beside it.
//   fn begin_tick(tick: u64)
//   fn row_sums(west: Cells, middle: Cells, east: Cells) -> Sums
//   fn stepped(cells: Cells, above: Sums, here: Sums, below: Sums, word: Word, tick: u64, key: u64) -> Cells
//   fn initial(word: Word, key: u64) -> Cells
//   fn acted(action: u32, cells: Cells, word: Word, key: u64) -> Cells

alias Cells = vec4<u32>;

struct Word {
    y: u32,
    row_start: u32,  // the number of the row's first cell
    x: u32,          // the column of bit 0
    width: u32,
    inside: u32,     // the bits that are cells
    kept: u32,       // those that are not in a tile's margin, where they may be wrong
}

fn low_bits(count: u32) -> u32 {
    return select((1u << count) - 1u, 0xFFFFFFFFu, count >= 32u);
}

fn row_words() -> u32 {
    return (settings[run_slot].width + 31u) / 32u;
}

fn grid_words() -> u32 {
    return row_words() * settings[run_slot].height;
}

fn word_at(index: u32) -> Word {
    let width = settings[run_slot].width;
    let x = 32u * (index % row_words());
    let y = index / row_words();
    return Word(y, y * width, x, width, low_bits(width - x), low_bits(width - x));
}

fn load(index: u32) -> Cells {
    return unpacked(current[run_slot * grid_words() + index]);
}

fn init(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index < grid_words() {
        current[run_slot * grid_words() + index] = packed_cells(initial(word_at(index), initial_key()));
    }
}

fn act(group: u32, thread: u32) {
    let index = group * THREADS + thread;
    if index < grid_words() {
        let cells = acted(call.argument, load(index), word_at(index), action_key(call.argument));
        current[run_slot * grid_words() + index] = packed_cells(cells);
    }
}

var<workgroup> totals: array<atomic<u32>, CODES>;

// Of the cells in `among`, how many have each code in their first two planes.
fn four_counts(cells: Cells, among: u32) -> vec4<u32> {
    return countOneBits(vec4(~cells.x, cells.x, ~cells.x, cells.x) & vec4(vec2(~cells.y), cells.yy) & vec4(among));
}

fn add_total(code: u32, amount: u32) {
    if code != 0u && code < CODES {
        atomicAdd(&totals[code], amount);
    }
}

fn add_totals(first: u32, counts: vec4<u32>) {
    add_total(first, counts.x);
    add_total(first + 1u, counts.y);
    add_total(first + 2u, counts.z);
    add_total(first + 3u, counts.w);
}

// Counts the cells with each code but 0, which the bits past a row's end have too.
fn count(group: u32, thread: u32) {
    if thread < CODES {
        atomicStore(&totals[thread], 0u);
    }
    workgroupBarrier();
    var mine = array<vec4<u32>, 4>();
    let stop = min((group + 1u) * COUNTED_WORDS, grid_words());
    for (var index = group * COUNTED_WORDS + thread; index < stop; index += THREADS) {
        let cells = load(index);
        mine[0] += four_counts(cells, ~cells.z & ~cells.w);
        mine[1] += four_counts(cells, cells.z & ~cells.w);
        mine[2] += four_counts(cells, ~cells.z & cells.w);
        mine[3] += four_counts(cells, cells.z & cells.w);
    }
    add_totals(0u, mine[0]);
    add_totals(4u, mine[1]);
    add_totals(8u, mine[2]);
    add_totals(12u, mine[3]);
    workgroupBarrier();
    if thread + 1u < CODES {
        add_to_sample(thread, atomicLoad(&totals[thread + 1u]));
    }
}
