// Low-latency inference for a few rows. Block (x, y, z) works on output y of row z.
//
// A block's threads share the terms and the plain rules. A tabulated centroid is also shared among the blocks
// along x: a warp takes one bound of one run, with a thread for each sample. The last block to finish then
// walks the runs. Any other output is left to one thread. Sums are added in the order of a single thread's,
// so the bits are the same.

#define FUZZY_STRIDE 1
#include "infer.cuh"
#include "warp.cuh"

using namespace fuzzy;
using warp::lane;

constexpr u32 BLOCK = WARPS * warp::LANES;
// The cache fetches 32 bytes at a time, and is sure to hold 32 KiB.
constexpr u32 SECTOR_WORDS = 8, PREFETCHED_WORDS = 8192;

inline u32 thread() { return threadIdx.y * warp::LANES + lane(); }

// Prefetches the start of the program at once, to avoid a chain of cache misses. It ends in a barrier, whose
// vote only keeps the loads from being optimised out.
void prefetch(const Program& p, u32 word_count) {
    u32 mixed = 0, end = min(word_count, PREFETCHED_WORDS);
    for (u32 word = thread() * SECTOR_WORDS; word < end; word += BLOCK * SECTOR_WORDS) {
        mixed ^= __ldg((const u32*)p.runs + word);
    }
    __syncthreads_or(mixed);
}

// Sets every level. Returns how many rules fired, to the first thread.
u32 fire_together(const Program& p, Scratch scratch, float* row) {
    for (u32 index = 0, first = 0; index < p.input_count; index++) {
        u32 terms = __ldg(p.inputs + index);
        // Each input starts on another warp.
        for (u32 term = (thread() + index * warp::LANES) % BLOCK; term < terms; term += BLOCK) {
            grade_term(p, scratch, first + term, row[index], input(p, row[index], index));
        }
        first += terms;
    }
    for (u32 slot = 2 * p.term_count + thread(); slot < p.grade_slots; slot += BLOCK) scratch[slot] = 0.0f;
    __syncthreads();

    u32 fired = IS_GENERAL && thread() == 0 ? take_steps(p, scratch, row) : 0;
    for (u32 first = 0; first < p.rule_count; first += BLOCK) {
        u32 rule = first + thread();
        float2 pair = {};
        if (rule < p.rule_count) {
            uint2 ends = __ldg(p.rules + rule);
            pair = strength(p, scratch, rule > 0 ? __ldg(p.rules + rule - 1).y : 0, ends.x);
            for (u32 link = ends.x; link < ends.y && pair.x > 0.0f; link++) {
                // Grades are not negative, so their bits are in the same order as they are.
                int* level = (int*)&scratch[2 * __ldg(p.links + link)];
                atomicMax(level, __float_as_int(pair.x));
                atomicMax(level + 1, __float_as_int(pair.y));
            }
        }
        fired += __syncthreads_count(pair.x > 0.0f);
    }
    __syncthreads();
    return fired;
}

// An inclusive prefix sum of `own` over the lanes in order, starting from `total`.
Sums running(Sums total, Sums own) {
    Sums mine;
#pragma unroll
    for (u32 other = 0; other < warp::LANES; other++) {
        total = total + warp::from(own, other);
        if (other == lane()) mine = total;
    }
    return mine;
}

Sums last_of(Sums sums) { return warp::from(sums, warp::LANES - 1); }

// The grade of one bound at this lane's sample of a run. Each lane first tests its own layer, to find the
// floor and the layers above it, and then the warp goes through those together.
float outline_together(const Program& p, Scratch scratch, const Output& output, Run run, u32 bound) {
    Layers layers(p, run, bound);
    auto level_of = [&](u32 layer) {
        return layer < layers.count ? scratch[__ldg(layers.slots + layer)] : 0.0f;
    };
    auto extremes_of = [&](u32 layer) {
        return layer < layers.count ? __ldg(layers.extremes + layer) : float2{};
    };
    float floor = 0.0f;
    u32 end = has_floor(output) ? 0 : layers.count;
    while (end < layers.count) {
        float2 near = extremes_of(end + lane()), far = extremes_of(end + warp::LANES + lane());
        float least =
            fmaxf(fminf(level_of(end + lane()), near.x), fminf(level_of(end + warp::LANES + lane()), far.x));
        floor = fmaxf(floor, warp::greatest(least));
        end += 2 * warp::LANES;
        if (warp::any(far.y <= floor)) break;
    }
    auto shows = [&](u32 layer) { return fminf(level_of(layer), extremes_of(layer).y) > floor; };
    float grade = floor;
    for (u32 first = 0; first < end; first += warp::LANES) {
        for (u32 showing = warp::ballot(shows(first + lane())); showing;) {
            u32 layer = first + warp::pop(showing);
            float level = level_of(layer), there = __ldg(layers.rows + layer * RUN_SAMPLES + lane());
            grade = has_floor(output)
                        ? fmaxf(grade, fminf(level, there))
                        : aggregated(output.implication, output.aggregation, grade, level, there);
        }
    }
    return lane() < run.samples ? grade : 0.0f;
}

