// A boid is (x, y, vx, vy). `boids` holds them by number. Each step first copies them to `sorted`, by hash cell and
// then by number, so that the sums over neighbours have one order.

fn flock_size() -> u32 {
    return settings[run_slot].boids;
}

fn flock_start() -> u32 {
    return run_slot * flock_size();
}

fn world() -> vec2<f32> {
    return vec2(settings[run_slot].world_width, settings[run_slot].world_height);
}

fn hash_size() -> vec2<u32> {
    return vec2(settings[run_slot].columns, settings[run_slot].rows);
}

fn hash_cell(position: vec2<f32>) -> vec2<u32> {
    let per_unit = vec2(settings[run_slot].columns_per_unit, settings[run_slot].rows_per_unit);
    return min(vec2<u32>(position * per_unit), hash_size() - 1u);
}

// In `cell_counts` and `cell_starts`. A row has one more entry than cells, for where it ends.
fn cell_index(cell: vec2<u32>) -> u32 {
    return run_slot * settings[run_slot].hash_entries + cell.y * (hash_size().x + 1u) + cell.x;
}

fn store_boid(number: u32, boid: vec4<f32>) {
    boids[flock_start() + number] = boid;
    arrivals[flock_start() + number] = atomicAdd(&cell_counts[cell_index(hash_cell(boid.xy))], 1u);
}

// The cosine and sine of a drawn angle. A device's own may be off by 2^-11.
fn drawn_heading() -> vec2<f32> {
    // Whole quarter turns are taken off in units of 2^-29, where no compiler can round differently.
    const QUARTER = 843314857u;
    let angle = u32(round(next_float(6.2831855) * 0x1p29f));
    let quarters = (angle + QUARTER / 2u) / QUARTER;
    let r = f32(bitcast<i32>(angle - quarters * QUARTER)) * 0x1p-29f;
    let z = r * r;
    let sine = r + r * z * (-1.0 / 6.0 + z * (1.0 / 120.0 + z * (-1.0 / 5040.0 + z * (1.0 / 362880.0))));
    let cosine = 1.0 + z * (-0.5 + z * (1.0 / 24.0 + z * (-1.0 / 720.0 + z * (1.0 / 40320.0 - z / 3628800.0))));
    let turned = select(vec2(cosine, sine), vec2(-sine, cosine), (quarters & 1u) != 0u);
    return select(turned, -turned, (quarters & 2u) != 0u);
}

fn middle_speed() -> f32 {
    return (settings[run_slot].min_speed + settings[run_slot].max_speed) * 0.5;
}

fn init(group: u32, thread: u32) {
    let number = group * THREADS + thread;
    if number < flock_size() {
        start_stream(initial_key(), number);
        let x = next_float(world().x);
        let y = next_float(world().y);
        store_boid(number, vec4(x, y, drawn_heading() * middle_speed()));
    }
}

fn randomise_headings(group: u32, thread: u32) {
    let number = group * THREADS + thread;
    if number < flock_size() {
        start_stream(action_key(0u), number);
        let boid = boids[flock_start() + number];
        let speed = length(boid.zw);
        boids[flock_start() + number] = vec4(boid.xy, drawn_heading() * select(speed, middle_speed(), speed == 0.0));
    }
}

var<workgroup> running: array<u32, THREADS>;
var<workgroup> row_start: u32;

// A workgroup turns one row's counts into starts. Rows take their places in any order, which no sum depends on.
fn place_cells(row: u32, thread: u32) {
    let columns = select(0u, hash_size().x, row < hash_size().y);
    let share = (columns + THREADS - 1u) / THREADS;
    let first = cell_index(vec2(min(thread * share, columns), row));
    let stop = cell_index(vec2(min((thread + 1u) * share, columns), row));
    var mine = 0u;
    for (var cell = first; cell < stop; cell++) {
        mine += atomicLoad(&cell_counts[cell]);
    }
    var so_far = mine;
    for (var gap = 1u; gap < THREADS; gap *= 2u) {
        running[thread] = so_far;
        workgroupBarrier();
        if thread >= gap {
            so_far += running[thread - gap];
        }
        workgroupBarrier();
    }
    if thread == THREADS - 1u && columns > 0u {
        row_start = atomicAdd(&placed[run_slot], so_far);
        cell_starts[stop] = row_start + so_far;
    }
    workgroupBarrier();
    var start = row_start + so_far - mine;
    for (var cell = first; cell < stop; cell++) {
        cell_starts[cell] = start;
        start += atomicExchange(&cell_counts[cell], 0u);
    }
}

fn scatter(group: u32, thread: u32) {
    let number = group * THREADS + thread;
    if number < flock_size() {
        let cell = cell_index(hash_cell(boids[flock_start() + number].xy));
        unsorted_numbers[flock_start() + cell_starts[cell] + arrivals[flock_start() + number]] = number;
    }
    if number == 0u {
        atomicStore(&placed[run_slot], 0u);
    }
}

// `call.argument` is the first workgroup of this piece of the pass, here and in `steer`.
fn sort_cells(group: u32, thread: u32) {
    let place = (call.argument + group) * THREADS + thread;
    if place < flock_size() {
        let number = unsorted_numbers[flock_start() + place];
        let boid = boids[flock_start() + number];
        let cell = cell_index(hash_cell(boid.xy));
        var rank = flock_start() + cell_starts[cell];
        let stop = flock_start() + cell_starts[cell + 1u];
        for (var other = rank; other < stop; other++) {
            rank += u32(unsorted_numbers[other] < number);
        }
        sorted[rank] = boid;
        sorted_numbers[rank] = number;
    }
}

