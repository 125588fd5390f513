// One plane: a set bit is a live cell.

const CLEAR = 1u;

fn initial(word: Word, key: u64) -> Cells {
    return Cells(drawn_below(word.inside, settings[run_slot].density, word, key), 0u, 0u, 0u);
}

fn next_cells(cells: Cells, neighbours: Counts, word: Word, key: u64) -> Cells {
    let two_or_three = neighbours.twos & ~neighbours.fours;
    return Cells(two_or_three & (neighbours.ones | cells.x), 0u, 0u, 0u);
}

fn acted(action: u32, cells: Cells, word: Word, key: u64) -> Cells {
    if action == CLEAR {
        return Cells(0u);
    }
    return initial(word, key);
}
