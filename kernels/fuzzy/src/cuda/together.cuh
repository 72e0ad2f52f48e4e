// The parts of inference that a warp, or a block, does together for one row. A row's scratch is contiguous,
// and a block is one warp wide. Sums are added in the order of a single thread's, so the bits are the same.
#pragma once

#define FUZZY_STRIDE 1
#include "infer.cuh"
#include "warp.cuh"

using namespace fuzzy;
using warp::lane;

// A warp, or else a whole block of SIZE threads.
template <u32 SIZE>
struct Team {
    static u32 member() { return SIZE == warp::LANES ? lane() : threadIdx.y * warp::LANES + lane(); }
    static void sync() { SIZE == warp::LANES ? warp::sync() : __syncthreads(); }
    static u32 count(bool holds) {
        return SIZE == warp::LANES ? __popc(warp::ballot(holds)) : __syncthreads_count(holds);
    }
};

// Sets every level. Returns how many rules fired, to the first member.
template <u32 SIZE>
u32 fire_together(const Program& p, Scratch scratch, const float* row) {
    u32 member = Team<SIZE>::member();
    for (u32 index = 0, first = 0; index < p.input_count; index++) {
        // Each input starts on another warp.
        first += grade_input(p, scratch, row, index, first, (member + index * warp::LANES) % SIZE, SIZE);
    }
    for (u32 slot = 2 * p.term_count + member; slot < p.grade_slots; slot += SIZE) scratch[slot] = 0.0f;
    Team<SIZE>::sync();

    u32 fired = IS_GENERAL && member == 0 ? take_steps(p, scratch, row) : 0;
    for (u32 first = 0; first < p.rule_count; first += SIZE) {
        u32 rule = first + member;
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
        fired += Team<SIZE>::count(pair.x > 0.0f);
    }
    Team<SIZE>::sync();
    return fired;
}

// An inclusive prefix sum of `own` over the lanes in order, starting from `total`.
inline Sums running(Sums total, Sums own) {
    Sums mine;
#pragma unroll
    for (u32 other = 0; other < warp::LANES; other++) {
        total = total + warp::from(own, other);
        if (other == lane()) mine = total;
    }
    return mine;
}

inline float greatest_grade(float grade) {
#if __CUDA_ARCH__ >= 800
    return __int_as_float(__reduce_max_sync(warp::ALL, __float_as_int(grade)));
#else
    return warp::greatest(grade);
#endif
}

// The grade of one bound at this lane's sample of a run, for COUNT rows whose scratch is `pitch` apart.
//
// Each lane first tests a layer of its own, to raise the floor and find the layers above it, and then the
// warp goes through those together. A row is done once no later layer can rise above its floor.
template <bool HAS_FLOOR, u32 COUNT>
void outline_together(const Program& p, Scratch scratch, u32 pitch, const Output& output, Run run, u32 bound,
                      float (&grades)[COUNT]) {
    Layers layers(p, run, bound);
    float floors[COUNT], ceiling = MAX_FLOAT;
#pragma unroll
    for (u32 row = 0; row < COUNT; row++) floors[row] = grades[row] = 0.0f;
#pragma unroll 1
    for (u32 first = 0; first < layers.count; first += warp::LANES) {
        bool is_layer = first + lane() < layers.count;
        u32 slot = is_layer ? __ldg(layers.slots + first + lane()) : 0;
        float2 extremes = is_layer ? __ldg(layers.extremes + first + lane()) : float2{};
        const float* samples = layers.rows + first * RUN_SAMPLES + lane();
        float lowest = MAX_FLOAT;
#pragma unroll
        for (u32 row = 0; row < COUNT; row++) {
            if (ceiling <= floors[row]) continue;
            float own = scratch[row * pitch + slot];
            if (HAS_FLOOR) floors[row] = fmaxf(floors[row], greatest_grade(fminf(own, extremes.x)));
            lowest = fminf(lowest, floors[row]);
            for (u32 showing = warp::ballot(fminf(own, extremes.y) > floors[row]); showing;) {
                u32 layer = warp::pop(showing);
                float there = __ldg(samples + layer * RUN_SAMPLES), level = warp::from(own, layer);
                grades[row] =
                    HAS_FLOOR ? fmaxf(grades[row], fminf(level, there))
                              : aggregated(output.implication, output.aggregation, grades[row], level, there);
            }
        }
        if (HAS_FLOOR) ceiling = warp::from(extremes.y, warp::LANES - 1);
        if (ceiling <= lowest) break;
    }
#pragma unroll
    for (u32 row = 0; row < COUNT; row++)
        grades[row] = lane() < run.samples ? fmaxf(grades[row], floors[row]) : 0.0f;
}

