// `trails` holds a run's `to_food` layer, then its `to_home` layer, and `deposits` is laid out alike.

struct Ant {
    place: u32,  // x in the low half, y in the high
    state: u32,  // the flags below, and the last move as 1 + 3 * (dx + 1) + (dy + 1), or 0 for none
    reward: f32,
}

const CARRYING = 16u;
const LAST_MOVE = 15u;
const FAINTEST = 1e-14f;

fn world() -> vec2<i32> {
    return vec2(settings[run_slot].width, settings[run_slot].height);
}

fn cell_count() -> u32 {
    return u32(world().x * world().y);
}

fn cell_of(place: vec2<i32>) -> u32 {
    return u32(place.y * world().x + place.x);
}

fn is_inside(place: vec2<i32>) -> bool {
    return all(vec2<u32>(place) < vec2<u32>(world()));
}

fn is_open(place: vec2<i32>) -> bool {
    let cell = cell_of(place);
    return is_inside(place) && ((obstacles[cell / 32u] >> (cell % 32u)) & 1u) == 0u;
}

fn packed_place(place: vec2<i32>) -> u32 {
    return u32(place.x) | (u32(place.y) << 16u);
}

fn layer_start(layer: u32) -> u32 {
    return (2u * run_slot + layer) * cell_count();
}

// The world is cut into square patches. One that no ant has marked needs no work.
fn patches() -> vec2<u32> {
    return (vec2<u32>(world()) + (PATCH - 1u)) / PATCH;
}

fn mark_index(layer: u32, square: u32) -> u32 {
    return (2u * run_slot + layer) * patches().x * patches().y + square;
}

fn settle_ants(group: u32, thread: u32) {
    let number = group * THREADS + thread;
    if number < settings[run_slot].ants {
        ants[run_slot * settings[run_slot].ants + number] = Ant(settings[run_slot].nest, 0u, settings[run_slot].reward);
    }
}

fn trail_at(layer: u32, place: vec2<i32>) -> f32 {
    if is_inside(place) {
        return trails[layer_start(layer) + cell_of(place)];
    }
    return 0.0;
}

// The stronger of the trails at an offset and at its opposite.
fn stronger_trail(layer: u32, place: vec2<i32>, offset: vec2<i32>) -> f32 {
    return max(trail_at(layer, place + offset), trail_at(layer, place - offset));
}

fn deposit(place: vec2<i32>, layer: u32, reward: f32) {
    let cell = layer_start(layer) + cell_of(place);
    let beside = max(stronger_trail(layer, place, vec2(1, 0)), stronger_trail(layer, place, vec2(0, 1)));
    let sides = max(trails[cell], beside);
    let corners = max(stronger_trail(layer, place, vec2(1, 1)), stronger_trail(layer, place, vec2(1, -1)));
    // Taking the maximum first gives the same number, and keeps the compiler from fusing product and sum.
    let amount = max(sides * settings[run_slot].falloff, corners * settings[run_slot].corner_falloff) + reward;
    // Floats that are not negative order as their bits do.
    if amount > trails[cell] && bitcast<u32>(amount) > atomicLoad(&deposits[cell]) {
        atomicMax(&deposits[cell], bitcast<u32>(amount));
        let square = vec2<u32>(place) / PATCH;
        atomicStore(&marks[mark_index(layer, square.y * patches().x + square.x)], 1u);
    }
}

fn is_drawn(threshold: u32) -> bool {
    return (next_bits() >> 8u) < threshold;
}

var<private> chosen: vec2<i32>;
var<private> best: f32 = -1.0;
var<private> rank: u32 = 2u;

fn consider(place: vec2<i32>, layer: u32, offset: vec2<i32>) {
    if is_open(place + offset) {
        let trail = trail_at(layer, place + offset);
        if trail > best {
            chosen = offset;
            best = trail;
            rank = 2u;
        } else if trail == best && is_drawn(one_in[rank]) {
            chosen = offset;
        }
        rank++;
    }
}

