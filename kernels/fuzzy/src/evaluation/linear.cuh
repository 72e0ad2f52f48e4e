// The twin of linear.rs.
#pragma once

#include "fuzzy_sums.cuh"

namespace fuzzy {

constexpr float TIE = 4e-6f;

inline float count(float x, float most) { return ceilf(clamp(x, 0.0f, most)); }

inline Sums clipped(float low, float4 line, float samples, float level) {
    float under = count((level - low) * line.z, samples);
    float middle = under * 0.5f - 0.5f, flat = level * (samples - under);
    return {(low + line.y * middle) * under + flat,
            (low + line.y * (under * (2.0f / 3.0f) - 1.0f / 3.0f)) * (middle * under) +
                flat * (middle + samples * 0.5f)};
}

// Adds a piece of a run: whole, or over the first `taken` samples of a walk.
template <bool WHOLE>
FUZZY_STEP void add_piece(const Program& p, Scratch scratch, Sums& total, Run run, u32 layer, float taken,
                          bool backward) {
    float level = scratch[fetch(p.layers + run.first_layer + layer)];
    // It would add zero. Where its numbers are constants, that is quicker than a branch.
    if (level <= 0.0f && !(IS_FIXED && WHOLE)) return;
    const float4* numbers = (const float4*)(p.table + run.numbers) + 2 * layer;
    float4 line = fetch(numbers), place = fetch(numbers + 1);
    float sign = place.x, before = backward ? place.w : place.z;
    bool falls = (place.y != 0.0f) != backward;
    float samples = WHOLE ? line.w : clamp(taken - before, 0.0f, line.w);
    float low = falls && !WHOLE ? line.x + line.y * (line.w - samples) : line.x;
    Sums sums = clipped(low, line, samples, level * sign);
    total = total + (falls ? sums.mirrored(samples - 1.0f) : sums).shifted(before);
}

FUZZY_STEP Sums sum_pieces(const Program& p, Scratch scratch, const Output& output) {
    FUZZY_LOOP
    for (u32 index = 0; index < output.blend_count; index++) {
        const u32* blend = output.blends + 3 * index;
        float a = scratch[fetch(blend)], b = scratch[fetch(blend + 1)];
        scratch[p.grade_slots + index] = fetch(blend + 2) ? fminf(a, b) : fmaxf(a, b);
    }
    Sums lower = {0.0f, 0.0f};
    float start = 0.0f;
    FUZZY_LOOP
    for (u32 index = 0; index < output.run_count; index++) {
        Run run = output.run(index);
        Sums gain = {};
        FUZZY_LOOP
        for (u32 layer = 0; layer < run.lowers; layer++)
            add_piece<true>(p, scratch, gain, run, layer, 0.0f, false);
        lower = lower + gain.shifted(start);
        FUZZY_LOOP
        for (u32 layer = run.lowers; layer < run.layers; layer++)
            add_piece<true>(p, scratch, gain, run, layer, 0.0f, false);
        set_gain(p, scratch, index, gain);
        start += run.samples;
    }
    return lower.scaled(-1.0f);
}

// A warp comes together here, and refines its different runs side by side.
FUZZY_STEP float walk_pieces(const Program& p, Scratch scratch, const Output& output, bool backward,
                             LastRun last) {
    Run run = output.run(last.index);
    Sums sums = last.before;
    float least = last.after.centroid() - last.start;
    for (float taken = run.samples;;) {
        if (sums.mass > 0.0f && sums.is_before(least)) least = sums.centroid();
        float helping = count(least - output.samples * TIE, taken);
        if (helping >= taken) return least;
        taken = helping;
        sums = last.before;
#pragma unroll 1
        for (u32 layer = 0; layer < run.layers; layer++)
            add_piece<false>(p, scratch, sums, run, layer, taken, backward);
    }
}

}  // namespace fuzzy
