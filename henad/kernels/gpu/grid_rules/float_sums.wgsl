// In a sample, two words for each sum of floats follow those of cell_grid.wgsl.

fn enter_cell(number: u32) {
    grid_cell_number = number;
    cell_y = number / grid_run.sides.x;
    cell_x = number - cell_y * grid_run.sides.x;
}

var<workgroup> terms: array<array<f64, GRID_THREADS>, FLOAT_SUMS>;

// A sum of floats keeps the cells' order, so it has one thread. The others work out its terms. Each dispatch goes on
// from the cell `call.argument`.
fn add_floats(group: u32, thread: u32) {
    grid_enter_run();
    let word = sample_offset + 1u + 2u * (GRID_SUMS + thread);
    var total = 0.0lf;
    if thread < FLOAT_SUMS {
        total = bitcast<f64>(joined(vec2(atomicLoad(&samples[word]), atomicLoad(&samples[word + 1u]))));
    }
    let stop = min(call.argument + ADDED_CELLS, grid_run.sides.x * grid_run.sides.y);
    for (var start = call.argument; start < stop; start += GRID_THREADS) {
        if start + thread < stop {
            enter_cell(start + thread);
            set_float_terms(thread, call.tick);
        }
        workgroupBarrier();
        if thread < FLOAT_SUMS {
            let cells = min(GRID_THREADS, stop - start);
            var cell = 0u;
            for (; cell + 4u <= cells; cell += 4u) {
                total = fadd_f64(fadd_f64(total, terms[thread][cell]), terms[thread][cell + 1u]);
                total = fadd_f64(fadd_f64(total, terms[thread][cell + 2u]), terms[thread][cell + 3u]);
            }
            for (; cell < cells; cell++) {
                total = fadd_f64(total, terms[thread][cell]);
            }
        }
        workgroupBarrier();
    }
    if thread < FLOAT_SUMS {
        atomicStore(&samples[word], u32(bitcast<u64>(total)));
        atomicStore(&samples[word + 1u], high(bitcast<u64>(total)));
    }
}
