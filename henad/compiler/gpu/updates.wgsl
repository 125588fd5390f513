// The atomic updates of `strategies/loops/updates.py`. Where their order could matter after all, the run goes again.

fn add_to_field(word: u32, term: u64) {
    let rest = high(term) + carried(atomicAdd(&atomic_memory[2u * safely(word)], u32(term)), u32(term));
    let before = atomicAdd(&atomic_memory[2u * safely(word) + 1u], rest);
    check((term + 0x80000000lu > 0xFFFFFFFFlu) | (before + 0x20000000u > 0x40000000u), NEEDS_ORDER);
}

// A number's bits, at the top of a word, as an unsigned number in the same order. A NaN and -0.0 have no place in it.
fn rank(bits: u64, infinity: u64, is_least: bool) -> u64 {
    let is_float = infinity != 0lu;
    check(is_float & ((bits == SIGN64) | ((bits & ~SIGN64) > infinity)), NEEDS_ORDER);
    return bits ^ SIGN64 ^ select(0lu, ~SIGN64, is_float & (bits >= SIGN64)) ^ select(0lu, ~0lu, is_least);
}

fn improve32(word: u32, part: u32, bits: u32, infinity: u64, is_least: bool) {
    let wanted = rank(u64(bits) << 32u, infinity, is_least);
    let place = 2u * safely(word) + part;
    var old = atomicLoad(&atomic_memory[place]);
    while wanted > rank(u64(old) << 32u, infinity, is_least) {
        fuel -= 1;
        let found = atomicCompareExchangeWeak(&atomic_memory[place], old, bits);
        old = select(found.old_value, bits, found.exchanged);
    }
}