// A tabulated output's runs are whole but for the last.
float samples_of(const Output& output, u32 run) {
    return fminf(RUN_SAMPLES, output.samples - run * RUN_SAMPLES);
}

// `total` plus the sums of each run, which are counted from the output's start.
Sums sum_together(const Output& output, Sums total, const Sums* runs) {
#pragma unroll 16
    for (u32 run = 0; run < output.run_count; run++) total = total + runs[run];
    return total;
}

// The minimum centroid from one side, or NaN if the output set is empty.
float walk_together(const Output& output, bool backward, Sums total, const Sums* gains, const float* grades) {
    for (u32 first = 0; first < output.run_count; first += warp::LANES) {
        bool is_run = first + lane() < output.run_count;
        u32 index = is_run ? output.nth(first + lane(), backward) : 0;
        float samples = samples_of(output, index);
        float start = backward ? output.samples - index * RUN_SAMPLES - samples : index * RUN_SAMPLES;
        Sums gain = (backward ? gains[index].mirrored(samples - 1.0f) : gains[index]).shifted(start);
        Sums raised = running(total, gain);
        u32 past = warp::ballot(is_run && raised.is_before(start + samples));
        if (!past) {
            total = last_of(raised);
            continue;
        }
        u32 last = warp::pop(past);
        if (last > 0) total = warp::from(raised, last - 1);
        start = warp::from(start, last);
        samples = warp::from(samples, last);
        u32 sample = (backward ? (u32)samples - 1 - lane() : lane()) % RUN_SAMPLES;
        grades += 2 * RUN_SAMPLES * warp::from(index, last) + sample;
        Sums sums =
            running(total.shifted(-start), Sums::at(lane(), __ldcg(grades) - __ldcg(grades + RUN_SAMPLES)));
        past = warp::ballot(lane() + 1.0f >= samples || sums.is_before(lane() + 1.0f));
        return start + warp::from(sums, warp::pop(past)).centroid();
    }
    return __int_as_float(0x7fc00000);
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
        float grade = outline_together(p, scratch, output, output.run(task / 2), task % 2);
        grades[task * RUN_SAMPLES + lane()] = grade;
        Sums sum = running({}, Sums::at(lane(), grade));
        if (lane() == warp::LANES - 1) sums[task] = sum;
    }
    if (!is_last_block(arrived)) return;

    Sums* gains = (Sums*)&scratch[p.gain_slots];
    Sums* lowers = gains + output.run_count;
    for (u32 run = thread(); run < output.run_count; run += BLOCK) {
        float4 both = __ldcg((const float4*)sums + run);
        Sums lower = {both.z, both.w}, gain = Sums{both.x, both.y} + lower.scaled(-1.0f);
        lowers[run] = lower.shifted(run * RUN_SAMPLES);
        gains[run] = output.method == Method::EXACT ? gain : gain.shifted(run * RUN_SAMPLES);
    }
    __syncthreads();
    Scale scale = output.scale();
    if (output.method != Method::EXACT) {
        if (thread() > 0) return;
        Sums lower = sum_together(output, {}, lowers), upper = sum_together(output, lower, gains);
        float value = blend(output, lower, upper, scale.first, scale.step);
        return write_estimate(output, {upper.mass > 0.0f, value, value}, estimate);
    }
    if (u32 side = threadIdx.y; side < 2) {
        Sums lower = sum_together(output, {}, lowers);
        float centroid =
            walk_together(output, side, side ? lower.mirrored(output.samples - 1.0f) : lower, gains, grades);
        if (lane() == 0) centroids[side] = centroid;
    }
    __syncthreads();
    if (thread() > 0) return;
    Ends ends = {!isnan(centroids[0] + centroids[1]), centroids[0] * scale.step + scale.first,
                 centroids[1] * -scale.step + scale.last};
    write_estimate(output, ends, estimate);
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
    u32 count = fire_together(p, scratch, shared), answer = blockIdx.z * p.output_count + blockIdx.y;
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
