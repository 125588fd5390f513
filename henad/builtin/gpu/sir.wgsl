// Two planes: the infected, then the recovered.

fn initial(word: Word, key: u64) -> Cells {
    return acted(0u, Cells(0u), word, key);
}

fn next_cells(cells: Cells, neighbours: Counts, word: Word, key: u64) -> Cells {
    let exposed = (neighbours.ones | neighbours.twos | neighbours.fours | neighbours.eights) & ~(cells.x | cells.y);
    var infections = 0u;
    for (var left = exposed & word.inside; left != 0u; left &= left - 1u) {
        let bit = firstTrailingBit(left);
        // Eight neighbours come out as 0.
        let sick = ((neighbours.ones >> bit) & 1u) | (((neighbours.twos >> bit) & 1u) << 1u)
            | (((neighbours.fours >> bit) & 1u) << 2u);
        infections |= u32((first_draw(word, bit, key) >> 8u) >= settings[run_slot].escape[sick]) << bit;
    }
    let recovery = settings[run_slot].recovery;
    var recoveries = cells.x;
    if recovery < (1u << 24u) {
        recoveries = drawn_below(cells.x, recovery << 8u, word, key);
    }
    return Cells((cells.x ^ recoveries) | infections, cells.y | recoveries, 0u, 0u);
}

// Seeds an outbreak among the susceptible.
fn acted(action: u32, cells: Cells, word: Word, key: u64) -> Cells {
    return Cells(cells.x | drawn_below(~(cells.x | cells.y), settings[run_slot].outbreak, word, key), cells.y, 0u, 0u);
}
