// One plane: a set bit is a live cell.

const CLEAR = 1u;

fn unpacked(stored: u32) -> Cells {
    return Cells(stored, 0u);
}

fn packed_cells(cells: Cells) -> u32 {
    return cells.x;
}

fn initial(word: Word, key: u64) -> Cells {
    return Cells(drawn_below(word.inside, settings[run_slot].density, word, key), 0u);
}

fn stepped(cells: Cells, neighbours: Counts, word: Word, key: u64) -> Cells {
    let two_or_three = neighbours.twos & ~neighbours.fours;
    return Cells(two_or_three & (neighbours.ones | cells.x), 0u);
}

fn acted(action: u32, cells: Cells, word: Word, key: u64) -> Cells {
    if action == CLEAR {
        return Cells(0u);
    }
    return initial(word, key);
}
