// The twin of body.rs.
#pragma once

#include "geometry.cuh"

struct Base {
    Twist top, acceleration;
    float track_m, blind_speed;
};

struct MotionBounds {
    float min_pivot_m, max_pivot_m, min_gain, max_gain, lag_s;

    float furthest_pivot_m() const { return fmaxf(fabsf(min_pivot_m), fabsf(max_pivot_m)); }
};

// The gap to keep for the likeliest motion, and for the worst.
struct Gaps {
    float likely_m, worst_m;
};

struct Sizes {
    float cell_m;
    Gaps mark_gap, frontier_gap;
    float kept_m, slip_m, slide_m, turn_error, reverse_cliff_speed, forward_cliff_speed;
    float cover_m[MAX_SENSORS];
};

struct View {
    Point mount, facing;
    float min_cos, lane_m, rate;
    u32 timeout_ms;
};

struct Weave {
    float rate;
    u32 swing_ms;

    float rate_at(u32 time_ms) const { return time_ms / swing_ms % 2 == 0 ? rate : -rate; }
};

struct Mapping {
    float cell_m, reach_m;
    u32 spell_ms, pause_ms;
};

struct Chassis {
    Footprint footprint;
    Base base;
    MotionBounds motion;
    Sizes sizes;
    View view;
    Weave weave;
    Mapping mapping;
    float tick_s;
    u32 delay_ticks, timeout_ms, has_gyro;
};

namespace body {

inline float clamp(float x, float limit) { return fabsf(x) > limit ? copysignf(limit, x) : x; }

inline float slew(float from, float to, float max_change) {
    return fabsf(to - from) <= max_change ? to : from + copysignf(max_change, to - from);
}

// The velocity after `seconds` of following `command`.
inline Twist follow(const Base& base, Twist from, Twist command, float seconds) {
    return {slew(from.v, clamp(command.v, base.top.v), base.acceleration.v * seconds),
            slew(from.w, clamp(command.w, base.top.w), base.acceleration.w * seconds)};
}

// The mean velocity over those seconds, which ended at `end`.
inline Twist mean(const Base& base, Twist from, Twist end, float seconds) {
    auto part = [&](float from, float end, float rate) {
        return end - (end - from) * fabsf(end - from) / (2.0f * (rate * seconds));
    };
    return {part(from.v, end.v, base.acceleration.v), part(from.w, end.w, base.acceleration.w)};
}

inline Base with_brakes(Base base, float share, Twist from, Twist to) {
    if (from.v * (to.v - from.v) < 0.0f) base.acceleration.v *= share;
    if (from.w * (to.w - from.w) < 0.0f) base.acceleration.w *= share;
    return base;
}

inline Twist next_command(const Base& base, Twist last, Twist wanted, float seconds) {
    return follow(with_brakes(base, ASKED_BRAKING, last, wanted), last, wanted, seconds);
}

inline float stopping_time(const Base& base, Twist twist) {
    return fmaxf(fabsf(twist.v) / base.acceleration.v, fabsf(twist.w) / base.acceleration.w);
}

inline Twist between(Twist from, Twist to, float share) {
    return {from.v + (to.v - from.v) * share, from.w + (to.w - from.w) * share};
}

inline Twist braked(const Base& base, Twist twist, float seconds) {
    float needed = stopping_time(base, twist) / ASKED_BRAKING;
    return needed <= seconds ? Twist{} : between(twist, {}, seconds / needed);
}

}  // namespace body
