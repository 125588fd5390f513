// What a thread's generated code stands on. `words.py` and `shader.py` give the constants.
//
// `run_main` has a thread for each run. Where that forks a parallel pass, it pauses, and the next `run_work` has
// `given.threads` for each run. The host dispatches the two in turn, until no run has anything left to do.

struct Given {
    zero: u32,
    runs: u32,
    threads: u32,
    stride: u32,
    run_words: u32,
    image_words: u32,
    image_count: u32,
    fuel: i32,
    loop_weight: i32,
    context: u32,
    stack_limit: u32,
    stack_top: u32,  // the threads' stacks follow
    thread_bytes: u32,
    thread_stack_bytes: u32,
    padding: vec2<u32>,
    words: array<vec4<u32>, SHARED_WORDS / 2>,
    columns: array<vec4<u32>, COLUMN_VECTORS>,
    constants: array<vec4<u32>, CONSTANT_VECTORS>,
}

struct Call {
    starts: u32,
}

var<immediate> call: Call;
@group(0) @binding(0) var<uniform> given: Given;
@group(0) @binding(1) var<storage, read_write> memory: array<vec2<u32>>;
@group(0) @binding(2) var<storage, read_write> mailboxes: array<u64>;
@group(0) @binding(3) var<storage, read_write> saved: array<u32>;
// The most rounds that have left a run unfinished, the requests for the table, and then each run's counters.
@group(0) @binding(4) var<storage, read_write> counters: array<atomic<u32>>;
@group(0) @binding(5) var<storage, read> table: array<u64>;
@group(0) @binding(6) var<storage, read> images: array<vec2<u32>>;
// `memory` again. No pass reaches one item through both.
@group(0) @binding(7) var<storage, read_write> atomic_memory: array<atomic<u32>>;

var<private> run: u32;
var<private> base: u32;
var<private> pc: u32;
var<private> sp: u32;
var<private> stack_limit: u32;
var<private> context: u32;
var<private> fuel: i32;
var<private> fault: u32;

// Memory

fn stride() -> u32 { return select(given.stride, 1u, HAS_THREADS); }
fn located(word: u32) -> u32 { return base + word * stride(); }
fn load32(word: u32, part: u32) -> u32 { return memory[located(word)][part]; }
fn load64(word: u32) -> u64 { return joined(memory[located(word)]); }
fn load128(word: u32) -> Wide { return vec2(load64(word), load64(word + 1u)); }
fn around(address: u32) -> u32 { return load32(address >> 3u, (address >> 2u) & 1u); }
fn load8(address: u32) -> u32 { return (around(address) >> (8u * (address & 3u))) & 0xFFu; }
fn load16(address: u32) -> u32 { return (around(address) >> (8u * (address & 3u))) & 0xFFFFu; }

// After a failed check the code goes on to its next loop, with addresses that may be another run's. Word 0 is nobody's.
fn safely(word: u32) -> u32 { return select(0u, located(word), fault == 0u); }
fn store32(word: u32, part: u32, value: u32) { memory[safely(word)][part] = value; }
fn store64(word: u32, value: u64) { memory[safely(word)] = halves(value); }
fn store128(word: u32, value: Wide) { store64(word, value.x); store64(word + 1u, value.y); }
fn store8(address: u32, value: u32) { store_bits(address, 0xFFu, value); }
fn store16(address: u32, value: u32) { store_bits(address, 0xFFFFu, value); }

fn atomic_add32(word: u32, part: u32, change: u32) -> u32 {
    return atomicAdd(&atomic_memory[2u * safely(word) + part], change);
}

fn exchange32(word: u32, part: u32, value: u32) -> u32 {
    return atomicExchange(&atomic_memory[2u * safely(word) + part], value);
}

fn store_bits(address: u32, mask: u32, value: u32) {
    let shift = 8u * (address & 3u);
    store32(address >> 3u, (address >> 2u) & 1u, (around(address) & ~(mask << shift)) | (value << shift));
}

fn mail(word: u64) -> u64 { return mailboxes[u32(word) * given.runs + run]; }
fn set_mail(word: u64, value: u64) { if fault == 0u { mailboxes[u32(word) * given.runs + run] = value; } }

fn shared_word(word: u64) -> u64 {
    let pair = given.words[u32(word) >> 1u];
    return joined(select(pair.xy, pair.zw, vec2((word & 1lu) != 0lu)));
}

const HEAP_TAKEN = 0u;
const BUSY = 1u;  // the label of a thread of the pass that has paused
const FAILED_JOB = 2u;  // the lowest, inverted
const SHORTAGE = 3u;  // the fault of a thread whose run has to go again, which comes before any other
const FIRST_TOTAL = 4u;

fn counter(number: u32) -> u32 {
    return FIRST_REQUEST + REQUESTS * REQUEST_WORDS + run * (FIRST_TOTAL + 2u * TOTALS) + number;
}

