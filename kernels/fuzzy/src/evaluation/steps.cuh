// The twin of steps.rs.
#pragma once

#include "fuzzy_grades.cuh"

namespace fuzzy {

inline __noinline__ float inverse(Shape kind, const float* numbers, float grade) {
    grade *= __ldg(numbers + 2);
    float share = fminf(grade, 1.0f), along = grade;
    if (kind == Shape::SPLINE) along = seldom(share);
    if (kind == Shape::CONCAVE) along = 1.0f / grade - 1.0f;
    if (kind == Shape::SIGMOID) along = logarithm(share) - logarithm(1.0f - share);
    return clamp(along * __ldg(numbers + 1) + __ldg(numbers), __ldg(numbers + 3), __ldg(numbers + 4));
}

inline float2 sum(const Program& p, const float* row, const float* numbers, u32 factors) {
    float a = __ldg(numbers), b = __ldg(numbers + 1);
#pragma unroll 1
    for (u32 index = 0; index < factors; index++) {
        float x = input(p, row[index], index);
        a += x * __ldg(numbers + 2 * index + 2);
        b += x * __ldg(numbers + 2 * index + 3);
    }
    return {fminf(a, b), fmaxf(a, b)};
}

inline u32 take_steps(const Program& p, Scratch scratch, const float* row) {
    float2 pair = {};
    bool fires = false;
    u32 fired = 0;
#pragma unroll 1
    for (u32 index = 0; index < p.step_count; index++) {
        uint2 words = __ldg(p.steps + index);
        u32 detail = words.x >> 8, at = words.y;
        float number = __uint_as_float(words.y);
        switch (Step(words.x & 0xff)) {
            case Step::LOAD: pair = {scratch[at], scratch[at + 1]}; break;
            case Step::STORE:
                scratch[at] = pair.x;
                scratch[at + 1] = pair.y;
                break;
            case Step::JOIN:
                pair = {join(Norm(detail), scratch[at], pair.x), join(Norm(detail), scratch[at + 1], pair.y)};
                break;
            case Step::HEDGE: pair = hedged(Hedge(detail), pair); break;
            case Step::SET: pair = {number, number}; break;
            case Step::WEIGH: pair = {pair.x * number, pair.y * number}; break;
            case Step::FIRE:
                fires = !(pair.x < number);
                fired += fires;
                break;
            case Step::FOLD: {
                float upper = fires ? flushed(pair.x) : 0.0f;
                scratch[at] = join(Norm(detail), scratch[at], upper);
                scratch[at + 1] = join(Norm(detail), scratch[at + 1], fminf(flushed(pair.y), upper));
                break;
            }
            case Step::SUM: pair = sum(p, row, p.table + at, detail); break;
            default: pair.x = pair.y = inverse(Shape(detail), p.table + at, (pair.x + pair.y) * 0.5f);
        }
    }
    return fired;
}

}  // namespace fuzzy
