// Steps a bit grid. A workgroup takes a tile through several ticks in its own memory, as a small torus. Along an axis
// that the tile does not span, it has a margin that the wrong cells from its edge cannot cross in that time: a word,
// or a row per tick.
//
// A thread has a strip of up to STRIP rows in one column of words, and STRIP is at most 8. The rows are spelled out,
// because wgpu adds a counter to every loop that keeps drivers from unrolling it.

// The first plane before and after a tick, then the second plane.
var<workgroup> tile: array<array<array<u32, THREADS>, STRIP>, PLANES + 1u>;

// A row's 32 cells from column `x` on, around the edge if need be.
fn load_from(y: u32, x: u32) -> Cells {
    let index = y * row_words() + x / 32u;
    if WHOLE_WORDS == 1u {
        return load(index);
    }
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

// The threads that hold a column of words and the columns beside it.
struct Holders {
    west: u32,
    middle: u32,
    east: u32,
}

struct Strip {
    holders: Holders,
    rows: u32,
    above: Holders,
    last_row_above: u32,
    below: Holders,
    // The last cell of the word to the west and of its own. A grid's row may end inside a word.
    west_bit: u32,
    last_bit: u32,
    first_word: Word,
    cells_in_grid: u32,
}
var<private> strip: Strip;

struct Row {
    middle: u32,
    beside: vec2<u32>,  // the sum of the cells to the west and the east, as ones and twos
    all: vec2<u32>,     // the same with the middle
}

fn read_row(side: u32, row: u32, holders: Holders) -> Row {
    let middle = tile[side][row][holders.middle];
    let west = (middle << 1u) | (tile[side][row][holders.west] >> strip.west_bit);
    let east = (middle >> 1u) | (tile[side][row][holders.east] << strip.last_bit);
    return Row(middle, vec2(west ^ east, west & east), add_bits(west, middle, east));
}

fn add_bits(a: u32, b: u32, c: u32) -> vec2<u32> {
    return vec2(a ^ b ^ c, (a & b) | (c & (a | b)));
}

fn neighbour_counts(above: Row, here: Row, below: Row) -> Counts {
    let ones = add_bits(above.all.x, here.beside.x, below.all.x);
    let twos = add_bits(above.all.y, here.beside.y, below.all.y);
    let carry = ones.y & twos.x;
    return Counts(ones.x, ones.y ^ twos.x, twos.y ^ carry, twos.y & carry);
}

fn store_in_tile(side: u32, row: u32, cells: Cells) {
    tile[side][row][strip.holders.middle] = cells.x & strip.first_word.inside;
    if PLANES == 2u {
        tile[PLANES][row][strip.holders.middle] = cells.y;
    }
}

fn load_row(row: u32, top_y: u32) {
    if row < STRIP && row < strip.rows {
        let y = min(top_y + row, top_y + row - settings[run_slot].height);
        store_in_tile(0u, row, load_from(y, strip.first_word.x));
    }
}

var<private> above: Row;
var<private> here: Row;

fn step_row(side: u32, row: u32, below: Row, key: u64) {
    var word = strip.first_word;
    word.row_start += row * word.width;
    word.row_start = min(word.row_start, word.row_start - strip.cells_in_grid);
    var cells = Cells(here.middle, 0u);
    if PLANES == 2u {
        cells.y = tile[PLANES][row][strip.holders.middle];
    }
    store_in_tile(1u - side, row, stepped(cells, neighbour_counts(above, here, below), word, key));
    above = here;
    here = below;
}

fn step_inner_row(side: u32, row: u32, key: u64) {
    if row + 1u < STRIP && row + 1u < strip.rows {
        step_row(side, row, read_row(side, row + 1u, strip.holders), key);
    }
}

fn step_strip(side: u32, key: u64) {
    above = read_row(side, strip.last_row_above, strip.above);
    here = read_row(side, 0u, strip.holders);
    step_inner_row(side, 0u, key);
    step_inner_row(side, 1u, key);
    step_inner_row(side, 2u, key);
    step_inner_row(side, 3u, key);
    step_inner_row(side, 4u, key);
    step_inner_row(side, 5u, key);
    step_inner_row(side, 6u, key);
    step_row(side, strip.rows - 1u, read_row(side, 0u, strip.below), key);
}

fn holders_of(level: u32, column: u32, columns: u32) -> Holders {
    let first = level * columns;
    let west = select(column, columns, column == 0u) - 1u;
    return Holders(first + west, first + column, first + select(column + 1u, 0u, column + 1u == columns));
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
    let first_kept_word = group % tiles_across * kept_words;
    let first_kept_row = group / tiles_across * call.argument;

    // Strips lie in levels, one below the other. The last level may be shorter, and the threads after it stay idle.
    let full_strip = (rows + THREADS / columns - 1u) / (THREADS / columns);
    let last_level = (rows - 1u) / full_strip;
    let level = thread / columns;
    let column = thread % columns;
    let top = min(level * full_strip, rows);
    let top_y = (first_kept_row + top + height - top_margin) % height;
    let x = (32u * (first_kept_word + column) + width - 32u * side_margin) % width;
    let edge_bit = select((width - 1u) % 32u, 31u, WHOLE_WORDS == 1u || side_margin == 1u);
    strip.holders = holders_of(level, column, columns);
    strip.rows = min(full_strip, rows - top);
    strip.above = holders_of(select(level - 1u, last_level, level == 0u), column, columns);
    strip.last_row_above = select(full_strip, rows - last_level * full_strip, level == 0u) - 1u;
    strip.below = holders_of(select(level + 1u, 0u, level == last_level), column, columns);
    strip.west_bit = select(31u, edge_bit, column == 0u);
    strip.last_bit = select(31u, edge_bit, column + 1u == columns);
    strip.first_word = Word(top_y * width, x, width, low_bits(strip.last_bit + 1u));
    strip.cells_in_grid = width * height;

    load_row(0u, top_y);
    load_row(1u, top_y);
    load_row(2u, top_y);
    load_row(3u, top_y);
    load_row(4u, top_y);
    load_row(5u, top_y);
    load_row(6u, top_y);
    load_row(7u, top_y);
    workgroupBarrier();
    for (var elapsed = 0u; elapsed < call.ticks; elapsed++) {
        if strip.rows > 0u {
            step_strip(elapsed % 2u, step_key(call.tick + u64(elapsed)));
        }
        workgroupBarrier();
    }

    let word = first_kept_word + column - side_margin;
    let is_kept = column - side_margin < kept_words && word < row_words();
    let kept_rows = select(0u, min(call.argument, height - first_kept_row), is_kept);
    let inside = vec2(low_bits(width - 32u * word));
    for (var row = 0u; row < STRIP; row++) {
        let kept_row = top + row - top_margin;
        if row < strip.rows && kept_row < kept_rows {
            let cells = Cells(tile[call.ticks % 2u][row][thread], tile[PLANES][row][thread]);
            let index = (first_kept_row + kept_row) * row_words() + word;
            upcoming[run_slot * grid_words() + index] = packed_cells(cells & inside);
        }
    }
}
