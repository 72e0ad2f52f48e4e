// The twin of weighted.rs.
#pragma once

#include "fuzzy_sums.cuh"

namespace fuzzy {

inline float min_average(Scratch scratch, const u32* slots, u32 count, u32 side, float sign) {
    for (float least = MAX_FLOAT, split = MAX_FLOAT;;) {
        Sums sums = {};
        float size = 0.0f;
#pragma unroll 1
        for (u32 index = 0; index < count; index++) {
            u32 level = __ldg(slots + 2 * index);
            float value = scratch[__ldg(slots + 2 * index + 1) + side] * sign;
            float upper = scratch[level], lower = scratch[level + 1];
            Sums own = Sums::at(value, value < split ? upper : lower);
            sums = sums + own;
            size += fabsf(own.moment);
        }
        if (sums.centroid() < least) least = sums.centroid();
        float next = least - size / sums.mass * NEAR;
        if (!(next < split)) return least;
        split = next;
    }
}

inline Ends weigh(const Program& p, Scratch scratch, const Output& output) {
    Run run = output.run(0);
    const u32* slots = p.layers + run.first_layer;
    u32 count = run.layers / 2;
    Sums upper = {}, lower = {};
#pragma unroll 1
    for (u32 index = 0; index < count; index++) {
        u32 level = __ldg(slots + 2 * index), value = __ldg(slots + 2 * index + 1);
        float middle = (scratch[value] + scratch[value + 1]) * 0.5f;
        upper = upper + Sums::at(middle, scratch[level]);
        lower = lower + Sums::at(middle, scratch[level + 1]);
    }
    if (output.method == Method::EXACT) {
        return {upper.mass > 0.0f, min_average(scratch, slots, count, 0, 1.0f),
                -min_average(scratch, slots, count, 1, -1.0f)};
    }
    float value = output.method == Method::WEIGHTED_SUM ? (lower.moment + upper.moment) * 0.5f
                                                        : blend(output, lower, upper, 0.0f, 1.0f);
    return {upper.mass > 0.0f, value, value};
}

}  // namespace fuzzy
