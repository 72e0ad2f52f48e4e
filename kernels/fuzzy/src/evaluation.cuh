// Inference on one thread: `fire` the rules for a row, then `reduce` each output.
//
// This and the headers that it includes mirror the Rust files beside them, operation for operation, so both
// give the same bits. Those explain the method. The threads of a warp mostly read the same program words, so
// those loads are broadcasts. Scratch is laid out [slot][thread], for blocks of THREADS threads.
#pragma once

#include "fuzzy_reduce.cuh"
#include "fuzzy_steps.cuh"

namespace fuzzy {

// The upper and lower strength of the plain rule whose conditions are these links.
inline float2 strength(const Program& p, Scratch scratch, u32 start, u32 end) {
    float2 pair = {1.0f, 1.0f};
#pragma unroll 1
    for (u32 link = start; link < end; link++) {
        u32 slot = 2 * __ldg(p.links + link);
        pair = {fminf(pair.x, scratch[slot]), fminf(pair.y, scratch[slot + 1])};
    }
    return pair;
}

// Sets every level, and returns how many rules fired.
inline u32 fire(const Program& p, Scratch scratch, const float* row) {
    u32 first = 0;
#pragma unroll 1
    for (u32 index = 0; index < p.input_count; index++)
        first += grade_input(p, scratch, row, index, first, 0, 1);
    for (u32 slot = 2 * p.term_count; slot < p.grade_slots; slot++) scratch[slot] = 0.0f;
    if (IS_GENERAL && p.step_count > 0) return take_steps(p, scratch, row);

    u32 fired = 0, start = 0;
#pragma unroll 1
    for (u32 rule = 0; rule < p.rule_count; rule++) {
        uint2 ends = __ldg(p.rules + rule);
        float2 pair = strength(p, scratch, start, ends.x);
        fired += pair.x > 0.0f;
        start = ends.y;
        if (pair.x == 0.0f) continue;
#pragma unroll 1
        for (u32 link = ends.x; link < ends.y; link++) {
            u32 slot = 2 * __ldg(p.links + link);
            scratch[slot] = fmaxf(scratch[slot], pair.x);
            scratch[slot + 1] = fmaxf(scratch[slot + 1], pair.y);
        }
    }
    return fired;
}

}  // namespace fuzzy
