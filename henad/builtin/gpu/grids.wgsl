// What the two grid models share. A cell's first bit is what its neighbours count. Each model supplies
//   fn next_cells(cells: Cells, neighbours: Counts, word: Word, key: u64) -> Cells

// How many of each cell's eight neighbours have their first bit set, as a binary number down four words.
struct Counts {
    ones: u32,
    twos: u32,
    fours: u32,
    eights: u32,
}

struct Sums {
    beside: vec2<u32>,  // of the cells to the west and the east, as ones and twos
    all: vec2<u32>,     // the same with the middle
}

fn row_sums(west: Cells, middle: Cells, east: Cells) -> Sums {
    return Sums(vec2(west.x ^ east.x, west.x & east.x), add_bits(west.x, middle.x, east.x));
}

fn add_bits(a: u32, b: u32, c: u32) -> vec2<u32> {
    return vec2(a ^ b ^ c, (a & b) | (c & (a | b)));
}

fn neighbour_counts(above: Sums, here: Sums, below: Sums) -> Counts {
    let ones = add_bits(above.all.x, here.beside.x, below.all.x);
    let twos = add_bits(above.all.y, here.beside.y, below.all.y);
    let carry = ones.y & twos.x;
    return Counts(ones.x, ones.y ^ twos.x, twos.y ^ carry, twos.y & carry);
}

fn begin_tick(tick: u64) {}

fn stepped(cells: Cells, above: Sums, here: Sums, below: Sums, word: Word, tick: u64, key: u64) -> Cells {
    return next_cells(cells, neighbour_counts(above, here, below), word, key);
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
