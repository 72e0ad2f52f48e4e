// The twin of tabulated.rs. A run's grades stay in registers, so every loop over them is unrolled.
#pragma once

#include "fuzzy_norms.cuh"
#include "fuzzy_sums.cuh"

namespace fuzzy {

// The layers of one bound of a run.
struct Layers {
    const u32* slots;
    const float2* extremes;
    const float* rows;
    u32 count;

    Layers(const Program& p, Run run, u32 bound) {
        u32 first = bound == 0 ? run.lowers : 0;
        slots = p.layers + run.first_layer + first;
        extremes = (const float2*)(p.table + run.numbers) + first;
        rows = p.table + run.numbers + (run.layers + 1) / 2 * 4 + first * RUN_SAMPLES;
        count = (bound == 0 ? run.layers : run.lowers) - first;
    }
};

inline bool has_floor(const Output& output) {
    return output.implication == Norm::MINIMUM && output.aggregation == Norm::MAXIMUM;
}

// A sample's grade with one more layer, under any norms.
inline __noinline__ float aggregated(Norm implication, Norm aggregation, float grade, float level,
                                     float own) {
    return join(aggregation, grade, flushed(join(implication, level, own)));
}

// Past the run's samples, `grades` are left at 0.
inline void outline(const Program& p, Scratch scratch, const Output& output, Run run, u32 bound,
                    float (&grades)[RUN_SAMPLES]) {
    Layers layers(p, run, bound);
    float floor = 0.0f;
    u32 end = has_floor(output) ? 0 : layers.count;
#pragma unroll 1
    for (; end < layers.count; end++) {
        float2 extremes = __ldg(layers.extremes + end);
        if (extremes.y <= floor) break;
        floor = fmaxf(floor, fminf(scratch[__ldg(layers.slots + end)], extremes.x));
    }
#pragma unroll
    for (u32 sample = 0; sample < RUN_SAMPLES; sample++) grades[sample] = sample < run.samples ? floor : 0.0f;
#pragma unroll 1
    for (u32 layer = 0; layer < end; layer++) {
        float level = scratch[__ldg(layers.slots + layer)];
        if (fminf(level, __ldg(layers.extremes + layer).y) <= floor) continue;
        const float4* row = (const float4*)(layers.rows + layer * RUN_SAMPLES);
        auto take = [&](auto joined) {
#pragma unroll
            for (u32 at = 0; at < RUN_SAMPLES; at += 4) {
                float4 own = __ldg(row + at / 4);
                grades[at] = joined(grades[at], own.x);
                grades[at + 1] = joined(grades[at + 1], own.y);
                grades[at + 2] = joined(grades[at + 2], own.z);
                grades[at + 3] = joined(grades[at + 3], own.w);
            }
        };
        if (has_floor(output)) {
            take([&](float grade, float own) { return fmaxf(grade, fminf(level, own)); });
        } else {
            take([&](float grade, float own) {
                return aggregated(output.implication, output.aggregation, grade, level, own);
            });
        }
    }
}

// Sets `grades` to the upper bound plus `sign` times the lower.
inline void outlines(const Program& p, Scratch scratch, const Output& output, Run run, float sign,
                     float (&grades)[RUN_SAMPLES]) {
#pragma unroll 1
    for (u32 bound = 0; bound < 2; bound++) {
        float own[RUN_SAMPLES];
        outline(p, scratch, output, run, bound, own);
#pragma unroll
        for (u32 at = 0; at < RUN_SAMPLES; at++)
            grades[at] = bound == 0 ? own[at] : grades[at] + own[at] * sign;
    }
}

inline Sums sum_samples(const Program& p, Scratch scratch, const Output& output) {
    Sums lower = {};
    float start = 0.0f;
#pragma unroll 1
    for (u32 index = 0; index < output.run_count; index++) {
        Run run = output.run(index);
        Sums gain = {};
#pragma unroll 1
        for (u32 bound = 0; bound <= (run.lowers > 0); bound++) {
            float grades[RUN_SAMPLES];
            outline(p, scratch, output, run, bound, grades);
            Sums sums = {};
#pragma unroll
            for (u32 sample = 0; sample < RUN_SAMPLES; sample++)
                sums = sums + Sums::at(sample, grades[sample]);
            gain = bound == 0 ? sums : gain + sums.scaled(-1.0f);
            if (bound == 1) lower = lower + sums.shifted(start);
        }
        set_gain(p, scratch, index, gain);
        start += run.samples;
    }
    return lower;
}

inline float walk_samples(const Program& p, Scratch scratch, const Output& output, bool backward,
                          LastRun last) {
    Run run = output.run(last.index);
    float gains[RUN_SAMPLES], taken = 0.0f;
    outlines(p, scratch, output, run, -1.0f, gains);
    Sums sums = last.before;
    bool is_walking = true;
#pragma unroll
    for (u32 step = 0; step < RUN_SAMPLES; step++) {
        if (!is_walking || (backward ? RUN_SAMPLES - 1 - step : step) >= run.samples) continue;
        sums = sums + Sums::at(taken, backward ? gains[RUN_SAMPLES - 1 - step] : gains[step]);
        taken += 1.0f;
        is_walking = !sums.is_before(taken);
    }
    return sums.centroid();
}

}  // namespace fuzzy
