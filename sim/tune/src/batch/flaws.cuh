// The twin of flaws.rs.
#pragma once

#include "realism.cuh"

struct Flaws {
    float range_noise_m, dropped_ranges, drift, brakes;
    bool is_real;

    Twist odometry_gain(u32 seed) const {
        auto scale = [&](u32 bit) { return hash(~seed, 0) & bit ? drift : -drift; };
        return {1.0f + scale(1), 1.0f + scale(2)};
    }

    // The error of one beam, unless it is dropped.
    bool draw_error(u32 seed, u32 shot, u32 beam, float& error_m) const {
        error_m = 0.0f;
        if (range_noise_m == 0.0f && dropped_ranges == 0.0f) return true;
        u32 key = hash(seed, shot),
            sum = __vsadu4(hash(key, 3 * beam + 1), 0) + __vsadu4(hash(key, 3 * beam + 2), 0);
        error_m = (sum - 1020.0f) * (range_noise_m / 209.02f);
        return hash(key, 3 * beam) >= dropped_ranges * 4294967296.0f;
    }
};