// A tabulated output's runs are whole but for the last.
inline float samples_of(const Output& output, u32 run) {
    return fminf(RUN_SAMPLES, output.samples - run * RUN_SAMPLES);
}

// The sums of each run of a tabulated output. They take the gains' slots of scratch, and as many after those.
struct RunSums {
    const Output& output;
    Sums *gains, *lowers;

    RunSums(const Program& p, Scratch scratch, const Output& output)
        : output(output), gains((Sums*)&scratch[p.gain_slots]), lowers(gains + output.run_count) {}

    void set(u32 run, Sums upper, Sums lower) const {
        Sums gain = upper + lower.scaled(-1.0f);
        lowers[run] = lower.shifted(run * RUN_SAMPLES);
        gains[run] = output.method == Method::EXACT ? gain : gain.shifted(run * RUN_SAMPLES);
    }

    Sums sum(Sums total, const Sums* runs) const {
#pragma unroll 16
        for (u32 run = 0; run < output.run_count; run++) total = total + runs[run];
        return total;
    }

    // The answer of a reducer that needs no walk.
    Ends blended() const {
        Sums lower = sum({}, lowers), upper = sum(lower, gains);
        float value = blend(output, lower, upper, output.scale().first, output.scale().step);
        return {upper.mass > 0.0f, value, value};
    }

    // The answer from each side's `walk`.
    Ends ends(const float (&centroids)[2]) const {
        Scale scale = output.scale();
        return {!isnan(centroids[0] + centroids[1]), centroids[0] * scale.step + scale.first,
                centroids[1] * -scale.step + scale.last};
    }

    // The minimum centroid from one side, or NaN if the output set is empty. `gain_of` gives a run's upper
    // bound less its lower, at this lane's sample.
    template <class Gain>
    float walk(bool backward, Gain gain_of) const {
        Sums total = sum({}, lowers);
        if (backward) total = total.mirrored(output.samples - 1.0f);
        for (u32 first = 0; first < output.run_count; first += warp::LANES) {
            bool is_run = first + lane() < output.run_count;
            u32 index = is_run ? output.nth(first + lane(), backward) : 0;
            float samples = samples_of(output, index);
            float start = backward ? output.samples - index * RUN_SAMPLES - samples : index * RUN_SAMPLES;
            Sums gain = (backward ? gains[index].mirrored(samples - 1.0f) : gains[index]).shifted(start);
            Sums raised = running(total, gain);
            u32 past = warp::ballot(is_run && raised.is_before(start + samples));
            if (!past) {
                total = warp::from(raised, warp::LANES - 1);
                continue;
            }
            u32 last = warp::pop(past);
            if (last > 0) total = warp::from(raised, last - 1);
            start = warp::from(start, last);
            samples = warp::from(samples, last);
            u32 sample = (backward ? (u32)samples - 1 - lane() : lane()) % RUN_SAMPLES;
            float own = warp::from(gain_of(warp::from(index, last)), sample);
            Sums sums = running(total.shifted(-start), Sums::at(lane(), own));
            past = warp::ballot(lane() + 1.0f >= samples || sums.is_before(lane() + 1.0f));
            return start + warp::from(sums, warp::pop(past)).centroid();
        }
        return __int_as_float(0x7fc00000);
    }
};
