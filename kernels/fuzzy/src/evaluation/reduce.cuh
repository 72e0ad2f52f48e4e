// The twin of reduce.rs.
#pragma once

#include "fuzzy_linear.cuh"
#include "fuzzy_picks.cuh"
#include "fuzzy_weighted.cuh"

namespace fuzzy {

// A walk over an output's runs, from one side.
struct Walk {
    bool backward;
    Sums total;
    float start;
    // It stays false if the output set is empty.
    bool found;
    LastRun last;

    void take(u32 index, float samples, Sums gain) {
        Sums raised = total + (backward ? gain.mirrored(samples - 1.0f) : gain).shifted(start);
        if (!found) last = {index, start, total, raised};
        found |= raised.is_before(start + samples);
        total = raised;
        start += samples;
    }
    LastRun last_run() const {
        return {last.index, last.start, last.before.shifted(-last.start), last.after};
    }
    // An end of the interval, from the minimum centroid in the last run.
    float end(Scale scale, float centroid) const {
        return (last.start + centroid) * (backward ? -scale.step : scale.step) +
               (backward ? scale.last : scale.first);
    }
};

template <bool IS_LINEAR>
Ends reduce_samples(const Program& p, Scratch scratch, const Output& output) {
    Sums lower = IS_LINEAR ? sum_pieces(p, scratch, output) : sum_samples(p, scratch, output);
    Scale scale = output.scale();
    if (output.method != Method::EXACT) {
        Sums upper = lower;
        float start = 0.0f;
#pragma unroll 1
        for (u32 index = 0; index < output.run_count; index++) {
            upper = upper + gain_of(p, scratch, index).shifted(start);
            start += output.run(index).samples;
        }
        float value = blend(output, lower, upper, scale.first, scale.step);
        return {upper.mass > 0.0f, value, value};
    }
    Ends ends = {true};
#pragma unroll 1
    for (int side = 0; side < 2; side++) {
        Walk walk = {side == 1, lower};
#pragma unroll 1
        for (u32 step = 0; step < output.run_count && !walk.found; step++) {
            u32 index = output.nth(step, side);
            walk.take(index, output.run(index).samples, gain_of(p, scratch, index));
        }
        if (!walk.found) return {false};
        float centroid = IS_LINEAR ? walk_pieces(p, scratch, output, side, walk.last_run())
                                   : walk_samples(p, scratch, output, side, walk.last_run());
        if (side == 0) ends.left = walk.end(scale, centroid);
        if (side == 1) ends.right = walk.end(scale, centroid);
        lower = lower.mirrored(output.samples - 1.0f);
    }
    return ends;
}

// Writes an output's value, left end and right end.
inline void write_estimate(Scale scale, Ends ends, float* estimate) {
    float left = ends.found ? clamp(ends.left, scale.least, scale.most) : scale.fallback;
    float right = ends.found ? clamp(ends.right, scale.least, scale.most) : scale.fallback;
    estimate[0] = (left + right) * 0.5f;
    estimate[1] = left;
    estimate[2] = right;
}

// Writes one output's estimate, once the rules have fired.
inline void reduce(const Program& p, Scratch scratch, u32 index, float* estimate) {
    Output output(p, index);
    Ends ends = output.form == Form::LINEAR     ? reduce_samples<true>(p, scratch, output)
                : output.form == Form::WEIGHTED ? weigh(p, scratch, output)
                : output.method > Method::BMM   ? pick(p, scratch, output)
                                                : reduce_samples<false>(p, scratch, output);
    write_estimate(output.scale(), ends, estimate);
}

}  // namespace fuzzy
