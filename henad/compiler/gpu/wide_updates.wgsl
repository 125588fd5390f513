// The same for 64 bits, which not every device has.

@group(0) @binding(8) var<storage, read_write> wide_atomic_memory: array<atomic<u64>>;

fn improve64(word: u32, bits: u64, infinity: u64, is_least: bool) {
    let wanted = rank(bits, infinity, is_least);
    let place = safely(word);
    var old = atomicLoad(&wide_atomic_memory[place]);
    while wanted > rank(old, infinity, is_least) {
        fuel -= 1;
        let found = atomicCompareExchangeWeak(&wide_atomic_memory[place], old, bits);
        old = select(found.old_value, bits, found.exchanged);
    }
}
