// The twin of math.rs.
#pragma once

#include "fuzzy_program.cuh"

namespace fuzzy {

inline float clamp(float x, float least, float most) { return fminf(fmaxf(x, least), most); }

inline float flushed(float grade) { return grade < MIN_GRADE ? 0.0f : grade; }

inline float exp2_neg_int(float n) { return __uint_as_float((u32)(127.0f - n) << 23); }

inline float exp2_neg(float x) {
    x = fminf(x, 120.0f);
    float whole = ceilf(fmaxf(x - 0.5f, 0.0f));
    float t = (whole - x) * 0.693147180559945f;
    float sum = (1.0f / 720.0f) * t + 1.0f / 120.0f;
    sum = ((((sum * t + 1.0f / 24.0f) * t + 1.0f / 6.0f) * t + 0.5f) * t + 1.0f) * t + 1.0f;
    return sum * exp2_neg_int(whole);
}

inline float2 logistic(float x) {
    float small = exp2_neg(fabsf(x)), high = 1.0f / (small + 1.0f);
    return x < 0.0f ? float2{small * high, high} : float2{high, small * high};
}

inline float logarithm(float x) {
    float normal = clamp(x, 1e-37f, 1e37f);
    float whole = (float)(__float_as_uint(normal * 1.41421356237310f) >> 23) - 127.0f;
    float rest = normal * exp2_neg_int(whole), s = (rest - 1.0f) / (rest + 1.0f), t = s * s;
    float series = ((((2.0f / 9.0f) * t + 2.0f / 7.0f) * t + 0.4f) * t + 2.0f / 3.0f) * t + 2.0f;
    return x > 0.0f ? whole + series * s * 1.44269504088896f : -1e18f;
}

inline float quarter_sine(float x) {
    float angle = x * 1.57079632679490f, t = angle * angle;
    float sum = (-1.0f / 39916800.0f) * t + 1.0f / 362880.0f;
    sum = (((sum * t - 1.0f / 5040.0f) * t + 1.0f / 120.0f) * t - 1.0f / 6.0f) * t + 1.0f;
    return fminf(sum * angle, 1.0f);
}

}  // namespace fuzzy
