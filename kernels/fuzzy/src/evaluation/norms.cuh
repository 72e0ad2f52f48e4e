// The twin of norms.rs.
#pragma once

#include "fuzzy_program.cuh"

namespace fuzzy {

inline __noinline__ float join_cold(Norm norm, float a, float b) {
    float low = fminf(fminf(a, b), 1.0f), high = fminf(fmaxf(a, b), 1.0f);
    float room = 1.0f - high, both = low * high, shared = high * (1.0f - low);
    switch (norm) {
        case Norm::BOUNDED_DIFFERENCE: return low - room > JUMP ? low - room : 0.0f;
        case Norm::DRASTIC_PRODUCT: return room < JUMP ? low : 0.0f;
        case Norm::EINSTEIN_PRODUCT: return both / ((1.0f - low) * room + 1.0f);
        case Norm::HAMACHER_PRODUCT: return high > 0.0f ? low * (high / (high + low * room)) : 0.0f;
        case Norm::NILPOTENT_MINIMUM: return low - room > JUMP ? low : 0.0f;
        case Norm::PROBABILISTIC_SUM: return high + low * room;
        case Norm::BOUNDED_SUM: return fminf(low + high, 1.0f);
        case Norm::DRASTIC_SUM: return low < JUMP ? high : 1.0f;
        case Norm::EINSTEIN_SUM: return (low + high) / (both + 1.0f);
        case Norm::HAMACHER_SUM: return room > 0.0f ? (shared + low * room) / (shared + room) : 1.0f;
        default: return room - low > JUMP ? high : 1.0f;
    }
}

inline float join(Norm norm, float a, float b) {
    if (norm == Norm::MINIMUM) return fminf(a, b);
    if (norm == Norm::PRODUCT) return a * b;
    if (norm == Norm::MAXIMUM) return fmaxf(a, b);
    return norm == Norm::SUM ? a + b : join_cold(norm, a, b);
}

inline float extremely(float x) {
    float rest = 1.0f - x;
    return rest < x ? 1.0f - rest * rest * 2.0f : x * x * 2.0f;
}

inline float seldom(float x) {
    float rest = 1.0f - x, root = sqrtf(fminf(x, rest) * 0.5f);
    return rest < x ? 1.0f - root : root;
}

inline __noinline__ float hedged(Hedge hedge, float grade) {
    float x = fminf(grade, 1.0f);
    switch (hedge) {
        case Hedge::NOT: return 1.0f - x;
        case Hedge::VERY: return x * x;
        case Hedge::SOMEWHAT: return sqrtf(x);
        case Hedge::EXTREMELY: return extremely(x);
        default: return seldom(x);
    }
}

inline float2 hedged(Hedge hedge, float2 pair) {
    if (hedge == Hedge::NOT) pair = {pair.y, pair.x};
    return {hedged(hedge, pair.x), hedged(hedge, pair.y)};
}

}  // namespace fuzzy
