// Low-latency inference for a few rows. Block (x, y, z) works on output y of row z.
//
// A block's threads share the terms and the plain rules. A tabulated centroid is also shared among the blocks
// along x: a warp takes one bound of one run, with a thread for each sample. The last block to finish then
// walks the runs. Any other output is left to one thread.

#include "together.cuh"

constexpr u32 BLOCK = WARPS * warp::LANES;
// The cache fetches 32 bytes at a time, and is sure to hold 32 KiB.
constexpr u32 SECTOR_WORDS = 8, PREFETCHED_WORDS = 8192;

inline u32 thread() { return Team<BLOCK>::member(); }

// Prefetches the start of the program at once, to avoid a chain of cache misses. It ends in a barrier, whose
// vote only keeps the loads from being optimised out.
void prefetch(const Program& p, u32 word_count) {
    u32 mixed = 0, end = min(word_count, PREFETCHED_WORDS);
    for (u32 word = thread() * SECTOR_WORDS; word < end; word += BLOCK * SECTOR_WORDS) {
        mixed ^= __ldg((const u32*)p.runs + word);
    }
    __syncthreads_or(mixed);
}

// Whether the other blocks along x have all got here, in which case what they wrote can be read.
bool is_last_block(u32* arrived) {
    bool is_last = false;
    __syncthreads();
    if (thread() == 0) {
        __threadfence();
        is_last = atomicInc(arrived, gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    return __syncthreads_or(is_last);
}

// `sums` and `grades` have room for both bounds of each run, and `arrived` is 0 before and after.
void reduce_together(const Program& p, Scratch scratch, const Output& output, Sums* sums, float* grades,
                     u32* arrived, float* estimate) {
    __shared__ float centroids[2];
    for (u32 task = blockIdx.x * WARPS + threadIdx.y; task < 2 * output.run_count;
         task += gridDim.x * WARPS) {
        float grade[1];
        if (has_floor(output)) {
            outline_together<true>(p, scratch, 0, output, output.run(task / 2), task % 2, grade);
        } else {
            outline_together<false>(p, scratch, 0, output, output.run(task / 2), task % 2, grade);
        }
        grades[task * RUN_SAMPLES + lane()] = grade[0];
        Sums sum = running({}, Sums::at(lane(), grade[0]));
        if (lane() == warp::LANES - 1) sums[task] = sum;
    }
    if (!is_last_block(arrived)) return;

    RunSums runs(p, scratch, output);
    for (u32 run = thread(); run < output.run_count; run += BLOCK) {
        float4 both = __ldcg((const float4*)sums + run);
        runs.set(run, {both.x, both.y}, {both.z, both.w});
    }
    __syncthreads();
    if (output.method != Method::EXACT) {
        if (thread() == 0) write_estimate(output.scale(), runs.blended(), estimate);
        return;
    }
    if (u32 side = threadIdx.y; side < 2) {
        float centroid = runs.walk(side, [&](u32 run) {
            const float* upper = grades + 2 * RUN_SAMPLES * run + lane();
            return __ldcg(upper) - __ldcg(upper + RUN_SAMPLES);
        });
        if (lane() == 0) centroids[side] = centroid;
    }
    __syncthreads();
    if (thread() == 0) write_estimate(output.scale(), runs.ends(centroids), estimate);
}

// A few input values passed as a kernel argument, which is faster than reading mapped host memory.
struct InlineRows {
    float values[INLINE_VALUES];
};

// The rows are `given` if `rows` is null.
//
// For each row, `sums` and `grades` have two bounds of each of the program's runs, and `arrived` a count for
// each output. Shared memory holds the row, the scratch, and as much again as the gains take.
extern "C" __global__ void __launch_bounds__(BLOCK)
    infer_spread(Program p, InlineRows given, const float* rows, float* estimates, u32* fired, Sums* sums,
                 float* grades, u32* arrived, u32 word_count) {
    extern __shared__ float shared[];
    Output output(p, blockIdx.y);
    for (u32 index = thread(), at = blockIdx.z * p.input_count; index < p.input_count; index += BLOCK) {
        shared[index] = rows ? rows[at + index] : given.values[at + index];
    }
    prefetch(p, word_count);
    bool is_shared = output.form == Form::TABULATED && output.method <= Method::BMM;
    if (!is_shared && blockIdx.x > 0) return;
    // A warp's first loads do not depend on the row, so are prefetched while the rules fire.
    if (u32 task = blockIdx.x * WARPS + threadIdx.y; is_shared && task < 2 * output.run_count) {
        Layers layers(p, output.run(task / 2), task % 2);
        warp::prefetch(layers.slots, layers.count * sizeof(u32));
        warp::prefetch(layers.extremes, layers.count * sizeof(float2));
    }

    Scratch scratch = {shared + p.input_count};
    u32 count = fire_together<BLOCK>(p, scratch, shared), answer = blockIdx.z * p.output_count + blockIdx.y;
    if (blockIdx.x + blockIdx.y + thread() == 0) fired[blockIdx.z] = count;
    if (is_shared) {
        u32 run_count = (const uint4*)p.outputs - p.runs;
        u32 first = 2 * (blockIdx.z * run_count + (output.runs - p.runs));
        reduce_together(p, scratch, output, sums + first, grades + first * RUN_SAMPLES, arrived + answer,
                        estimates + 3 * answer);
    } else if (thread() == 0) {
        reduce(p, scratch, blockIdx.y, estimates + 3 * answer);
    }
}
