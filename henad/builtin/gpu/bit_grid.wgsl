// A grid on a torus, 32 cells to a word, in one or two planes of bits. A cell's first bit is what its neighbours count.
//
// A model supplies, over the bits `cells` of one word:
//   fn stepped(cells: Cells, neighbours: Counts, word: Word, key: u64) -> Cells
//   fn initial(word: Word, key: u64) -> Cells
//   fn acted(action: u32, cells: Cells, word: Word, key: u64) -> Cells

alias Cells = vec2<u32>;

// How many of each cell's eight neighbours have their first bit set, as a binary number down four words.
struct Counts {
    ones: u32,
    twos: u32,
    fours: u32,
    eights: u32,
}

struct Word {
    row_start: u32,  // the number of the row's first cell
    x: u32,          // the column of bit 0
    width: u32,
    inside: u32,     // the bits that are cells
}

// The top 32 bits of a cell's first draw.
fn first_draw(word: Word, bit: u32, key: u64) -> u32 {
    let x = word.x + bit;
    start_stream(key, word.row_start + min(x, x - word.width));
    return next_bits();
}

// Those of `candidates` whose first draw is below `threshold`.
fn drawn_below(candidates: u32, threshold: u32, word: Word, key: u64) -> u32 {
    var chosen = 0u;
    for (var left = candidates & word.inside; left != 0u; left &= left - 1u) {
        let bit = firstTrailingBit(left);
        chosen |= u32(first_draw(word, bit, key) < threshold) << bit;
    }
    return chosen;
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
    return Word(index / row_words() * width, x, width, low_bits(width - x));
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

var<workgroup> totals: array<atomic<u32>, PLANES>;

// Counts the bits of each plane.
fn count(group: u32, thread: u32) {
    if thread < PLANES {
        atomicStore(&totals[thread], 0u);
    }
    workgroupBarrier();
    var mine = vec2(0u);
    let stop = min((group + 1u) * COUNTED_WORDS, grid_words());
    for (var index = group * COUNTED_WORDS + thread; index < stop; index += THREADS) {
        mine += countOneBits(load(index));
    }
    for (var plane = 0u; plane < PLANES; plane++) {
        atomicAdd(&totals[plane], mine[plane]);
    }
    workgroupBarrier();
    if thread < PLANES {
        add_to_sample(thread, atomicLoad(&totals[thread]));
    }
}
