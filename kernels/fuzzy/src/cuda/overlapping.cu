// Batches for tabulated centroids under min and max, whose terms overlap so much that a thread for each row
// would spend its time waiting for its levels.
//
// A block takes ROWS rows, and keeps their scratch in shared memory. A warp fires each row. Then each warp
// takes a run at a time for all of the rows, so that they share its reads of the table. Last, a warp walks
// each side of each row.

#include "together.cuh"
// It comes second, since the first sets the layout of scratch.
#include "job.cuh"

constexpr u32 WARPS = 2 * ROWS;

// Sums both bounds of a run. `tile` turns a lane for each sample into a lane for each bound of each row.
void sum_run(const Program& p, Scratch scratch, u32 pitch, const Output& output, u32 index, float* tile) {
    Run run = output.run(index);
#pragma unroll 1
    for (u32 bound = 0; bound < 2; bound++) {
        float grades[ROWS];
        outline_together<true>(p, scratch, pitch, output, run, bound, grades);
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) tile[(bound * ROWS + row) * TILE_PITCH + lane()] = grades[row];
    }
    warp::sync();
    const float* grades = tile + lane() % (2 * ROWS) * TILE_PITCH;
    Sums sums = {};
#pragma unroll
    for (u32 sample = 0; sample < RUN_SAMPLES; sample++) sums = sums + Sums::at(sample, grades[sample]);
    Sums lower = warp::from(sums, lane() % ROWS + ROWS);
    if (lane() < ROWS) RunSums(p, {&scratch[lane() * pitch]}, output).set(index, sums, lower);
    warp::sync();
}

// Shared memory holds each warp's tile, and then each row's scratch, which is `pitch` long.
extern "C" __global__ void __launch_bounds__(WARPS* warp::LANES, 2) infer_overlapping(Program p, Job job) {
    extern __shared__ float shared[];
    __shared__ float centroids[ROWS][2];
    constexpr u32 TILE = 2 * ROWS * TILE_PITCH;
    u32 pitch = (2 * p.slots - p.gain_slots) | 1, own = threadIdx.y % ROWS, side = threadIdx.y / ROWS;
    Scratch all = {shared + WARPS * TILE}, scratch = {&all[own * pitch]};
    // Spare places repeat the last row, and write nothing.
    size_t row = (size_t)blockIdx.x * ROWS + own;
    const float* inputs = job.rows + min(row, job.count - 1) * p.input_count;
    bool writes = side + lane() == 0 && row < job.count, is_blank = job.is_blank(inputs, p.input_count);
    if (side == 0) {
        u32 fired = fire_together<warp::LANES>(p, scratch, inputs);
        if (writes) job.put_fired(row, fired, is_blank);
    }
    for (u32 index = 0; index < p.output_count; index++) {
        Output output(p, index);
        __syncthreads();
        for (u32 run = threadIdx.y; run < output.run_count; run += WARPS) {
            sum_run(p, all, pitch, output, run, shared + threadIdx.y * TILE);
        }
        __syncthreads();
        RunSums sums(p, scratch, output);
        if (output.method == Method::EXACT) {
            float centroid = sums.walk(side, [&](u32 run) {
                float upper[1], lower[1];
                outline_together<true>(p, scratch, 0, output, output.run(run), 0, upper);
                outline_together<true>(p, scratch, 0, output, output.run(run), 1, lower);
                return upper[0] - lower[0];
            });
            if (lane() == 0) centroids[own][side] = centroid;
            __syncthreads();
        }
        if (!writes) continue;
        float estimate[3];
        write_estimate(output.scale(),
                       output.method == Method::EXACT ? sums.ends(centroids[own]) : sums.blended(), estimate);
        job.put(row * p.output_count + index, estimate, is_blank);
    }
}