fn take_from_heap(size: u64) -> u64 { return u64(atomicAdd(&counters[counter(HEAP_TAKEN)], u32(size))); }
fn switch_context(address: u64) { context = u32(address); }

// Failing and pausing

fn as_fault(status: u64) -> u32 { return (high(status) << 16u) | u32(status); }
fn check(fails: bool, code: u32) { fault = select(fault, code, fails & (fault == 0u)); }

// Mesa's software driver silently leaves a thread's loops after 65,535 turns, and counts one for each that it passes.
fn must_pause(inner_loops: i32) -> bool {
    fuel -= 1 + inner_loops * given.loop_weight;
    return (fuel <= 0) | (fault != 0u);
}

// Going round a device that flushes subnormals doubles the time of arithmetic in singles. So a shader that `WATCHES`
// does not, and its run goes again if it meets a single below 2**-103. Sums of larger ones are never subnormal.
const TINY = 0x1p-103f;
var<private> has_met_tiny: bool;

fn watched_result(x: f32, is_not_zero: bool) -> f32 {
    has_met_tiny |= WATCHES & is_not_zero & (abs(x) < TINY);
    return x;
}

fn watched(x: f32) -> f32 { return watched_result(x, (bitcast<u32>(x) << 1u) != 0u); }
fn fail_if_tiny() { fault = select(fault, MET_TINY, has_met_tiny); }

const PC = 0u;
const SP = 1u;  // or a failed thread's fault
const CONTEXT = 2u;
const JOB = 3u;  // or the main thread's rounds
// These four are the main thread's, and describe the pass that it has forked.
const PHASE = 4u;
const ROUTINE = 5u;
const ARGUMENT = 6u;
const JOBS = 7u;

var<private> saved_at: u32;
var<private> saved_stride: u32;

fn restored32(word: u32) -> u32 { return saved[saved_at + word * saved_stride]; }
fn restored64(word: u32) -> u64 { return joined(vec2(restored32(word), restored32(word + 1u))); }
fn restored128(word: u32) -> Wide { return vec2(restored64(word), restored64(word + 2u)); }
fn save32(word: u32, value: u32) { saved[saved_at + word * saved_stride] = value; }
fn save64(word: u32, value: u64) { save32(word, u32(value)); save32(word + 1u, high(value)); }
fn save128(word: u32, value: Wide) { save64(word, value.x); save64(word + 2u, value.y); }
fn of_pass(word: u32) -> u32 { return saved[run + word * given.runs]; }
fn thread_saved_at(thread: u32) -> u32 { return MAIN_SAVED_WORDS * given.runs + run * given.threads + thread; }

fn save_place() {
    save32(PC, pc);
    save32(SP, sp);
    save32(CONTEXT, context);
}

fn restore_place() {
    pc = restored32(PC);
    sp = restored32(SP);
    context = restored32(CONTEXT);
}

fn table_word(entry: u64, word: u64) -> u64 { return table[4u * u32(entry) + u32(word)]; }

// Of the requests for one place the first is taken, and the others are made again.
fn ask_host(number: u64, entry: u64, first: u64, second: u64) {
    let request = FIRST_REQUEST + u32(entry) % REQUESTS * REQUEST_WORDS;
    if fault == 0u && atomicLoad(&counters[request]) == 0u && atomicAdd(&counters[request], 1u) == 0u {
        atomicStore(&counters[request + 1u], (u32(number) * TABLE_ENTRIES) | u32(entry));
        atomicStore(&counters[request + 2u], u32(first));
        atomicStore(&counters[request + 3u], high(first));
        atomicStore(&counters[request + 4u], u32(second));
        atomicStore(&counters[request + 5u], high(second));
    }
    fuel = 0;
}

// Parallel passes

const NO_PASS = 0u;
const NEW_PASS = 1u;
const PAUSED_PASS = 2u;

var<private> thread: u32;
var<private> job: u32;
var<private> totals: array<u64, TOTALS>;
var<private> busy_label: u32;
var<workgroup> group_totals: array<atomic<u32>, 2 * TOTALS>;

fn thread_number() -> u64 { return u64(thread); }
fn thread_count() -> u64 { return u64(given.threads); }
fn job_count() -> u64 { return u64(of_pass(JOBS)); }
fn forked_routine() -> u64 { return u64(of_pass(ROUTINE)); }
fn forked_argument() -> u64 { return u64(of_pass(ARGUMENT)); }
fn begin_job(number: u64) { job = u32(number); }

fn start_threads(routine: u64, argument: u64, jobs: u64) {
    save32(PHASE, select(NO_PASS, NEW_PASS, fault == 0u));
    save32(ROUTINE, u32(routine));
    save32(ARGUMENT, u32(argument));
    save32(JOBS, u32(jobs));
    fuel = 0;
}

