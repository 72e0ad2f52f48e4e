// The twin of grades.rs.
#pragma once

#include "fuzzy_math.cuh"
#include "fuzzy_norms.cuh"

namespace fuzzy {

// `corners` are a, b, c and d, and `rest` the rise, the fall, the height and the peak.
inline float2 sides(float4 corners, float4 rest, float x) {
    return {x < corners.y ? (x - corners.x) * rest.x : 1.0f, corners.z < x ? (corners.w - x) * rest.y : 1.0f};
}

inline float between(float4 corners, const float* table, float x) {
    const float* point = table + __float_as_uint(corners.x);
    float grade = corners.z;
    for (u32 left = __float_as_uint(corners.y); left > 0; left--, point += 4) {
        float at = __ldg(point);
        if (at < x) grade = (x - at) * __ldg(point + 3) + __ldg(point + 2);
        if (at == x) grade = __ldg(point + 1);
    }
    return grade;
}

inline __noinline__ float curve(Shape kind, float4 corners, float4 rest, const float* table, float x) {
    float first = (x - corners.y) * rest.x, second = (x - corners.z) * rest.y;
    float left = fminf(first, 0.0f), right = fmaxf(second, 0.0f);
    switch (kind) {
        case Shape::FLANK_PRODUCT: return exp2_neg(left * left + right * right);
        case Shape::SPIKE: return exp2_neg(fabsf(first));
        case Shape::SPLINE: {
            float2 both = sides(corners, rest, x);
            return extremely(fmaxf(both.x, 0.0f)) * extremely(fmaxf(both.y, 0.0f));
        }
        case Shape::BELL: return logistic(logarithm(fabsf(first)) * rest.y).y;
        case Shape::SIGMOID: return logistic(first).x;
        case Shape::SIGMOID_PRODUCT: return logistic(first).x * logistic(second).x;
        case Shape::SIGMOID_DIFFERENCE: {
            float2 a = logistic(first), b = logistic(second);
            return fabsf(a.x * b.y - b.x * a.y);
        }
        case Shape::CONCAVE: return 1.0f / (1.0f - left);
        case Shape::COSINE: {
            float sine = quarter_sine(fmaxf(1.0f - fabsf(first), 0.0f));
            return sine * sine;
        }
        case Shape::POINTS: return between(corners, table, x);
        default: return 0.0f;
    }
}

inline float grade(Shape kind, float4 corners, float4 rest, const float* table, float x) {
    float unit;
    if (kind == Shape::TRAPEZOID) {
        float2 both = sides(corners, rest, x);
        unit = fminf(both.x, both.y);
    } else if (kind == Shape::FLANKS || !IS_GENERAL) {
        float z = fmaxf(fmaxf((corners.y - x) * rest.x, (x - corners.z) * rest.y), 0.0f);
        unit = exp2_neg(z * z);
    } else {
        unit = curve(kind, corners, rest, table, x);
    }
    return flushed(unit * rest.z);
}

// An input within its limits, or 0 for NaN.
inline float input(const Program& p, float given, u32 index) {
    float2 limits = __ldg(p.limits + index);
    return isnan(given) ? 0.0f : clamp(given, limits.x, limits.y);
}

// Sets the two grades of a term of the input that is `given`, and `x` within its limits.
inline void grade_term(const Program& p, Scratch scratch, u32 term, float given, float x) {
    u32 kinds = __ldg(p.kinds + term);
    auto bound = [&](Shape kind, const float4* shape) {
        return grade(kind, __ldg(shape), __ldg(shape + 1), p.table, x);
    };
    float upper = isnan(given) ? 0.0f : bound(Shape(kinds & 0xffff), p.shapes + 4 * term);
    Shape kind = Shape(kinds >> 16);
    scratch[2 * term] = upper;
    scratch[2 * term + 1] = kind == Shape::SAME ? upper : fminf(bound(kind, p.shapes + 4 * term + 2), upper);
}

// Likewise for an input that has a spread, whose `ends` are within its limits.
inline void grade_interval(const Program& p, Scratch scratch, u32 term, float given, float2 ends) {
    u32 kinds = __ldg(p.kinds + term);
    const float4* shapes = p.shapes + 4 * term;
    float4 rest = __ldg(shapes + 1);
    float top = clamp(rest.w, ends.x, ends.y);
    float upper = isnan(given) ? 0.0f : grade(Shape(kinds & 0xffff), __ldg(shapes), rest, p.table, top);
    float lower = upper;
    if (Shape(kinds >> 16) != Shape::SAME && upper > 0.0f) {
#pragma unroll 1
        for (u32 at = 0; at < 4; at++) {
            const float4* shape = shapes + (at & 2);
            Shape kind = Shape(at & 2 ? kinds >> 16 : kinds & 0xffff);
            lower =
                fminf(grade(kind, __ldg(shape), __ldg(shape + 1), p.table, at & 1 ? ends.y : ends.x), lower);
        }
    }
    scratch[2 * term] = upper;
    scratch[2 * term + 1] = lower;
}

// Grades the terms of the input with this `index`, from its `own`th and `stride` apart. Its first term has
// the number `first`. Returns how many it has.
inline u32 grade_input(const Program& p, Scratch scratch, const float* row, u32 index, u32 first, u32 own,
                       u32 stride) {
    u32 word = __ldg(p.inputs + index), terms = word & 0xffff;
    float given = row[index], x = input(p, given, index);
    if (word == terms) {
#pragma unroll 1
        for (; own < terms; own += stride) grade_term(p, scratch, first + own, given, x);
        return terms;
    }
    u32 spread = (word >> 16) - 1;
    float half = fmaxf(input(p, row[spread], spread), 0.0f);
    float2 ends = {input(p, x - half, index), input(p, x + half, index)};
#pragma unroll 1
    for (; own < terms; own += stride) grade_interval(p, scratch, first + own, given, ends);
    return terms;
}

}  // namespace fuzzy
