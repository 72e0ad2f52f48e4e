// The twin of reduce.rs.
#pragma once

#include "fuzzy_linear.cuh"
#include "fuzzy_picks.cuh"
#include "fuzzy_weighted.cuh"

namespace fuzzy {

// Returns false if the output has no shape at all.
template <bool IS_LINEAR>
FUZZY_STEP bool walk_runs(const Program& p, Scratch scratch, const Output& output, bool backward, Sums total,
                          LastRun& last) {
    bool found = false;
    float start = 0.0f;
    constexpr int UNROLL = IS_FIXED && IS_LINEAR ? 1024 : 1;
#pragma unroll UNROLL
    for (u32 step = 0; step < output.run_count; step++) {
        u32 index = output.nth(step, backward);
        float samples = output.run(index).samples;
        Sums gain = gain_of(p, scratch, index);
        Sums raised = total + (backward ? gain.mirrored(samples - 1.0f) : gain).shifted(start);
        if (!found) last = {index, start, total, raised};
        found |= raised.is_before(start + samples);
        if (found && UNROLL == 1) break;
        total = raised;
        start += samples;
    }
    last.before = last.before.shifted(-last.start);
    return found;
}

template <bool IS_LINEAR>
FUZZY_STEP Ends reduce_samples(const Program& p, Scratch scratch, const Output& output) {
    Sums lower = IS_LINEAR ? sum_pieces(p, scratch, output) : sum_samples(p, scratch, output);
    Scale scale = output.scale();
    constexpr int UNROLL = IS_FIXED && IS_LINEAR ? 1024 : 1;
    if (output.method != Method::EXACT) {
        Sums upper = lower;
        float start = 0.0f;
#pragma unroll UNROLL
        for (u32 index = 0; index < output.run_count; index++) {
            upper = upper + gain_of(p, scratch, index).shifted(start);
            start += output.run(index).samples;
        }
        float value = blend(output, lower, upper, scale.first, scale.step);
        return {upper.mass > 0.0f, value, value};
    }
    Ends ends = {true};
#pragma unroll UNROLL
    for (int side = 0; side < 2; side++) {
        LastRun last = {};
        if (!walk_runs<IS_LINEAR>(p, scratch, output, side, lower, last)) return {false};
        float centroid = last.start + (IS_LINEAR ? walk_pieces(p, scratch, output, side, last)
                                                 : walk_samples(p, scratch, output, side, last));
        if (side == 0) ends.left = centroid * scale.step + scale.first;
        if (side == 1) ends.right = centroid * -scale.step + scale.last;
        lower = lower.mirrored(output.samples - 1.0f);
    }
    return ends;
}

// Writes an output's value, left end and right end.
FUZZY_STEP void write_estimate(const Output& output, Ends ends, float* estimate) {
    Scale scale = output.scale();
    float left = ends.found ? clamp(ends.left, scale.least, scale.most) : scale.fallback;
    float right = ends.found ? clamp(ends.right, scale.least, scale.most) : scale.fallback;
    estimate[0] = (left + right) * 0.5f;
    estimate[1] = left;
    estimate[2] = right;
}

// Writes one output's estimate, once the rules have fired.
FUZZY_STEP void reduce(const Program& p, Scratch scratch, u32 index, float* estimate) {
    Output output(p, index);
    Ends ends = output.form == Form::LINEAR     ? reduce_samples<true>(p, scratch, output)
                : output.form == Form::WEIGHTED ? weigh(p, scratch, output)
                : output.method > Method::BMM   ? pick(p, scratch, output)
                                                : reduce_samples<false>(p, scratch, output);
    write_estimate(output, ends, estimate);
}

}  // namespace fuzzy