fn threads_are_busy() -> u64 {
    if fuel <= 0 {
        return 1lu;
    }
    busy_label = atomicExchange(&counters[counter(BUSY)], 0u);
    let failed = atomicLoad(&counters[counter(FAILED_JOB)]);
    let shortage = atomicLoad(&counters[counter(SHORTAGE)]);
    check(shortage != 0u, shortage);
    if busy_label == 0u && failed != 0u {
        check(true, saved[thread_saved_at(~failed % given.threads) + SP * given.runs * given.threads]);
    }
    save32(PHASE, select(NO_PASS, PAUSED_PASS, busy_label != 0u));
    fuel = select(fuel, 0, busy_label != 0u);
    return u64(u32(busy_label != 0u));
}

fn take_total(number: u64) -> u64 {
    if u32(number) >= TOTALS {
        return 0lu;
    }
    let low = counter(FIRST_TOTAL + 2u * u32(number));
    return joined(vec2(atomicExchange(&counters[low], 0u), atomicExchange(&counters[low + 1u], 0u)));
}

fn carried(before: u32, added: u32) -> u32 { return u32(before + added < added); }

fn enter_run(number: u32) {
    run = number;
    base = run / stride() * stride() * given.run_words + run % stride();
    fuel = given.fuel;
    context = given.context;
}

fn continue_pass() {
    let phase = of_pass(PHASE);
    if phase == NO_PASS || mail(FAULT) != 0lu {
        return;
    }
    saved_at = thread_saved_at(thread);
    saved_stride = given.runs * given.threads;
    sp = given.stack_top + (thread + 1u) * given.thread_bytes;
    stack_limit = sp - given.thread_stack_bytes;
    if phase == PAUSED_PASS {
        restore_place();
        job = restored32(JOB);
        if pc == 0u || ~job < atomicLoad(&counters[counter(FAILED_JOB)]) {
            return;
        }
    }
    work_code(phase == PAUSED_PASS);
    fail_if_tiny();
    if fault != 0u {
        pc = 0u;
        sp = fault;
        atomicMax(&counters[counter(FAILED_JOB)], ~job);
        if (fault & 0xFFFFu) == OUT_OF_MEMORY || (fault & 0xFFFFu) == TOO_DEEP || fault == MET_TINY || fault == NEEDS_ORDER {
            atomicMax(&counters[counter(SHORTAGE)], fault);
        }
    }
    if pc != 0u || fault != 0u || phase == PAUSED_PASS {
        save_place();
        save32(JOB, job);
        atomicMax(&counters[counter(BUSY)], pc);
    }
}

@compute @workgroup_size(THREADS_PER_GROUP)
fn run_work(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) member: u32) {
    enter_run(id.y);
    thread = id.x;
    continue_pass();
    if ADDS_UP {
        for (var word = member; word < 2u * TOTALS; word += THREADS_PER_GROUP) {
            atomicStore(&group_totals[word], 0u);
        }
        workgroupBarrier();
        add_totals_to_group();
        workgroupBarrier();
        for (var number = member; number < TOTALS; number += THREADS_PER_GROUP) {
            let total = vec2(atomicLoad(&group_totals[2u * number]), atomicLoad(&group_totals[2u * number + 1u]));
            if any(total != vec2(0u)) {
                let low = counter(FIRST_TOTAL + 2u * number);
                let rest = total.y + carried(atomicAdd(&counters[low], total.x), total.x);
                if rest != 0u {
                    atomicAdd(&counters[low + 1u], rest);
                }
            }
        }
    }
}

fn add_to_group(number: u32, total: u64) {
    if total != 0lu {
        let rest = high(total) + carried(atomicAdd(&group_totals[2u * number], u32(total)), u32(total));
        if rest != 0u {
            atomicAdd(&group_totals[2u * number + 1u], rest);
        }
    }
}

// Runs

@compute @workgroup_size(RUNS_SIDE_BY_SIDE)
fn run_main(@builtin(global_invocation_id) id: vec3<u32>) {
    enter_run(id.x);
    if run >= given.runs || mail(FAULT) != 0lu {
        return;
    }
    saved_at = run;
    saved_stride = given.runs;
    sp = given.stack_top;
    stack_limit = given.stack_limit;
    if call.starts == 0u {
        restore_place();
        if pc == 0u {
            return;
        }
    }
    main_code(call.starts == 0u);
    fail_if_tiny();
    save_place();
    mailboxes[u32(FAULT) * given.runs + run] = u64(fault);
    set_mail(LABELS, joined(vec2(pc, busy_label)));
    if pc != 0u && fault == 0u {
        save32(JOB, select(restored32(JOB), 0u, call.starts != 0u) + 1u);
        atomicMax(&counters[0], restored32(JOB));
    }
}

// Gives each run its image, or all the only one.
@compute @workgroup_size(THREADS_PER_GROUP)
fn fill(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let width = groups.x * THREADS_PER_GROUP;
    let item = id.y * width + id.x;
    let word = item / stride() % given.image_words;
    enter_run(item / stride() / given.image_words * stride() + item % stride());
    if run < given.runs {
        memory[located(word)] = images[run % given.image_count * given.image_words + word];
    }
}
