// The twin of realism.rs, of surface.rs, and of `measure` in ranging.rs.
#pragma once

#include "body.cuh"

inline u32 hash(u32 key, u32 index) {
    u32 mixed = key + (index + 1) * 0x9e3779b9;
    mixed = (mixed ^ mixed >> 16) * 0x85ebca6b;
    mixed = (mixed ^ mixed >> 13) * 0xc2b2ae35;
    return mixed ^ mixed >> 16;
}

inline Range measure(float distance_m, float min_m, float max_m) {
    u32 rounded = __float_as_uint(1e-3f * fmaxf(truncf(1e3f * distance_m + 0.5f), 3.0f));
    return {distance_m < min_m ? Range::TOO_CLOSE : distance_m < max_m ? rounded : Range::CLEAR};
}

struct Vision {
    // The tenths of a shape that the beams pass by.
    static constexpr u32 UNSEEN = ~0u;

    SensorKind kind;
    bool darkens;
    u32 dark_seed;

    u32 tenths(u32 tag) const {
        u32 code = tag & 15;
        if (code == DROP) return UNSEEN;
        if (kind != SensorKind::LIDAR && kind != SensorKind::TOF) return BRIGHT;
        if (code == GLASS) return UNSEEN;
        if (code == LOW) return kind == SensorKind::TOF ? BRIGHT : UNSEEN;
        if (code != BRIGHT || !darkens) return code;
        u32 drawn = hash(dark_seed, tag) % 50 + 1;
        return drawn <= 5 ? drawn : BRIGHT;
    }
};

struct Slip {
    float pivot_m, turn_gain, lag_s;
};

struct Realism {
    u32 seed;
    bool is_real;

    static float share(u32 bits) { return (bits >> 8) * (1.0f / 16777216.0f); }
    u32 key(u32 stream) const { return hash(seed ^ 0x5eed0000, stream); }

    Slip slip(const MotionBounds& bounds) const {
        auto draw = [&](u32 index, float least, float most, float ideal) {
            return is_real ? least + (most - least) * share(hash(key(0), index))
                           : fminf(fmaxf(ideal, least), most);
        };
        return {draw(0, bounds.min_pivot_m, bounds.max_pivot_m, 0.0f),
                draw(1, bounds.min_gain, bounds.max_gain, 1.0f), draw(2, 0.0f, bounds.lag_s, 0.0f)};
    }

    float gyro_error(u32 number) const {
        auto draw = [&](u32 stream, u32 index) { return 2.0f * share(hash(key(stream), index)) - 1.0f; };
        return is_real ? GYRO_BIAS * draw(0, 3) + GYRO_NOISE * draw(1, number) : 0.0f;
    }

    Vision vision(SensorKind kind) const { return {kind, is_real, key(2)}; }

    // With no hit, the distance is infinite and bright.
    Range range(u32 shot, u32 beam, float distance_m, u32 tenths, float previous_m, float error_m,
                float min_m, float max_m) const {
        if (is_real || tenths != BRIGHT) {
            u32 draw = hash(hash(key(3), shot), beam), kind = draw >> 16;
            float step_m = distance_m - previous_m;
            if (is_real && kind < GHOSTS) {
                distance_m =
                    min_m + share(hash(draw, 0)) * (fminf(fminf(distance_m, max_m), MAX_GHOST_M) - min_m);
            } else if ((draw & 0xffff) * BRIGHT >= tenths << 16) {
                return {Range::NO_RETURN};
            } else if (is_real && kind < GHOSTS + MIXED && MIN_MIXED_M <= step_m && step_m < MAX_MIXED_M) {
                distance_m = previous_m + share(hash(draw, 0)) * step_m;
            }
        }
        Range range = measure(distance_m + error_m, min_m, max_m);
        bool is_lost = is_real && (range.bits == Range::CLEAR || range.bits == Range::TOO_CLOSE);
        return is_lost ? Range{Range::NO_RETURN} : range;
    }
};
