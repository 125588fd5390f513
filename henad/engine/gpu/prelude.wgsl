// What every GPU model can use. Keyed streams and draws are those of henad/model/draws.py.

struct Call {
    tick: u64,
    ticks: u32,
    argument: u32,
    roster_offset: u32,
    sample: u32,
    zero: u32,  // of which a shader compiler knows nothing
}
var<immediate> call: Call;

// The run's place in the batch's buffers.
var<private> run_slot: u32;
// In an action: how often the run has fired it before.
var<private> earlier_firings: u32;
var<private> sample_offset: u32;

fn enter_run(position: u32, runs: u32, sample_words: u32) {
    let entry = roster[call.roster_offset + position];
    run_slot = entry.x;
    earlier_firings = entry.y;
    sample_offset = (call.sample * runs + position) * (sample_words + 1u);
}

fn add_to_sample(word: u32, amount: u32) {
    atomicAdd(&samples[sample_offset + 1u + word], amount);
}

// A run's fault is the first word of each later sample. The codes are those of faults.py.
const FAULT_LOOP_CUT = 1u;
const FAULT_BAD_CELL = 2u;
const FAULT_NO_NEIGHBOURS = 3u;
// A compiled rule has met something that its shader leaves to a more general one.
const FAULT_GAVE_UP = 4u;

fn report_fault(code: u32) {
    atomicMax(&run_faults[run_slot], code);
}

fn sample_fault() {
    atomicMax(&samples[sample_offset], atomicLoad(&run_faults[run_slot]));
}

// Mesa's software driver gives a thread 65,535 turns of all its loops together, then silently leaves each loop early.
fn check_loops() {
    var turns = 0u;
    while turns < 2u + (call.roster_offset >> 31u) {
        turns++;
    }
    if turns < 2u {
        report_fault(FAULT_LOOP_CUT);
    }
}

const STREAM_GOLDEN = 0x9E3779B97F4A7C15lu;

fn scramble(seed: u64) -> u64 {
    var mixed = seed + 0x73475CB40A568E8Dlu;
    mixed = (mixed ^ (mixed >> 30u)) * 0xBF58476D1CE4E5B9lu;
    mixed = (mixed ^ (mixed >> 27u)) * 0x94D049BB133111EBlu;
    return mixed ^ (mixed >> 31u);
}

fn mix_seed(seed: u64) -> u64 {
    let mixed = scramble(seed);
    return select(mixed, 0x73475CB40A568E8Dlu, mixed == 0lu);
}

fn pass_key(purpose: u64, number: u64) -> u64 {
    return mix_seed(mix_seed(mix_seed(run_seeds[run_slot]) + purpose * STREAM_GOLDEN) + number * STREAM_GOLDEN);
}

fn initial_key() -> u64 {
    return pass_key(1lu, 0lu);
}

fn step_key(leaving_tick: u64) -> u64 {
    return pass_key(2lu, leaving_tick);
}

fn action_key(action: u32) -> u64 {
    return pass_key(3lu, (u64(action) << 32u) + u64(earlier_firings));
}

var<private> stream_state: u64;

fn start_stream(key: u64, item: u32) {
    stream_state = scramble(key + u64(item) * STREAM_GOLDEN);
}

fn next_bits() -> u32 {
    stream_state ^= stream_state << 13u;
    stream_state ^= stream_state >> 7u;
    stream_state ^= stream_state << 17u;
    return u32(stream_state >> 32u);
}

// From 0 up to `limit`, in 2^24 steps.
fn next_float(limit: f32) -> f32 {
    return f32(next_bits() >> 8u) * 0x1p-24f * limit;
}