fn chosen_move(place: vec2<i32>, layer: u32, last_move: u32) -> vec2<i32> {
    consider(place, layer, vec2(-1, -1));
    consider(place, layer, vec2(-1, 0));
    consider(place, layer, vec2(-1, 1));
    consider(place, layer, vec2(0, -1));
    consider(place, layer, vec2(0, 1));
    consider(place, layer, vec2(1, -1));
    consider(place, layer, vec2(1, 0));
    consider(place, layer, vec2(1, 1));

    var impulse = vec2(0);
    if best == 0.0 && last_move != 0u {
        if is_drawn(settings[run_slot].momentum) {
            // The last move may have been to stay, and the ant's own cell is open.
            impulse = vec2(i32((last_move - 1u) / 3u), i32((last_move - 1u) % 3u)) - 1;
            return select(chosen, impulse, is_open(place + impulse));
        }
    } else if is_drawn(settings[run_slot].random_action) {
        impulse.x = i32(next_bits() % 3u) - 1;
        impulse.y = i32(next_bits() % 3u) - 1;
    }
    return select(chosen, impulse, any(impulse != vec2(0)) && is_open(place + impulse));
}

fn walk(group: u32, thread: u32) {
    let number = group * THREADS + thread;
    if number >= settings[run_slot].ants {
        return;
    }
    let index = run_slot * settings[run_slot].ants + number;
    let ant = ants[index];
    let place = vec2(i32(ant.place & 0xFFFFu), i32(ant.place >> 16u));
    let carrying = u32((ant.state & CARRYING) != 0u);
    deposit(place, 1u - carrying, ant.reward);

    start_stream(step_key(call.tick), number);
    let offset = chosen_move(place, carrying, ant.state & LAST_MOVE);
    var moved = Ant(packed_place(place + offset), (ant.state & CARRYING) | u32(3 * offset.x + offset.y + 5), 0.0);
    if moved.place == select(settings[run_slot].food, settings[run_slot].nest, carrying == 1u) {
        moved.state ^= CARRYING;
        moved.reward = settings[run_slot].reward;
        if carrying == 1u && atomicAdd(&deliveries[2u * run_slot], 1u) == 0xFFFFFFFFu {
            atomicAdd(&deliveries[2u * run_slot + 1u], 1u);
        }
    }
    ants[index] = moved;
}

// One workgroup for each patch. `call.argument` is 1 to wipe the trails.
fn evaporate(group: u32, thread: u32) {
    if group >= patches().x * patches().y {
        return;
    }
    let corner = vec2(group % patches().x, group / patches().x) * PATCH;
    let evaporation = select(settings[run_slot].evaporation, 0.0, call.argument == 1u);
    for (var layer = 0u; layer < 2u; layer++) {
        if atomicLoad(&marks[mark_index(layer, group)]) == 0u {
            continue;
        }
        for (var item = thread; item < PATCH * PATCH; item += THREADS) {
            let place = vec2<i32>(corner + vec2(item % PATCH, item / PATCH));
            if is_inside(place) {
                let cell = layer_start(layer) + cell_of(place);
                let laid = atomicLoad(&deposits[cell]);
                let trail = max(trails[cell], bitcast<f32>(laid));
                if trail != 0.0 {
                    trails[cell] = select(trail * evaporation, 0.0, trail * evaporation < FAINTEST);
                }
                if laid != 0u {
                    atomicStore(&deposits[cell], 0u);
                }
            }
        }
    }
}

var<workgroup> pheromone: array<f32, THREADS>;
var<workgroup> carriers: atomic<u32>;

// The words are the carriers, the deliveries' two halves, and each workgroup's part of the pheromone.
fn tally(group: u32, thread: u32) {
    if thread == 0u {
        atomicStore(&carriers, 0u);
    }
    workgroupBarrier();
    let stride = call.argument * THREADS;
    var carrying = 0u;
    for (var number = group * THREADS + thread; number < settings[run_slot].ants; number += stride) {
        carrying += u32((ants[run_slot * settings[run_slot].ants + number].state & CARRYING) != 0u);
    }
    atomicAdd(&carriers, carrying);

    // Short sums of short sums keep float32 accurate.
    var sum = 0.0;
    let items = 2u * cell_count();
    for (var first = group * THREADS + thread; first < items; first += 64u * stride) {
        var part = 0.0;
        for (var item = first; item < min(items, first + 64u * stride); item += stride) {
            part += trails[layer_start(0u) + item];
        }
        sum += part;
    }
    pheromone[thread] = sum;
    for (var half = THREADS / 2u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if thread < half {
            pheromone[thread] += pheromone[thread + half];
        }
    }
    if thread == 0u {
        add_to_sample(0u, atomicLoad(&carriers));
        add_to_sample(3u + group, bitcast<u32>(pheromone[0]));
    }
    if group == 0u && thread < 2u {
        add_to_sample(1u + thread, atomicLoad(&deliveries[2u * run_slot + thread]));
    }
}