struct Sums {
    // The squares of the two ranges.
    visible: f32,
    too_near: f32,
    away: vec2<f32>,
    velocity: vec2<f32>,
    offset: vec2<f32>,
    count: f32,
}
var<private> sums: Sums;

fn add_neighbour(position: vec2<f32>, other: vec4<f32>, wraps: bool) {
    var offset = other.xy - position;
    if wraps {
        offset -= select(vec2(0.0), world(), offset >= world() * 0.5);
        offset += select(vec2(0.0), world(), offset < world() * -0.5);
    }
    // The minimum keeps the compiler from fusing product and sum, which would move boids across the ranges' edges.
    let squares = min(offset * offset, vec2(2.0 * sums.visible));
    let squared = squares.x + squares.y;
    if squared < sums.too_near && squared <= sums.visible {
        sums.away -= offset;
    }
    if squared < sums.visible {
        sums.velocity += other.zw;
        sums.offset += offset;
        sums.count += 1.0;
    }
}

// Adds the boids in the cells from `first` up to `stop`. It counts the boid itself, if it is among them.
fn add_neighbours(position: vec2<f32>, first: u32, stop: u32, wraps: bool) {
    var index = flock_start() + cell_starts[first];
    let end = flock_start() + cell_starts[stop];
    // Loading several at once hides the wait for memory.
    for (; index + 4u <= end; index += 4u) {
        let others = array(sorted[index], sorted[index + 1u], sorted[index + 2u], sorted[index + 3u]);
        add_neighbour(position, others[0], wraps);
        add_neighbour(position, others[1], wraps);
        add_neighbour(position, others[2], wraps);
        add_neighbour(position, others[3], wraps);
    }
    for (; index < end; index++) {
        add_neighbour(position, sorted[index], wraps);
    }
}

fn gather_neighbours(position: vec2<f32>) {
    let size = hash_size();
    let cell = hash_cell(position);
    let reach = vec2(settings[run_slot].column_reach, settings[run_slot].row_reach);
    let span = min(2u * reach + 1u, size);
    let first = select((cell + size - reach) % size, vec2(0u), span == size);
    let is_inland = all(cell >= reach) && all(cell + reach < size) && all(2u * (reach + 1u) < size);
    let beyond_edge = max(first.x + span.x, size.x) - size.x;
    for (var down = 0u; down < span.y; down++) {
        let row = cell_index(vec2(0u, (first.y + down) % size.y));
        let stop = row + first.x + span.x - beyond_edge;
        if is_inland {
            add_neighbours(position, row + first.x, stop, false);
        } else {
            add_neighbours(position, row + first.x, stop, true);
            add_neighbours(position, row, row + beyond_edge, true);
        }
    }
}

fn steer(group: u32, thread: u32) {
    let place = (call.argument + group) * THREADS + thread;
    if place >= flock_size() {
        return;
    }
    let boid = sorted[flock_start() + place];
    let rules = settings[run_slot];
    sums.visible = rules.visual_range * rules.visual_range;
    sums.too_near = rules.protected_range * rules.protected_range;
    gather_neighbours(boid.xy);

    var velocity = boid.zw + sums.away * rules.separation;
    if sums.count > 1.0 {
        let share = 1.0 / (sums.count - 1.0);
        let alignment = ((sums.velocity - boid.zw) * share - boid.zw) * rules.alignment;
        velocity += alignment + sums.offset * share * rules.cohesion;
    }
    let speed = length(velocity);
    if speed == 0.0 {
        velocity = vec2(rules.min_speed, 0.0);
    } else if speed > rules.max_speed {
        velocity = velocity / speed * rules.max_speed;
    } else if speed < rules.min_speed {
        velocity = velocity / speed * rules.min_speed;
    }

    var position = boid.xy + velocity;
    position -= floor(position / world()) * world();
    position += select(vec2(0.0), world(), position < vec2(0.0));
    position -= select(vec2(0.0), world(), position >= world());
    store_boid(sorted_numbers[flock_start() + place], vec4(position, velocity));
}

var<workgroup> speeds: array<f32, THREADS>;
var<workgroup> velocities: array<vec2<i64>, THREADS>;

// A workgroup sums one block of boids into five words. Speeds are added one by one in float32, as the CPU model does:
// that rounding shows in the fifth digit. Velocities are added as integers, in units of 2^-24.
fn sum_block(group: u32, thread: u32) {
    var speed = 0.0;
    var velocity = vec2(0li);
    let stop = min((group + 1u) * BLOCK, flock_size());
    for (var first = group * BLOCK; first < stop; first += THREADS) {
        var mine = vec2(0.0);
        if first + thread < stop {
            mine = boids[flock_start() + first + thread].zw;
        }
        speeds[thread] = length(mine);
        velocity += vec2<i64>(vec2<i32>(round(mine * 0x1p24f)));
        workgroupBarrier();
        if thread == 0u {
            for (var index = 0u; index < THREADS; index++) {
                speed += speeds[index];
            }
        }
        workgroupBarrier();
    }
    velocities[thread] = velocity;
    workgroupBarrier();
    if thread == 0u {
        for (var index = 1u; index < THREADS; index++) {
            velocity += velocities[index];
        }
        add_to_sample(5u * group, bitcast<u32>(speed));
        add_to_sample(5u * group + 1u, u32(velocity.x));
        add_to_sample(5u * group + 2u, u32(velocity.x >> 32u));
        add_to_sample(5u * group + 3u, u32(velocity.y));
        add_to_sample(5u * group + 4u, u32(velocity.y >> 32u));
    }
}
