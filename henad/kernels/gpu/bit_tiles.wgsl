// Steps a bit grid. A workgroup takes a tile through several ticks in its own memory, as a small torus. Along an axis
// that the tile does not span, it has a margin that the wrong cells from its edge cannot cross in that time: a word,
// or a row per tick.
//
// A thread has a strip of up to STRIP rows in one column of words, and STRIP is at most 8. The rows are spelled out,
// because wgpu adds a counter to every loop that keeps drivers from unrolling it.

// Each plane, and then a second side for each that neighbours see. Those change sides with each tick.
var<workgroup> tile: array<array<array<u32, THREADS>, STRIP>, SLOTS>;

fn is_seen(plane: u32) -> bool {
    return ((SEEN_PLANES >> plane) & 1u) != 0u;
}

fn slot(plane: u32, side: u32) -> u32 {
    return select(plane, PLANES + countOneBits(SEEN_PLANES & low_bits(plane)), side != 0u && is_seen(plane));
}

fn seen_word(plane: u32, side: u32, row: u32, holder: u32) -> u32 {
    if is_seen(plane) {
        return tile[slot(plane, side)][row][holder];
    }
    return 0u;
}

fn seen_cells(side: u32, row: u32, holder: u32) -> Cells {
    return Cells(
        seen_word(0u, side, row, holder),
        seen_word(1u, side, row, holder),
        seen_word(2u, side, row, holder),
        seen_word(3u, side, row, holder),
    );
}

fn unseen_word(plane: u32, row: u32) -> u32 {
    if plane < PLANES && !is_seen(plane) {
        return tile[plane][row][strip.holders.middle];
    }
    return 0u;
}

fn unseen_cells(row: u32) -> Cells {
    return Cells(unseen_word(0u, row), unseen_word(1u, row), unseen_word(2u, row), unseen_word(3u, row));
}

fn store_word(plane: u32, side: u32, row: u32, word: u32) {
    if plane < PLANES {
        tile[slot(plane, side)][row][strip.holders.middle] = select(word, word & strip.first_word.inside, is_seen(plane));
    }
}

fn store_in_tile(side: u32, row: u32, cells: Cells) {
    store_word(0u, side, row, cells.x);
    store_word(1u, side, row, cells.y);
    store_word(2u, side, row, cells.z);
    store_word(3u, side, row, cells.w);
}

// A row's 32 cells from column `x` on, around the edge if need be.
fn load_from(y: u32, x: u32) -> Cells {
    let index = y * row_words() + x / 32u;
    if WHOLE_WORDS == 1u {
        return load(index);
    }
    let before_edge = settings[run_slot].width - x;
    var cells = load(index) >> Cells(x % 32u);
    if x % 32u != 0u && before_edge > 32u - x % 32u {
        cells |= load(index + 1u) << Cells(32u - x % 32u);
    }
    if before_edge < 32u {
        cells |= load(y * row_words()) << Cells(before_edge);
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
    // The bits that are in the grid's first column, and in its last.
    west_edge: u32,
    east_edge: u32,
    first_word: Word,
    height: u32,
    cells_in_grid: u32,
    // Its first row's number among those that the tile keeps, which wraps below 0 in the margin.
    first_kept_row: u32,
    kept_rows: u32,
}
var<private> strip: Strip;

struct Row {
    middle: Cells,
    sums: Sums,
}

fn outside() -> Cells {
    return Cells(0u) - ((Cells(OUTSIDE_CODE) >> Cells(0u, 1u, 2u, 3u)) & Cells(1u));
}

fn outside_at(bits: u32, cells: Cells) -> Cells {
    return (cells & Cells(~bits)) | (outside() & Cells(bits));
}

fn read_row(side: u32, row: u32, holders: Holders) -> Row {
    let middle = seen_cells(side, row, holders.middle);
    var west = (middle << Cells(1u)) | (seen_cells(side, row, holders.west) >> Cells(strip.west_bit));
    var east = (middle >> Cells(1u)) | (seen_cells(side, row, holders.east) << Cells(strip.last_bit));
    if WRAPS == 0u {
        west = outside_at(strip.west_edge, west);
        east = outside_at(strip.east_edge, east);
    }
    return Row(middle, row_sums(west, middle, east));
}

fn unless_outside(row: Row, is_outside: bool) -> Sums {
    if WRAPS == 0u && is_outside {
        return row_sums(outside(), outside(), outside());
    }
    return row.sums;
}

fn load_row(row: u32, top_y: u32) {
    if row < STRIP && row < strip.rows {
        let y = min(top_y + row, top_y + row - settings[run_slot].height);
        store_in_tile(0u, row, load_from(y, strip.first_word.x));
    }
}

var<private> above: Row;
var<private> here: Row;

fn step_row(side: u32, row: u32, below: Row, tick: u64, key: u64) {
    var word = strip.first_word;
    word.y = min(word.y + row, word.y + row - strip.height);
    word.row_start += row * word.width;
    word.row_start = min(word.row_start, word.row_start - strip.cells_in_grid);
    word.kept = select(0u, word.kept, strip.first_kept_row + row < strip.kept_rows);
    let north = unless_outside(above, word.y == 0u);
    let south = unless_outside(below, word.y + 1u == strip.height);
    store_in_tile(1u - side, row, stepped(here.middle | unseen_cells(row), north, here.sums, south, word, tick, key));
    above = here;
    here = below;
}

fn step_inner_row(side: u32, row: u32, tick: u64, key: u64) {
    if row + 1u < STRIP && row + 1u < strip.rows {
        step_row(side, row, read_row(side, row + 1u, strip.holders), tick, key);
    }
}

fn step_strip(side: u32, tick: u64) {
    let key = step_key(tick);
    begin_tick(tick);
    above = read_row(side, strip.last_row_above, strip.above);
    here = read_row(side, 0u, strip.holders);
    step_inner_row(side, 0u, tick, key);
    step_inner_row(side, 1u, tick, key);
    step_inner_row(side, 2u, tick, key);
    step_inner_row(side, 3u, tick, key);
    step_inner_row(side, 4u, tick, key);
    step_inner_row(side, 5u, tick, key);
    step_inner_row(side, 6u, tick, key);
    step_row(side, strip.rows - 1u, read_row(side, 0u, strip.below), tick, key);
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
    strip.west_edge = u32(x == 0u) | select(0u, 1u << (width - x), width - x < 32u);
    strip.east_edge = select(0u, 1u << (width - x - 1u), width - x <= 32u);
    let word = first_kept_word + column - side_margin;
    let is_kept = column - side_margin < kept_words && word < row_words();
    strip.first_word = Word(top_y, top_y * width, x, width, low_bits(strip.last_bit + 1u), low_bits(width - 32u * word));
    strip.height = height;
    strip.cells_in_grid = width * height;
    strip.first_kept_row = top - top_margin;
    strip.kept_rows = select(0u, min(call.argument, height - first_kept_row), is_kept);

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
            step_strip(elapsed % 2u, call.tick + u64(elapsed));
        }
        workgroupBarrier();
    }

    for (var row = 0u; row < STRIP; row++) {
        let kept_row = strip.first_kept_row + row;
        if row < strip.rows && kept_row < strip.kept_rows {
            let cells = seen_cells(call.ticks % 2u, row, thread) | unseen_cells(row);
            let index = (first_kept_row + kept_row) * row_words() + word;
            upcoming[run_slot * grid_words() + index] = packed_cells(cells & Cells(strip.first_word.kept));
        }
    }
}
