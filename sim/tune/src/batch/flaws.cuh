// The twin of flaws.rs.
#pragma once

#include "cast.cuh"

inline u32 hash(u32 key, u32 index) {
    u32 mixed = key + (index + 1) * 0x9e3779b9;
    mixed = (mixed ^ mixed >> 16) * 0x85ebca6b;
    mixed = (mixed ^ mixed >> 13) * 0xc2b2ae35;
    return mixed ^ mixed >> 16;
}

struct Flaws {
    float range_noise_m, dropped_ranges, drift, brakes;

    Twist odometry_gain(u32 seed) const {
        auto scale = [&](u32 bit) { return hash(~seed, 0) & bit ? drift : -drift; };
        return {1.0f + scale(1), 1.0f + scale(2)};
    }

    bool is_noisy() const { return range_noise_m > 0.0f || dropped_ranges > 0.0f; }

    // With nothing in reach, `distance_m` is infinite.
    Range measure(u32 key, u32 beam, float distance_m, float min_m, float max_m) const {
        if (is_noisy()) {
            if (hash(key, 3 * beam) < dropped_ranges * 4294967296.0f) return {Range::UNKNOWN};
            u32 sum = __vsadu4(hash(key, 3 * beam + 1), 0) + __vsadu4(hash(key, 3 * beam + 2), 0);
            distance_m += (sum - 1020.0f) * (range_noise_m / 209.02f);
        }
        return ::measure(distance_m, min_m, max_m);
    }
};
