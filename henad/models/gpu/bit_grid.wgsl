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

// A workgroup takes a tile through several ticks in its own memory, as a small torus. Along an axis that the tile does
// not span, it has a margin that the wrong cells from its edge cannot cross in that time: a word, or a row per tick.

// The first plane before and after a tick, then the second plane.
var<workgroup> tile: array<u32, (PLANES + 1u) * TILE_WORDS>;

// A row's 32 cells from column `x` on, around the edge if need be.
fn load_from(y: u32, x: u32) -> Cells {
    let index = y * row_words() + x / 32u;
    let before_edge = settings[run_slot].width - x;
    var cells = load(index) >> vec2(x % 32u);
    if x % 32u != 0u && before_edge > 32u - x % 32u {
        cells |= load(index + 1u) << vec2(32u - x % 32u);
    }
    if before_edge < 32u {
        cells |= load(y * row_words()) << vec2(before_edge);
    }
    return cells;
}

// Where a thread finds the cells beside its word.
struct Sides {
    column: u32,
    west: u32,
    east: u32,
    west_bit: u32,  // the last cell of the word to the west
    last_bit: u32,
}

struct Row {
    middle: u32,
    beside: vec2<u32>,  // the sum of the cells to the west and the east, as ones and twos
    all: vec2<u32>,     // the same with the middle
}

fn read_row(start: u32, sides: Sides) -> Row {
    let middle = tile[start + sides.column];
    let west = (middle << 1u) | (tile[start + sides.west] >> sides.west_bit);
    let east = (middle >> 1u) | (tile[start + sides.east] << sides.last_bit);
    return Row(middle, vec2(west ^ east, west & east), add_bits(west, middle, east));
}

fn add_bits(a: u32, b: u32, c: u32) -> vec2<u32> {
    return vec2(a ^ b ^ c, (a & b) | (c & (a ^ b)));
}

fn neighbour_counts(above: Row, here: Row, below: Row) -> Counts {
    let ones = add_bits(above.all.x, here.beside.x, below.all.x);
    let twos = add_bits(above.all.y, here.beside.y, below.all.y);
    let carry = ones.y & twos.x;
    return Counts(ones.x, ones.y ^ twos.x, twos.y ^ carry, twos.y & carry);
}

// `call.argument` is the number of rows that a tile keeps.
fn advance(group: u32, thread: u32) {
    let width = settings[run_slot].width;
    let height = settings[run_slot].height;
    let kept_words = settings[run_slot].kept_words;
    let side_margin = u32(kept_words < row_words());
    let top_margin = select(0u, call.ticks, call.argument < height);
    let columns = kept_words + 2u * side_margin;
    let rows = call.argument + 2u * top_margin;
    let tiles_across = (row_words() + kept_words - 1u) / kept_words;
    let first_word = group % tiles_across * kept_words;
    let first_kept_row = group / tiles_across * call.argument;

    // A thread has a strip of rows in one column.
    let column = thread % columns;
    let strip = (rows + THREADS / columns - 1u) / (THREADS / columns);
    let top = min(thread / columns * strip, rows);
    let bottom = min(top + strip, rows);
    let top_y = (first_kept_row + top + height - top_margin) % height;
    let x = (32u * (first_word + column) + width - 32u * side_margin) % width;
    let last_bit = select((width - 1u) % 32u, 31u, side_margin == 1u);
    let is_last = column == columns - 1u;
    let sides = Sides(
        column,
        select(column, columns, column == 0u) - 1u,
        select(column + 1u, 0u, is_last),
        select(31u, last_bit, column == 0u),
        select(31u, last_bit, is_last),
    );
    let inside = low_bits(sides.last_bit + 1u);

    var y = top_y;
    for (var row = top; row < bottom; row++) {
        let cells = load_from(y, x) & vec2(inside);
        tile[row * columns + column] = cells.x;
        if PLANES == 2u {
            tile[PLANES * TILE_WORDS + row * columns + column] = cells.y;
        }
        y = select(y + 1u, 0u, y + 1u == height);
    }
    workgroupBarrier();

    var before = 0u;
    for (var elapsed = 0u; elapsed < call.ticks; elapsed++) {
        let after = TILE_WORDS - before;
        if top < bottom {
            let key = step_key(call.tick + u64(elapsed));
            var above = read_row(before + (select(top, rows, top == 0u) - 1u) * columns, sides);
            var here = read_row(before + top * columns, sides);
            y = top_y;
            for (var row = top; row < bottom; row++) {
                let below = read_row(before + select(row + 1u, 0u, row + 1u == rows) * columns, sides);
                let index = row * columns + column;
                var cells = Cells(here.middle, 0u);
                if PLANES == 2u {
                    cells.y = tile[PLANES * TILE_WORDS + index];
                }
                cells = stepped(cells, neighbour_counts(above, here, below), Word(y * width, x, width, inside), key);
                tile[after + index] = cells.x & inside;
                if PLANES == 2u {
                    tile[PLANES * TILE_WORDS + index] = cells.y;
                }
                above = here;
                here = below;
                y = select(y + 1u, 0u, y + 1u == height);
            }
        }
        before = after;
        workgroupBarrier();
    }

    let word = first_word + column - side_margin;
    if column - side_margin < kept_words && word < row_words() {
        let kept = min(call.argument, height - first_kept_row);
        for (var row = max(top, top_margin); row < min(bottom, top_margin + kept); row++) {
            var cells = Cells(tile[before + row * columns + column], 0u);
            if PLANES == 2u {
                cells.y = tile[PLANES * TILE_WORDS + row * columns + column];
            }
            let index = (first_kept_row + row - top_margin) * row_words() + word;
            upcoming[run_slot * grid_words() + index] = packed_cells(cells & vec2(low_bits(width - 32u * word)));
        }
    }
}
